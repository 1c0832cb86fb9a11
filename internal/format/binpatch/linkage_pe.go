package binpatch

import (
	"debug/pe"
	"fmt"
)

func (r *linkReader) readPE(p *peLayout) {
	optional := r.u32(0x3c) + 24
	word, size, directories, base := r.u32, int64(4), optional+96, r.u32(optional+28)
	if r.u16(optional) == 0x20b {
		word, size, directories, base = r.u64, 8, optional+112, r.u64(optional+24)
	}
	r.MinOS = fmt.Sprintf("%d.%d", r.u16(optional+48), r.u16(optional+50))

	readImports := func(nameAddress, listAddress, base int64, delayed bool) {
		library, known := r.text(p.offsetOf(nameAddress-base)), len(r.Needs)
		need := r.needNamed(library)
		need.Delayed = delayed && len(r.Needs) > known || need.Delayed
		for at := p.offsetOf(listAddress - base); r.spend(0) && word(at) != 0; at += size {
			name := fmt.Sprint("#", word(at)&0xffff)
			if byOrdinal := word(at)>>(8*size-1) != 0; !byOrdinal {
				name = r.text(p.offsetOf(word(at) - base + 2))
			}
			r.Imports = append(r.Imports, Import{Symbol: Symbol{Name: name}, Library: library})
		}
	}
	// Each table ends with an entry that has no name.
	eachEntry := func(directory, entrySize, nameField int64, read func(at int64)) {
		if directory >= r.u32(directories-4) || r.u32(directories+8*directory) == 0 {
			return
		}
		for at := p.offsetOf(r.u32(directories + 8*directory)); r.spend(0) && r.u32(at+nameField) != 0; at += entrySize {
			read(at)
		}
	}
	eachEntry(pe.IMAGE_DIRECTORY_ENTRY_IMPORT, 20, 12, func(at int64) {
		list := r.u32(at)
		if list == 0 { // old linkers write only the table that the loader fills in
			list = r.u32(at + 16)
		}
		readImports(r.u32(at+12), list, 0, false)
	})
	eachEntry(pe.IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT, 32, 4, func(at int64) {
		if isRelative := r.u32(at)&1 != 0; isRelative {
			readImports(r.u32(at+4), r.u32(at+16), 0, true)
		} else {
			readImports(r.u32(at+4), r.u32(at+16), base, true)
		}
	})
	if p.exportAddress != 0 {
		r.readPEExports(p, p.offsetOf(p.exportAddress))
	}
}

func (r *linkReader) readPEExports(p *peLayout, directory int64) {
	names := p.offsetOf(r.u32(directory + 32))
	for i := int64(0); i < r.u32(directory+24) && r.err == nil; i++ {
		r.Exports = append(r.Exports, Symbol{Name: r.text(p.offsetOf(r.u32(names + 4*i)))})
	}
	first, functions := r.u32(directory+16), p.offsetOf(r.u32(directory+28))
	for i := int64(0); i < r.u32(directory+20) && r.spend(0); i++ {
		if r.u32(functions+4*i) != 0 {
			r.Exports = append(r.Exports, Symbol{Name: fmt.Sprint("#", first+i)})
		}
	}
}
