package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/vbauerster/cupwriter"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/secret"
)

const (
	barInterval  = 100 * time.Millisecond // a task that is done sooner gets no bar
	lineInterval = 10 * time.Second       // often enough for a CI log to show life
	maxBars      = 6
)

// task shows as a bar on a terminal, and as an occasional plain line elsewhere.
type task struct {
	ui      *console
	label   string
	total   int64
	done    atomic.Int64
	started time.Time
	timer   *time.Timer // nil once the task is done
}

// Start implements progress.Reporter.
func (ui *console) Start(label string, totalBytes int64) progress.Task {
	if ui.quiet {
		return progress.Silent{}
	}
	t := &task{ui: ui, label: printable(secret.Hide(label)), total: totalBytes, started: time.Now()}
	ui.mu.Lock()
	defer ui.mu.Unlock()
	t.timer = time.AfterFunc(ui.interval(), t.refresh)
	return t
}

func (ui *console) interval() time.Duration {
	if ui.terminal {
		return barInterval
	}
	return lineInterval
}

func (t *task) Add(bytes int64) { t.done.Add(bytes) }

func (t *task) Done() {
	ui := t.ui
	ui.mu.Lock()
	running := t.timer != nil
	if running {
		t.timer.Stop()
		t.timer = nil
		ui.bars.remove(t)
	}
	ui.mu.Unlock()
	if elapsed := time.Since(t.started); running && !ui.isInterrupted() && (ui.verbose || elapsed >= time.Second) {
		amount := "done"
		if done := t.done.Load(); done > 0 {
			amount = formatSize(done)
		}
		ui.Infof("%s: %s in %.1f s", t.label, amount, elapsed.Seconds())
	}
}

func (t *task) refresh() {
	ui := t.ui
	ui.mu.Lock()
	defer ui.mu.Unlock()
	switch {
	case t.timer == nil:
		return
	case ui.closed || ui.isInterrupted():
		ui.bars.erase()
		return
	case ui.terminal:
		ui.bars.show(t, ui.stderr)
	default:
		_, _ = io.WriteString(ui.stderr, t.label+": "+t.figures()+"\n")
	}
	t.timer.Reset(ui.interval())
}

func (t *task) figures() string {
	done := t.done.Load()
	if done == 0 && t.total <= 0 { // it may never count bytes
		return fmt.Sprintf("%.0f s", time.Since(t.started).Seconds())
	}
	rate := formatSize(int64(float64(done)/max(time.Since(t.started).Seconds(), 0.001))) + "/s"
	if t.total <= 0 {
		return formatSize(done) + ", " + rate
	}
	return formatSize(done) + " of " + formatSize(t.total) + ", " + rate
}

// bars are the tasks that are on the screen. The library's container lives only while there are some,
// because ending it is the one way to know that its rows are gone and its lines are written.
type bars struct {
	container *mpb.Progress
	of        map[*task]*mpb.Bar
	rows      atomic.Int32 // a removed bar keeps its row until the library has drawn it once more
}

// show brings a task's bar up to date, and adds it if there is room.
func (b *bars) show(t *task, terminal io.Writer) {
	if b.of[t] == nil {
		// A row that scrolls away cannot be erased, and the cursor needs one.
		writer := barWriter{cupwriter.New(terminal, false), terminal}
		if _, height, _ := writer.Writer.GetTermSize(); int(b.rows.Load()) >= min(maxBars, height-1) {
			return
		}
		if b.container == nil {
			b.of, b.container = map[*task]*mpb.Bar{}, mpb.New(mpb.WithConsoleWriter(writer), mpb.WithRefreshRate(barInterval))
		}
		const figuresWidth, leastBar = len(" 999 MB of 999 MB, 999 MB/s"), 14
		filler := mpb.BarStyle().Build()
		if t.total <= 0 {
			filler = mpb.SpinnerStyle("|", "/", "-", `\`).PositionLeft().Build()
		}
		// With no total at first, a bar does not end by itself when it is full.
		bar, err := b.container.Add(0, filler,
			mpb.PrependDecorators(decor.Any(func(s decor.Statistics) string {
				return fitted(t.label, min(s.AvailableWidth-figuresWidth-leastBar, 52))
			})),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return t.figures() }, decor.WC{W: figuresWidth - 1, C: decor.DindentRight})))
		if err != nil { // the terminal is gone
			return
		}
		bar.SetTotal(t.total, false)
		b.of[t] = bar
		b.rows.Add(1)
		go func() {
			bar.Wait()
			b.rows.Add(-1)
		}()
	}
	b.of[t].SetCurrent(t.done.Load())
}

func (b *bars) remove(t *task) {
	if bar := b.of[t]; bar != nil {
		bar.Abort(true)
		delete(b.of, t)
	}
	if b.container != nil && len(b.of) == 0 {
		b.container.Wait()
		b.container = nil
	}
}

// erase takes all bars off the screen. That of a running task comes back with its next refresh.
func (b *bars) erase() {
	for t := range b.of {
		b.remove(t)
	}
}

// barWriter adapts the library's writer to a terminal that someone types on.
type barWriter struct {
	*cupwriter.Writer
	terminal io.Writer
}

// Flush starts at the left edge, which an echoed key such as ^C has left.
func (w barWriter) Flush(lines int) error {
	_, _ = io.WriteString(w.terminal, "\r")
	return w.Writer.Flush(lines)
}

// GetTermSize keeps bars short on a wide screen, and lets the library cut no rows, since it then erases too few.
func (w barWriter) GetTermSize() (width, height int, err error) {
	width, _, err = w.Writer.GetTermSize()
	return min(width-1, 110), maxBars, err
}

// fitted pads a label to width, or takes out its middle, since the start tells the work and the end the file.
func fitted(label string, width int) string {
	width = max(width, len("..."))
	if widthOf(label) > width {
		end := []rune(label)
		for widthOf(string(end)) > (width-len("..."))*2/3 {
			end = slices.Delete(end, 0, 1)
		}
		label = strings.TrimRight(text.Trim(label, width-len("...")-widthOf(string(end))), " ") + "..." + string(end)
	}
	return text.Pad(label, width, ' ')
}

// formatSize prints a byte count in decimal units.
func formatSize(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }
