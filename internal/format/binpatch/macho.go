package binpatch

import (
	"debug/macho"
	"encoding/binary"
)

const (
	machoMagicFat64 = 0xcafebabf
	// A Java class file has the same magic, and a version of 45 or more where
	// a universal file has its number of slices.
	maxSlices          = 16
	machoCodeSignature = macho.LoadCmd(0x1d)
	machoHasCode       = 0x80000400 // S_ATTR_PURE_INSTRUCTIONS, S_ATTR_SOME_INSTRUCTIONS
)

func (image *Image) readMachO(r *reader) {
	ranges := universalSlices(r)
	if ranges == nil {
		if magic := uint32(r.u32(0)); magic != macho.Magic32 && magic != macho.Magic64 {
			return
		}
		ranges = []Range{r.Range}
	}
	if image.Format = MachO; len(ranges) == 0 {
		r.failf("it has no slices")
	}
	for i, bounds := range ranges {
		for _, earlier := range ranges[:i] {
			if earlier.contains(bounds.Offset) || bounds.contains(earlier.Offset) {
				r.failf("two slices overlap")
			}
		}
		if r.need(bounds) {
			thin := newReader(r.src, bounds)
			image.readMachOSlice(thin)
			r.err = thin.err
		}
	}
}

func universalSlices(file *reader) []Range {
	r := newReader(file.src, file.Range)
	r.order = binary.BigEndian
	magic, count := uint32(r.u32(0)), r.u32(4)
	if magic != macho.MagicFat && magic != machoMagicFat64 || count > maxSlices {
		return nil
	}
	var ranges []Range
	for i := range count {
		if magic == macho.MagicFat {
			ranges = append(ranges, Range{r.u32(16 + 20*i), r.u32(20 + 20*i)})
		} else {
			ranges = append(ranges, Range{r.u64(16 + 32*i), r.u64(24 + 32*i)})
		}
	}
	file.err = r.err
	return ranges
}

func (image *Image) readMachOSlice(r *reader) {
	header := readAs[macho.FileHeader](r, r.Offset)
	at, symbolSize := r.Offset+32, int64(16)
	if header.Magic == macho.Magic32 {
		at, symbolSize = r.Offset+28, 12
	} else if header.Magic != macho.Magic64 {
		r.failf("the slice at offset %d is not little-endian Mach-O", r.Offset)
	}
	image.Library = header.Type != macho.TypeExec
	slice := Slice{Range: r.Range, Machine: machineOf(header.Cpu, map[macho.Cpu]Machine{
		macho.Cpu386: X86, macho.CpuAmd64: X64, macho.CpuArm: ARM, macho.CpuArm64: ARM64,
	})}
	var signature Range
	for i := uint32(0); i < header.Ncmd && r.err == nil; i++ {
		command := Range{at, r.u32(at + 4)}
		switch macho.LoadCmd(r.u32(at)) {
		case macho.LoadCmdSegment64:
			slice.readSegment(r, command)
		case macho.LoadCmdSymtab:
			slice.symbols = machoSymbols(r, at, symbolSize)
		case machoCodeSignature:
			signature = Range{r.Offset + r.u32(at+8), r.u32(at + 12)}
		}
		if command.Size < 8 || i == maxSections || len(slice.Sections) > maxSections {
			r.failf("bad load command at offset %d", at)
		}
		at = command.End()
	}
	if signature.Size > 0 {
		image.Signature = max(image.Signature, slice.readCodeSignature(r, signature))
	}
	image.Slices = append(image.Slices, slice)
}

func (s *Slice) readSegment(r *reader, command Range) {
	const segmentSize, sectionSize = 72, 80
	end := min(command.End(), command.Offset+maxSections*sectionSize)
	for at := command.Offset + segmentSize; at+sectionSize <= end && r.err == nil; at += sectionSize {
		header := readAs[macho.Section64](r, at)
		// Sections of zeros have no offset, and no bytes in the file.
		if raw := (Range{r.Offset + int64(header.Offset), int64(header.Size)}); header.Offset != 0 && r.need(raw) {
			name := cString(header.Seg[:]) + "," + cString(header.Name[:])
			s.Sections = append(s.Sections, Section{name, raw, header.Flags&machoHasCode == 0})
		}
	}
}

func machoSymbols(r *reader, at, entrySize int64) symbolTable {
	const definedAndExternal = 0x0f // N_SECT | N_EXT
	command := readAs[macho.SymtabCmd](r, at)
	return symbolTable{
		entries:   Range{r.Offset + int64(command.Symoff), int64(command.Nsyms) * entrySize},
		names:     Range{r.Offset + int64(command.Stroff), int64(command.Strsize)},
		entrySize: entrySize, prefix: "_", order: r.order,
		exported: func(entry []byte) bool { return entry[4] == definedAndExternal },
	}
}
