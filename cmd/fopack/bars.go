package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/fopack/fopack/internal/progress"
)

const (
	barInterval  = 100 * time.Millisecond
	lineInterval = 10 * time.Second // often enough for a CI log to show life
	maxBars      = 6
	barWidth     = 20
)

// task shows as a bar on a terminal, and as an occasional plain line elsewhere.
type task struct {
	ui      *console
	label   string
	total   int64
	done    atomic.Int64
	started time.Time
	timer   *time.Timer
}

// Start implements progress.Reporter.
func (ui *console) Start(label string, totalBytes int64) progress.Task {
	if ui.quiet {
		return progress.Silent{}
	}
	t := &task{ui: ui, label: printable(label), total: totalBytes, started: time.Now()}
	ui.mu.Lock()
	defer ui.mu.Unlock()
	ui.tasks = append(ui.tasks, t)
	t.timer = time.AfterFunc(ui.interval(), t.refresh)
	return t
}

func (ui *console) interval() time.Duration {
	if ui.terminal != nil {
		return barInterval
	}
	return lineInterval
}

func (t *task) Add(bytes int64) { t.done.Add(bytes) }

func (t *task) Done() {
	ui := t.ui
	ui.mu.Lock()
	defer ui.mu.Unlock()
	if !slices.Contains(ui.tasks, t) {
		return
	}
	t.timer.Stop()
	ui.tasks = slices.DeleteFunc(ui.tasks, func(other *task) bool { return other == t })
	shown := ui.barsShown > 0
	ui.eraseBars()
	if elapsed := time.Since(t.started); ui.verbose || elapsed >= time.Second {
		_, _ = fmt.Fprintf(ui.stderr, "%s: %s in %.1f s\n", t.label, formatSize(t.done.Load()), elapsed.Seconds())
	}
	if shown {
		ui.drawBars()
	}
}

func (t *task) refresh() {
	ui := t.ui
	ui.mu.Lock()
	defer ui.mu.Unlock()
	switch position := slices.Index(ui.tasks, t); {
	case position < 0:
		return
	case ui.terminal == nil:
		_, _ = fmt.Fprintf(ui.stderr, "%s: %s\n", t.label, t.figures())
	case position == 0:
		ui.eraseBars()
		ui.drawBars()
	}
	t.timer.Reset(ui.interval())
}

func (t *task) figures() string {
	done := t.done.Load()
	rate := formatSize(int64(float64(done)/max(time.Since(t.started).Seconds(), 0.001))) + "/s"
	if t.total <= 0 {
		return formatSize(done) + ", " + rate
	}
	return formatSize(done) + " of " + formatSize(t.total) + ", " + rate
}

func (t *task) bar() string {
	filled := 0
	if t.total > 0 {
		filled = int(min(max(t.done.Load(), 0), t.total) * barWidth / t.total)
	}
	return fmt.Sprintf("[%-*s] %-30s %s", barWidth, strings.Repeat("=", filled), t.figures(), t.label)
}

func (ui *console) drawBars() {
	_, height, err := term.GetSize(int(ui.terminal.Fd()))
	if err != nil || height == 0 {
		height = maxBars + 1
	}
	var frame strings.Builder
	for _, t := range ui.tasks[:min(len(ui.tasks), maxBars, height-1)] {
		// Wrapping is off while a bar is written, so that each takes exactly one row.
		frame.WriteString("\x1b[?7l" + t.bar() + "\x1b[?7h\n")
		ui.barsShown++
	}
	_, _ = ui.terminal.WriteString(frame.String())
}

func (ui *console) eraseBars() {
	if ui.barsShown > 0 {
		_, _ = fmt.Fprintf(ui.terminal, "\r\x1b[%dA\x1b[J", ui.barsShown)
		ui.barsShown = 0
	}
}

// formatSize prints a byte count in decimal units.
func formatSize(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }
