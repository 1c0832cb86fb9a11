package binpatch

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"sort"

	"github.com/fopack/fopack/postfix"
)

const (
	peDebugRecordSize = 28
	peDebugCodeView   = 2
	rsdsHeaderSize    = 24
	maxRSDSPath       = 32 << 10
)

// CodeView is the RSDS record, which tells a debugger where the PDB is.
type CodeView struct {
	Path string // of the PDB: the linker's, or the bare name after patching
	ID   DebugID

	pathAt int64
}

// peLayout keeps what patching and the export lookup need of a PE file.
type peLayout struct {
	checksumAt    int64
	checksum      int64
	securityAt    int64 // the data directory entry of the certificate table
	certificates  Range
	exportAddress int64
	sections      []pe.SectionHeader32
}

func (image *Image) readPE(r *reader) {
	header := r.u32(0x3c)
	if string(r.bytes(header, 4)) != "PE\x00\x00" {
		return
	}
	image.Format = PE
	file := readAs[pe.FileHeader](r, header+4)
	optional := header + 24
	directories, known := map[int64]int64{0x10b: optional + 96, 0x20b: optional + 112}[r.u16(optional)]
	if !known {
		r.failf("the optional header is neither PE32 nor PE32+")
		return
	}
	directory := func(index int64) Range {
		if index >= r.u32(directories-4) {
			return Range{}
		}
		return Range{r.u32(directories + 8*index), r.u32(directories + 8*index + 4)}
	}
	image.pe = &peLayout{
		checksumAt:    optional + 64,
		checksum:      r.u32(optional + 64),
		securityAt:    directories + 8*pe.IMAGE_DIRECTORY_ENTRY_SECURITY,
		certificates:  directory(pe.IMAGE_DIRECTORY_ENTRY_SECURITY),
		exportAddress: directory(pe.IMAGE_DIRECTORY_ENTRY_EXPORT).Offset,
	}
	if image.pe.certificates.Size > 0 {
		image.Signature = Certificate
	}
	image.Library = file.Characteristics&pe.IMAGE_FILE_DLL != 0
	image.Slices = []Slice{{
		Range:    r.Range,
		Sections: image.pe.readSections(r, optional+int64(file.SizeOfOptionalHeader), int64(file.NumberOfSections)),
		Machine:  machineOf(file.Machine, peMachines()),
	}}
	image.CodeView = image.pe.readCodeView(r, directory(pe.IMAGE_DIRECTORY_ENTRY_DEBUG))
	if clr := directory(pe.IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR); clr.Size > 0 {
		at := image.pe.offsetOf(clr.Offset)
		image.Managed = Range{image.pe.offsetOf(r.u32(at + 8)), r.u32(at + 12)}
		r.need(image.Managed)
		image.readManagedMachine(file.Machine, r.u32(at+16))
	}
}

func peMachines() map[uint16]Machine {
	return map[uint16]Machine{
		pe.IMAGE_FILE_MACHINE_I386: X86, pe.IMAGE_FILE_MACHINE_AMD64: X64,
		pe.IMAGE_FILE_MACHINE_ARMNT: ARM, pe.IMAGE_FILE_MACHINE_ARM64: ARM64,
	}
}

// readManagedMachine corrects the machine of a .NET assembly. One with no native code calls itself x86,
// and one that is compiled ahead of time (ReadyToRun) mixes its system into the number.
func (image *Image) readManagedMachine(code uint16, flags int64) {
	const onlyIL, needs32Bits, prefers32Bits = 0x1, 0x2, 0x20000
	if code == pe.IMAGE_FILE_MACHINE_I386 && flags&onlyIL != 0 && flags&(needs32Bits|prefers32Bits) != needs32Bits {
		image.Slices[0].Machine = AnyMachine
	}
	for platform, mixed := range map[postfix.Platform]uint16{postfix.Linux: 0x7b79, postfix.MacOS: 0x4644} {
		if machine, known := peMachines()[code^mixed]; known {
			image.Slices[0].Machine, image.platform = machine, platform
		}
	}
}

