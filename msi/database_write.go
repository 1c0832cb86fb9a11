package msi

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strconv"
)

type stream struct {
	name string
	data []byte
}

// stringPool numbers the strings that the tables use.
type stringPool struct {
	texts []string
	refs  map[string]uint32
	uses  map[string]int
}

func (db *database) encode() []stream {
	names := slices.Sorted(maps.Keys(db.tables))
	pool := db.collectStrings(names)
	streams := pool.encode(codePageFor(pool.texts))
	for _, name := range names {
		if t := db.tables[name]; len(t.rows) > 0 {
			streams = append(streams, stream{tableStreamName(name), t.encode(pool)})
		}
	}
	return streams
}

func (db *database) collectStrings(tableNames []string) *stringPool {
	pool := &stringPool{refs: map[string]uint32{}, uses: map[string]int{}}
	candidates := slices.Clone(db.pool)
	for _, name := range tableNames {
		t := db.tables[name]
		for _, cells := range t.rows {
			for at, c := range t.columns {
				if text := cells[at]; c.isText() && text != "" {
					if pool.uses[text]++; pool.uses[text] == 1 {
						candidates = append(candidates, text)
					}
				}
			}
		}
	}
	for _, text := range candidates {
		if pool.uses[text] > 0 && pool.refs[text] == 0 {
			pool.texts = append(pool.texts, text)
			pool.refs[text] = uint32(len(pool.texts))
		}
	}
	return pool
}

func (p *stringPool) refWidth() int {
	if len(p.texts) >= math.MaxUint16 {
		return 3
	}
	return 2
}

// encode relies on Check, which keeps every string far below 64 KiB.
func (p *stringPool) encode(page codePage) []stream {
	header := uint32(page.id)
	if p.refWidth() == 3 {
		header |= longRefsFlag
	}
	index := binary.LittleEndian.AppendUint32(nil, header)
	var data []byte
	for _, text := range p.texts {
		encoded := page.encode(text)
		index = binary.LittleEndian.AppendUint16(index, uint16(len(encoded)))
		index = binary.LittleEndian.AppendUint16(index, uint16(min(p.uses[text], math.MaxInt16)))
		data = append(data, encoded...)
	}
	return []stream{{tableStreamName("_StringPool"), index}, {tableStreamName("_StringData"), data}}
}

func (t *table) encode(pool *stringPool) []byte {
	stored := make([][]uint32, len(t.rows))
	for i, cells := range t.rows {
		stored[i] = make([]uint32, len(t.columns))
		for at, c := range t.columns {
			if c.isText() {
				stored[i][at] = pool.refs[cells[at]]
			} else if number, err := strconv.ParseInt(cells[at], 10, 32); err == nil {
				stored[i][at] = uint32(number + c.bias())
			}
		}
	}
	// Windows searches rows by their stored keys, which are the leading columns.
	slices.SortFunc(stored, slices.Compare)
	var data []byte
	for at, c := range t.columns {
		width := c.width(pool.refWidth())
		for _, cells := range stored {
			data = binary.LittleEndian.AppendUint32(data, cells[at])[:len(data)+width]
		}
	}
	return data
}
