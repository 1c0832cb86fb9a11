package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/table"
)

// table is rows of cells, which may hold any text.
type table [][]string

func (t *table) row(cells ...string) { *t = append(*t, cells) }

// fact adds a row unless its value is empty.
func (t *table) fact(name, value string) {
	if value != "" {
		t.row(name, value)
	}
}

// write prints the table in columns that start at indent. On a terminal it fits the width.
func (t table) write(w io.Writer, indent int) {
	s, isScreen := w.(*screen)
	if !isScreen {
		s = &screen{out: w}
	}
	shown := make(table, len(t))
	for i, row := range t {
		for column, cell := range row {
			if cell = printable(cell); column > 0 {
				cell = s.painted(cell, cellColours)
			}
			shown[i] = append(shown[i], cell)
		}
	}
	_ = s.show(slices.Concat(shown.laidOut(indent, s.width)...))
}

// writeUnder prints the table under a heading, unless it has no rows.
func (t table) writeUnder(w io.Writer, heading string) {
	if len(t) > 0 {
		_, _ = fmt.Fprintf(w, "\n%s\n", printable(heading))
		t.write(w, 2)
	}
}

const columnGap = "  "

// laidOut returns the lines of each row. If the table is too wide, its last column is wrapped.
// Cells for which that leaves too little room go under their row, as a table of their own.
func (t table) laidOut(indent, width int) [][]string {
	const narrowest = 32 // of a wrapped column
	var widths []int
	for _, row := range t {
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			widths[column] = max(widths[column], widthOf(cell))
		}
	}
	fitting, room := 0, width-indent
	for ; fitting < len(widths) && widths[fitting] <= room; fitting++ {
		room -= widths[fitting] + len(columnGap)
	}
	if width == 0 || fitting == len(widths) {
		return t.aligned(indent)
	}
	above, below := make(table, len(t)), make(table, len(t))
	for i, row := range t {
		cut := min(max(fitting, 1), len(row))
		above[i], below[i] = row[:cut], row[cut:]
		if len(row) > fitting && (fitting == 0 || fitting == len(widths)-1 && room >= max(narrowest, longestWord(row[fitting]))) {
			above[i], below[i] = append(slices.Clone(row[:fitting]), strings.Join(wrapped(row[fitting], room, 0), "\n")), row[fitting+1:]
		}
	}
	lines := above.aligned(indent)
	for i, rest := range below.laidOut(indent+hanging, width) {
		lines[i] = append(lines[i], rest...)
	}
	return lines
}

// aligned returns the lines of each row, and none for a row that shows nothing. A cell may have several lines.
func (t table) aligned(indent int) [][]string {
	writer := pretty.NewWriter()
	writer.SetStyle(pretty.Style{Box: pretty.BoxStyle{PaddingRight: columnGap}})
	heights := make([]int, len(t))
	for i, cells := range t {
		row := make(pretty.Row, len(cells))
		for column, cell := range cells {
			if row[column] = cell; cell != "" {
				heights[i] = max(heights[i], 1+strings.Count(cell, "\n"))
			}
		}
		if heights[i] > 0 {
			writer.AppendRow(row)
		}
	}
	rendered, lines := strings.Split(writer.Render(), "\n"), make([][]string, len(t))
	for i, height := range heights {
		for _, line := range rendered[:height] {
			lines[i] = append(lines[i], strings.TrimRight(strings.Repeat(" ", indent)+line, " "))
		}
		rendered = rendered[height:]
	}
	return lines
}

func longestWord(cell string) (width int) {
	for word := range strings.FieldsSeq(cell) {
		width = max(width, widthOf(word))
	}
	return width
}
