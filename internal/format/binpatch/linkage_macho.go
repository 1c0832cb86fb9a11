package binpatch

import (
	"debug/macho"
	"fmt"
	"strings"
)

const (
	machoOwnName      = macho.LoadCmd(0xd)
	machoLoader       = macho.LoadCmd(0xe)
	machoWeakLibrary  = macho.LoadCmd(0x80000018)
	machoReexport     = macho.LoadCmd(0x8000001f)
	machoLazyLibrary  = macho.LoadCmd(0x20)
	machoUpward       = macho.LoadCmd(0x80000023)
	machoMinMacOS     = macho.LoadCmd(0x24)
	machoMinIOS       = macho.LoadCmd(0x25)
	machoBuildVersion = macho.LoadCmd(0x32)
)

func (r *linkReader) readMachO() {
	header := readAs[macho.FileHeader](r.reader, r.Offset)
	at, symbolSize := r.Offset+32, int64(16)
	if header.Magic == macho.Magic32 {
		at, symbolSize = r.Offset+28, 12
	}
	r.InheritedRunPaths = true
	var symbols symbolTable
	var groups *macho.DysymtabCmd
	for i := uint32(0); i < header.Ncmd && r.spend(0); i, at = i+1, at+r.u32(at+4) {
		name := func() string { return r.text(at + r.u32(at+8)) }
		switch command := macho.LoadCmd(r.u32(at)); command {
		case macho.LoadCmdDylib, machoWeakLibrary, machoReexport, machoLazyLibrary, machoUpward:
			r.Needs = append(r.Needs, Need{Name: name(), Weak: command == machoWeakLibrary, Reexported: command == machoReexport})
		case machoOwnName:
			r.Name = name()
		case machoLoader:
			r.Interpreter = name()
		case macho.LoadCmdRpath:
			r.RunPaths = append(r.RunPaths, name())
		case machoMinMacOS, machoMinIOS:
			r.MinOS = machoVersion(r.u32(at + 8))
		case machoBuildVersion:
			r.MinOS = machoVersion(r.u32(at + 12))
		case macho.LoadCmdSymtab:
			symbols = machoSymbols(r.reader, at, symbolSize)
		case macho.LoadCmdDysymtab:
			groups = new(readAs[macho.DysymtabCmd](r.reader, at))
		}
	}
	if groups == nil {
		r.readMachOSymbols(symbols, 0, symbols.entries.Size/symbolSize)
		return
	}
	// The local symbols, which are most, are not read.
	r.readMachOSymbols(symbols, int64(groups.Iextdefsym), int64(groups.Nextdefsym))
	r.readMachOSymbols(symbols, int64(groups.Iundefsym), int64(groups.Nundefsym))
}

func (r *linkReader) readMachOSymbols(table symbolTable, first, count int64) {
	const external, kind, debugOrPrivate, weakReference = 0x01, 0x0e, 0xf0, 0x40
	for i := first; i < first+count && (i+1)*table.entrySize <= table.entries.Size && r.spend(0); i++ {
		at := table.entries.Offset + i*table.entrySize
		flags, description := r.bytes(at+4, 1)[0], r.u16(at+6)
		if flags&external == 0 || flags&debugOrPrivate != 0 {
			continue
		}
		symbol := Symbol{Name: strings.TrimPrefix(r.text(table.names.Offset+r.u32(at)), "_")}
		if flags&kind != 0 {
			r.Exports = append(r.Exports, symbol)
			continue
		}
		imported := Import{Symbol: symbol, Weak: description&weakReference != 0}
		if library := description >> 8; library >= 1 && library <= int64(len(r.Needs)) {
			imported.Library, imported.Weak = r.Needs[library-1].Name, imported.Weak || r.Needs[library-1].Weak
		}
		r.Imports = append(r.Imports, imported)
	}
}

func machoVersion(packed int64) string {
	version := fmt.Sprintf("%d.%d", packed>>16, packed>>8&0xff)
	if packed&0xff != 0 {
		version += fmt.Sprint(".", packed&0xff)
	}
	return version
}
