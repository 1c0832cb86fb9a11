package binpatch

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/fopack/fopack/postfix"
)

// Nothing marks where a patched config starts, and its neighbours may be text or "#" too. So each place
// at which it could start is a reading, and the form in which the baker writes a config rules the others out.

const (
	maxConfigSize = 1 << 20
	// configBlock divides the capacity that engines give the config.
	configBlock = 5000
	// maxStray bounds the neighbouring text that is told from an array of another capacity.
	maxStray = 1000
	// longPadding is more "#" in a row than any setting holds.
	longPadding = 256

	packSection = "[ResourcePack]"
)

var (
	// The baker starts with the compatibility string, or with the first of its sorted settings.
	bakedFirstLine = regexp.MustCompile(`^(#[^\s#=\[]+\r?\n|[A-Z]\w*(\.\w+)+ ?=|\[ResourcePack\])`)
	settingLine    = regexp.MustCompile(`^(\w+)[\w.]*`)
)

// configReading is one place where the config array may be.
type configReading struct {
	Range
	textSize int64
}

// findConfigs tries each run of text that has a pack section in it and, failing that, each that has long padding.
func findConfigs(r *reader, embedded Range) (readings []configReading) {
	var budget candidateBudget
	for _, anchor := range [][]byte{[]byte(packSection), bytes.Repeat([]byte{padding}, 64)} {
		for _, side := range []Range{{r.Offset, embedded.Offset - r.Offset}, {embedded.End(), r.End() - embedded.End()}} {
			r.search(side, needle{anchor, func(at int64) int64 {
				budget.spend(r)
				run := textRun(r, side, at)
				if run.Size <= maxConfigSize+configBlock && len(readings) < 2 {
					readings = append(readings, textAt{run.Offset, r.bytes(run.Offset, run.Size)}.readings()...)
				}
				return run.End()
			}})
		}
		if len(readings) > 0 {
			break
		}
	}
	return readings
}

func isControl(r rune) bool { return r < ' ' && r != '\n' && r != '\r' && r != '\t' }

// textRun widens at to the nearest control characters, within bounds.
func textRun(r *reader, bounds Range, at int64) Range {
	const step = 4 << 10
	start, end := at, at
	for start > bounds.Offset && at-start <= maxConfigSize && r.err == nil {
		size := min(step, start-bounds.Offset)
		control := bytes.LastIndexFunc(r.bytes(start-size, size), isControl)
		if start += int64(control+1) - size; control >= 0 {
			break
		}
	}
	r.chunks(Range{at, bounds.End() - at}, step, func(chunk []byte) bool {
		if control := bytes.IndexFunc(chunk, isControl); control >= 0 {
			end += int64(control)
			return false
		}
		end += int64(len(chunk))
		return true
	})
	return Range{start, end - start}
}

// textAt is a run of text, and its offset in the file.
type textAt struct {
	offset int64
	text   []byte
}

// readings returns the ways in which the run can hold the array. It stops at the second.
func (run textAt) readings() (readings []configReading) {
	if len(run.text) < longPadding || !bytes.Contains(run.text, []byte("=")) || bytes.Contains(run.text, []byte(configStartMarker)) {
		return nil
	}
	// The starts that leave room for a round capacity come first.
	spare := len(run.text) % configBlock
	starts := run.bakedStarts(spare)
	if len(starts) == 0 {
		starts = run.bakedStarts(configBlock)
	}
	// A text that the baker did not write has only its capacity to go by.
	if len(starts) == 0 {
		starts = []int{0}
		if spare > 0 && spare < maxStray && len(run.text) > configBlock {
			starts = append(starts, spare)
		}
	}
	for _, start := range starts {
		if readings = append(readings, run.readingsFrom(start)...); len(readings) > 1 {
			break
		}
	}
	return readings
}

// bakedStarts lists the positions up to last at which a baked config could begin, less those that lie inside a longer one.
func (run textAt) bakedStarts(last int) (starts []int) {
	for start := range min(last+1, len(run.text)) {
		if startsLikeBaked(run.text[start:]) {
			starts = append(starts, start)
		}
	}
	if len(starts) < 2 {
		return starts
	}
	first, inside := starts[0], certainPart(run.text[starts[0]:])
	isAligned := func(start int) bool { return (run.offset+int64(start))%alignment == 0 }
	return slices.DeleteFunc(starts, func(start int) bool {
		bothMayBeCompatibility := run.text[first] == padding && run.text[start] == padding && run.text[max(start-1, 0)] == '\n'
		return inside.contains(int64(start-first)) || isAligned(first) && !isAligned(start) && !bothMayBeCompatibility
	})
}

func startsLikeBaked(text []byte) bool {
	return bakedFirstLine.Match(text[:min(len(text), longPadding)])
}

// certainPart returns the part of a text that can only be the inside of a config which starts where the text does.
// A neighbour that ends in whole settings, sorted and with no NUL after them, is nothing that a compiler leaves.
func certainPart(text []byte) Range {
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	// The packager itself puts these two first, out of their order.
	if bytes.Equal(first, []byte(postfix.OpenGLLine)) || bytes.HasPrefix(first, []byte(postfix.ResourcesPathKey+"=")) {
		return Range{1, int64(len(text))}
	}
	start, end, previous := len(first)+1, len(first)+1, settingLine.FindSubmatch(first)
	if next := settingLine.FindSubmatch(rest); previous != nil && next != nil && bytes.Equal(previous[1], next[1]) {
		start = 1 // the next setting is of the same group, so this is the group's whole name
	}
	for line := range bytes.Lines(rest) {
		if bytes.HasPrefix(line, []byte(packSection)) {
			return Range{int64(start), int64(len(text))}
		}
		key := settingLine.FindSubmatch(line)
		if key == nil || !bytes.HasPrefix(bytes.TrimLeft(line[len(key[0]):], " "), []byte("=")) ||
			previous != nil && bytes.Compare(previous[0], key[0]) >= 0 {
			if line[0] == padding {
				break
			}
			return Range{}
		}
		previous, end = key, end+len(line)
	}
	return Range{int64(start), int64(end - start)}
}

// readingsFrom finds the end of an array that starts at start: where its padding does or, if it is full, with a line.
func (run textAt) readingsFrom(start int) (readings []configReading) {
	rest := run.text[start:]
	add := func(capacity int) {
		text := bytes.TrimRight(rest[:capacity], string(padding))
		readings = append(readings, configReading{Range{run.offset + int64(start), int64(capacity)}, int64(len(text))})
	}
	paddingEnd := func(from int) int { return len(rest) - len(bytes.TrimLeft(rest[from:], string(padding))) }
	round := len(rest) - len(rest)%configBlock
	padded := bytes.Index(rest, bytes.Repeat([]byte{padding}, longPadding))
	switch {
	case padded >= 0 && padded < round:
		end := paddingEnd(padded)
		if spare := end % configBlock; spare < maxStray && end-spare > padded {
			end -= spare
		}
		add(end)
		return readings
	case round > 0 && (rest[round-1] == padding || rest[round-1] == '\n' || paddingEnd(round) == len(rest)):
		add(round)
	}
	// With a capacity that is not round, only long padding can tell.
	if padded >= 0 && (len(readings) == 0 || padded > round) {
		add(paddingEnd(padded))
	}
	return readings
}
