package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"sync"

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
	terminal             bool // stderr can show bars

	mu     sync.Mutex
	bars   bars
	closed bool
}

func newConsole(stdout, stderr io.Writer) *console {
	return &console{stdout: stdout, stderr: stderr, terminal: terminalWidth(stderr) > 0}
}

func (ui *console) isInterrupted() bool {
	select {
	case <-ui.interrupted:
		return true
	default:
		return false
	}
}

// endProgress leaves no bar behind, even that of a task which an error cut short.
func (ui *console) endProgress() {
	ui.mu.Lock()
	defer ui.mu.Unlock()
	ui.closed = true
	ui.bars.erase()
	if ui.terminal && ui.isInterrupted() {
		_, _ = io.WriteString(ui.stderr, "\r\x1b[K") // the echo of ^C
	}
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
	s := newScreen(ui.stderr)
	if ui.bars.container != nil {
		s.out = ui.bars.container // which puts the lines above the bars
	}
	line := label + indented(secret.Hide(message))
	if _, err := fmt.Fprintln(s, line); err != nil && ui.bars.container != nil {
		_, _ = fmt.Fprintln(newScreen(ui.stderr), line)
	}
}

// printResult prints a command's result: the value under --json, else what text writes.
func printResult[T any](ui *console, value T, text func(w io.Writer)) error {
	ui.mu.Lock()
	defer ui.mu.Unlock()
	ui.bars.erase()
	ui.resultPrinted = true
	out := bufio.NewWriter(ui.stdout)
	if ui.json {
		encoder := json.NewEncoder(escapingWriter{out, jsonEscape})
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(value); err != nil {
			return err
		}
	} else {
		s := newScreen(ui.stdout)
		s.out = out
		text(s)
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
