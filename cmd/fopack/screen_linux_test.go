package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
)

// watched is a console on a terminal of 80 columns, with all that the terminal was sent.
type watched struct {
	*console
	keyboard, terminal *os.File
	drained            chan struct{}

	mu   sync.Mutex
	sent []byte
}

func watch(t *testing.T, rows uint16, env ...string) *watched {
	for _, variable := range append([]string{"CI=", "NO_COLOR=1", "TERM=xterm"}, env...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	w := &watched{drained: make(chan struct{})}
	w.keyboard, w.terminal = openTerminal(t)
	require.NoError(t, unix.IoctlSetWinsize(int(w.terminal.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: 80}))
	w.console = newConsole(w.terminal, w.terminal)
	go func() {
		_, _ = io.Copy(w, w.keyboard) // it ends with an error when the terminal is closed
		close(w.drained)
	}()
	return w
}

func (w *watched) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent = append(w.sent, p...)
	return len(p), nil
}

// rows plays what was sent, as far as the cursor's moves and erasing go.
func (w *watched) rows() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	rows, row, column := []string{""}, 0, 0
	for _, step := range regexp.MustCompile(`\x1b\[(\d*)([AJK])|(?s:.)`).FindAllStringSubmatch(string(w.sent), -1) {
		rows[row] = fmt.Sprintf("%-*s", column, rows[row])
		switch {
		case step[0] == "\r":
			column = 0
		case step[0] == "\n":
			if row++; row == len(rows) {
				rows = append(rows, "")
			}
		case step[2] == "A":
			up, _ := strconv.Atoi(step[1])
			row -= up
		case step[2] == "J":
			rows = append(rows[:row], rows[row][:column])
		case step[2] == "K":
			rows[row] = rows[row][:column]
		default:
			rows[row] = rows[row][:column] + step[0] + rows[row][min(column+1, len(rows[row])):]
			column++
		}
	}
	return slices.DeleteFunc(rows, func(row string) bool { return row == "" })
}

func (w *watched) awaitBars(t *testing.T, count int) {
	require.Eventually(t, func() bool {
		return len(slices.DeleteFunc(w.rows(), func(row string) bool { return !strings.Contains(row, "B/s") || len(row) > 80 })) == count
	}, time.Minute, 5*time.Millisecond)
}

// end returns what stays on the screen, but for the times of tasks that were slow.
func (w *watched) end(t *testing.T) []string {
	require.NoError(t, w.terminal.Close())
	<-w.drained
	return slices.DeleteFunc(w.rows(), regexp.MustCompile(` in [\d.]+ s$`).MatchString)
}

func TestBarsLeaveOnlyTheMessagesBehind(t *testing.T) {
	w := watch(t, 24)
	first, second := w.Start("packing "+strings.Repeat("long/", 30)+"Art.fores", 100), w.Start("signing", 0)
	first.Add(50)
	second.Add(1)
	w.awaitBars(t, 2)
	assert.Regexp(t, `(?m)^packing .*\.\.\..*/Art.fores \[=+>-+\] 50 B of 100 B`, strings.Join(w.rows(), "\n"))
	first.Add(70) // a total may be too small
	w.Warnf("one")
	first.Done()
	w.Infof("two")
	require.NoError(t, printResult(w.console, 0, func(out io.Writer) { _, _ = fmt.Fprintln(out, "three") }))
	w.awaitBars(t, 1)
	w.Infof("four")
	second.Done()
	second.Done()
	assert.Equal(t, []string{"fopack: warning: one", "two", "three", "four"}, w.end(t))
}

func TestABarThatTakesAnothersPlaceLeavesNoRow(t *testing.T) {
	w := watch(t, 24)
	var tasks []progress.Task
	for range 5 * maxBars {
		tasks = append(tasks, w.Start("packing", 100))
		time.Sleep(barInterval / 20) // so that one of them is always about to ask for a row
	}
	w.awaitBars(t, maxBars)
	for _, task := range tasks {
		task.Done()
		time.Sleep(barInterval / 4)
	}
	assert.Empty(t, w.end(t))
}

func TestAnInterruptLeavesNoBar(t *testing.T) {
	w := watch(t, 4)
	interrupted := make(chan struct{})
	w.interrupted = interrupted
	for range 2 * maxBars {
		w.Start("a task that is never done", 100)
	}
	w.awaitBars(t, 3) // and a row for the cursor
	close(interrupted)
	w.endProgress()
	w.fail(interruption{})
	assert.Equal(t, []string{"fopack: error: interrupted"}, w.end(t))
}

func TestTypedKeysDoNotShiftTheBars(t *testing.T) {
	w := watch(t, 24)
	task := w.Start("packing", 100)
	w.awaitBars(t, 1)
	_, err := w.keyboard.WriteString("xy")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return strings.Contains(string(w.sent), "xy")
	}, time.Minute, time.Millisecond)
	task.Done()
	assert.Empty(t, w.end(t))
}

func TestOnlyAPersonsTerminalGetsColourAndFolding(t *testing.T) {
	message := strings.Repeat("word ", 20) + "end"
	for _, c := range []struct {
		env            []string
		colour, folded bool
	}{
		{[]string{"NO_COLOR="}, true, true},
		{[]string{"NO_COLOR=1"}, false, true},
		{[]string{"NO_COLOR=", "CI=true"}, false, false},
		{[]string{"NO_COLOR=", "TERM=dumb"}, false, false},
	} {
		w := watch(t, 24, c.env...)
		w.fail(errors.New(message))
		assert.Equal(t, c.folded, len(w.end(t)) == 2, c.env)
		assert.Equal(t, c.colour, strings.Contains(string(w.sent), "\x1b"), c.env)
		assert.Equal(t, c.folded, w.console.terminal, c.env)
	}
}

func TestAFindingIsToldOnceOnAScreen(t *testing.T) {
	findings := finding.List{{ID: "server-address", Problem: "the port changed", WayOut: "keep it"}}
	err := errors.Join(fault.Inputf("too large"), findings.Err())
	assert.Equal(t, err, withoutRepeats(newConsole(io.Discard, io.Discard), err, findings), "a log of stderr alone must tell it")
	w := watch(t, 24)
	assert.NoError(t, withoutRepeats(w.console, nil, findings))
	shown := withoutRepeats(w.console, err, findings)
	assert.EqualError(t, shown, "too large\nnot accepted: server-address")
	assert.Equal(t, fault.KindOf(err), fault.KindOf(shown))
	unsure := finding.List{{ID: string(finding.RuntimeKept), Uncertain: true}}
	assert.Equal(t, fault.Unavailable, fault.KindOf(withoutRepeats(w.console, unsure.Err(), unsure)))
	assert.Empty(t, w.end(t))
}
