package appdir

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

const maxRuntimeSize = 32 << 20

var machines = map[postfix.Arch]elf.Machine{"x64": elf.EM_X86_64, "arm64": elf.EM_AARCH64, "x86": elf.EM_386, "arm": elf.EM_ARM}

// RuntimeSize returns where the runtime at the start of an AppImage ends, and so where it looks for its SquashFS:
// after its table of sections or its last section, whichever comes later.
func RuntimeSize(image *io.SectionReader) (size int64, machine elf.Machine, _ error) {
	read := func(at uint64, into any) bool {
		return at < maxRuntimeSize && binary.Read(io.NewSectionReader(image, int64(at), maxRuntimeSize), binary.LittleEndian, into) == nil
	}
	var header elf.Header64
	if !read(0, &header) || string(header.Ident[:4]) != elf.ELFMAG || string(header.Ident[8:11]) != "AI\x02" {
		return 0, 0, fault.Inputf("does not start with the runtime of a type 2 AppImage")
	}
	var (
		last   elf.Section64
		narrow elf.Header32
		found  bool
	)
	if elf.Class(header.Ident[elf.EI_CLASS]) == elf.ELFCLASS32 && read(0, &narrow) {
		header.Shoff, header.Shentsize, header.Shnum = uint64(narrow.Shoff), narrow.Shentsize, narrow.Shnum
	}
	end := header.Shoff + uint64(header.Shentsize)*uint64(header.Shnum)
	if narrow.Shoff == 0 {
		found = read(end-uint64(header.Shentsize), &last)
	} else {
		var section elf.Section32
		found = read(end-uint64(header.Shentsize), &section)
		last.Off, last.Size = uint64(section.Off), uint64(section.Size)
	}
	if end = max(end, last.Off+last.Size); !found || header.Shnum == 0 || end > uint64(image.Size()) {
		return 0, 0, fault.Inputf("has an AppImage runtime that is damaged or cut short")
	}
	return int64(end), elf.Machine(header.Machine), nil
}

// ReadRuntime returns the bytes of the AppImage runtime at diskPath, once it is known to find what follows it.
func ReadRuntime(diskPath string, arch postfix.Arch) ([]byte, error) {
	file, err := content.Stat("", diskPath)
	if err != nil {
		return nil, fault.Inputf("the AppImage runtime cannot be read: %w", err)
	}
	data, err := file.ReadAtMost(maxRuntimeSize)
	if err != nil {
		return nil, err
	}
	size, machine, err := RuntimeSize(io.NewSectionReader(bytes.NewReader(data), 0, file.Size))
	switch {
	case err != nil:
		return nil, fault.In(diskPath, err)
	case machine != machines[arch]:
		return nil, fault.Inputf("%s: is an AppImage runtime for %s, and the package is for %s", diskPath, machine, arch)
	case size != file.Size:
		return nil, fault.Inputf("%s: has %d bytes after the runtime, so it is a whole AppImage", diskPath, file.Size-size).
			Hintf("name a bare runtime, such as runtime-x86_64 of AppImage/type2-runtime")
	}
	return data, nil
}
