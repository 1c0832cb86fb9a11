package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/secret"
)

// console is all that fopack prints. Results go to stdout. Everything else goes to stderr, in this style:
//
//	fopack: error: Client.dll: config is 20412 bytes, the patch area holds 20000
//	fopack: hint: move large settings into a resource pack
type console struct {
	interrupted          <-chan struct{}
	stdout, stderr       io.Writer
	json, quiet, verbose bool
	started              bool // a command's own code has been reached
	resultPrinted        bool
	terminal             *os.File // stderr, if it can show bars

	mu        sync.Mutex
	tasks     []*task
	barsShown int
}

func newConsole(stdout, stderr io.Writer) *console {
	ui := &console{stdout: stdout, stderr: stderr}
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(file) {
		ui.terminal = file
	}
	return ui
}

// Warnf implements progress.Reporter.
func (ui *console) Warnf(format string, args ...any) {
	ui.say("fopack: warning: ", fmt.Sprintf(format, args...))
}

// Infof implements progress.Reporter.
func (ui *console) Infof(format string, args ...any) {
	if !ui.quiet {
		ui.say("", fmt.Sprintf(format, args...))
	}
}

// Debugf implements progress.Reporter.
func (ui *console) Debugf(format string, args ...any) {
	if ui.verbose {
		ui.say("", fmt.Sprintf(format, args...))
	}
}

func (ui *console) say(label, message string) {
	ui.mu.Lock()
	defer ui.mu.Unlock()
	ui.eraseBars()
	_, _ = fmt.Fprintln(forPeople(ui.stderr), label+indented(secret.Hide(message)))
}

// printResult prints a command's result: the value under --json, else what text writes.
func printResult[T any](ui *console, value T, text func(w io.Writer)) error {
	ui.mu.Lock()
	defer ui.mu.Unlock()
	ui.eraseBars()
	ui.resultPrinted = true
	out := bufio.NewWriter(forPeople(ui.stdout))
	if ui.json {
		out.Reset(ui.stdout)
		encoder := json.NewEncoder(escapingWriter{out, jsonEscape})
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(value); err != nil {
			return err
		}
	} else {
		text(escapingWriter{out, textEscape})
	}
	return out.Flush()
}

type failure struct {
	Exit   int       `json:"exit"`
	Errors []problem `json:"errors"`
}

type problem struct {
	Message      string   `json:"message"`
	Hint         string   `json:"hint,omitempty"`
	Consequences []string `json:"consequences,omitempty"`
}

func (p problem) masked() problem {
	masked := problem{Message: secret.Hide(p.Message), Hint: secret.Hide(p.Hint)}
	for _, consequence := range p.Consequences {
		masked.Consequences = append(masked.Consequences, secret.Hide(consequence))
	}
	return masked
}

// fail prints each problem once. Problems in a row that share a hint get it once, after the last.
func (ui *console) fail(err error) {
	report := failure{Exit: int(fault.KindOf(err))}
	seen := map[[2]string]bool{}
	for _, one := range fault.Split(err) {
		if key := [2]string{one.Error(), fault.HintOf(one)}; !seen[key] {
			seen[key] = true
			report.Errors = append(report.Errors, problem{key[0], key[1], fault.ConsequencesOf(one)}.masked())
		}
	}
	for i, found := range report.Errors {
		ui.say("fopack: error: ", found.Message)
		for _, consequence := range found.Consequences {
			ui.say("    ", consequence)
		}
		if found.Hint != "" && (i+1 == len(report.Errors) || report.Errors[i+1].Hint != found.Hint) {
			ui.say("fopack: hint: ", found.Hint)
		}
	}
	if ui.json && !ui.resultPrinted {
		_ = printResult(ui, report, nil)
	}
}