func (p *peLayout) readSections(r *reader, table, count int64) []Section {
	var sections []Section
	for i := int64(0); i < count && r.err == nil; i++ {
		header := readAs[pe.SectionHeader32](r, table+40*i)
		p.sections = append(p.sections, header)
		if raw := (Range{int64(header.PointerToRawData), int64(header.SizeOfRawData)}); raw.Size > 0 && r.need(raw) {
			data := header.Characteristics&(pe.IMAGE_SCN_CNT_CODE|pe.IMAGE_SCN_MEM_DISCARDABLE) == 0
			sections = append(sections, Section{cString(header.Name[:]), raw, data})
		}
	}
	return sections
}

// offsetOf turns a relative virtual address into a file offset, or gives -1.
func (p *peLayout) offsetOf(address int64) int64 {
	for _, section := range p.sections {
		if start := int64(section.VirtualAddress); (Range{start, int64(section.SizeOfRawData)}).contains(address) {
			return int64(section.PointerToRawData) + address - start
		}
	}
	return -1
}

func (p *peLayout) readCodeView(r *reader, debug Range) *CodeView {
	table := p.offsetOf(debug.Offset)
	if debug.Offset == 0 || table < 0 {
		return nil
	}
	for i := range min(debug.Size/peDebugRecordSize, 256) {
		record := table + i*peDebugRecordSize
		size, at := r.u32(record+16), r.u32(record+24)
		if r.u32(record+12) != peDebugCodeView || size <= rsdsHeaderSize || string(r.bytes(at, 4)) != "RSDS" {
			continue
		}
		path, _, ended := bytes.Cut(r.bytes(at+rsdsHeaderSize, min(size-rsdsHeaderSize, maxRSDSPath)), []byte{0})
		if !ended {
			r.failf("the PDB path in the RSDS record has no end")
		}
		return &CodeView{Path: string(path), ID: readAs[DebugID](r, at+4), pathAt: at + rsdsHeaderSize}
	}
	return nil
}

// exports searches the sorted name table by halves, as the loader does.
func (p *peLayout) exports(r *reader, symbol string) bool {
	if p.exportAddress == 0 {
		return false
	}
	directory := p.offsetOf(p.exportAddress)
	count, names := r.u32(directory+24), p.offsetOf(r.u32(directory+32))
	_, found := sort.Find(int(min(count, r.Size/4)), func(i int) int {
		name := r.upTo(p.offsetOf(r.u32(names+4*int64(i))), int64(len(symbol))+1)
		return bytes.Compare([]byte(symbol), []byte(cString(name)))
	})
	return found
}

// dropSignature removes the Authenticode signature, which no edit survives.
func (p *peLayout) dropSignature(file *editedFile) {
	if p.certificates.Size > 0 {
		file.size = p.certificates.Offset
		file.put(p.securityAt, make([]byte, 8))
	}
}

func (p *peLayout) renewChecksum(file *editedFile) error {
	file.put(p.checksumAt, make([]byte, 4))
	r := newReader(file, Range{0, file.size})
	file.put(p.checksumAt, binary.LittleEndian.AppendUint32(nil, peChecksum(r)))
	return r.err
}

// peChecksum is the ones' complement sum of all 16-bit words, plus the length.
// Adding 32-bit words and folding at the end gives the same sum.
func peChecksum(r *reader) uint32 {
	var sum uint64
	r.chunks(r.Range, chunkSize, func(chunk []byte) bool {
		for ; len(chunk) >= 8; chunk = chunk[8:] {
			words := binary.LittleEndian.Uint64(chunk)
			sum += words&0xffffffff + words>>32
		}
		for i, b := range chunk {
			sum += uint64(b) << (i % 2 * 8)
		}
		return true
	})
	for sum > 0xffff {
		sum = sum&0xffff + sum>>16
	}
	return uint32(sum) + uint32(r.Size)
}
