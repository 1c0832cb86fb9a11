package binpatch

import "encoding/binary"

func (image *Image) readWasm(r *reader) {
	image.Format = Wasm
	names := []string{
		"custom", "type", "import", "function", "table", "memory", "global",
		"export", "start", "element", "code", "data", "datacount", "tag",
	}
	slice := Slice{Range: r.Range, Machine: Wasm32}
	for at := int64(8); at < r.End() && r.err == nil; {
		id := int(r.bytes(at, 1)[0])
		size, width := binary.Uvarint(r.upTo(at+1, binary.MaxVarintLen32))
		if width <= 0 || len(slice.Sections) == maxSections {
			r.failf("bad section header at offset %d", at)
		}
		section := Section{Name: "unknown", Range: Range{at + 1 + int64(width), int64(size)}}
		if id < len(names) {
			section.Name, section.data = names[id], names[id] == "data"
		}
		r.need(section.Range)
		slice.Sections = append(slice.Sections, section)
		at = section.End()
	}
	image.Slices = []Slice{slice}
}
