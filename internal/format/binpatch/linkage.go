package binpatch

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

// These bound what a made-up table can cost.
const (
	maxLinkNames     = 2 << 20
	maxLinkNameBytes = 128 << 20
	maxNeeds         = 4096
)

// Linkage is what a loader reads of one slice: what it takes from other files, and what it offers them.
type Linkage struct {
	Machine Machine
	// Name is the soname of an ELF library, or the install name of a Mach-O one.
	Name        string
	Interpreter string // the loader that an ELF or Mach-O program names
	// RunPaths are the directories to search, as written, with "$ORIGIN" or "@loader_path" in them.
	RunPaths []string
	// InheritedRunPaths says that they also serve the libraries that this file loads. DT_RUNPATH does not.
	InheritedRunPaths bool
	// MinOS is the oldest system that it is for, such as "11.0": the deployment target, the
	// subsystem version of Windows, or the Linux kernel. It is "" if the file does not say.
	MinOS string

	Needs    []Need // in the loader's order
	Imports  []Import
	Exports  []Symbol
	Versions []string // the symbol versions that an ELF library defines
}

// Need is a library that a binary asks for.
type Need struct {
	Name       string   // as written: "libz.so.1", "KERNEL32.dll", "@rpath/libz.dylib"
	Versions   []string // those that an ELF library must define, such as "GLIBC_2.34"
	Delayed    bool     // Windows loads it at the first call
	Weak       bool     // macOS goes on without it
	Reexported bool     // its symbols count as those of this Mach-O library
}

// Symbol is a name as it is in C. An ordinal of a DLL is "#" and the number.
type Symbol struct{ Name, Version string }

func (s Symbol) String() string {
	if s.Version == "" {
		return s.Name
	}
	return s.Name + "@" + s.Version
}

// Import is a symbol that another file must define.
type Import struct {
	Symbol
	// Library is the Name of a Need, or "" if the file does not say. ELF says so for versioned symbols only.
	Library string
	Weak    bool // it may be missing
}

// Linkage reads the tables of each slice. Wasm has none.
func (image *Image) Linkage(src io.ReaderAt) ([]Linkage, error) {
	var all []Linkage
	for _, slice := range image.Slices {
		r := &linkReader{reader: newReader(&pagedFile{src: src}, slice.Range), Linkage: Linkage{Machine: slice.Machine}}
		switch image.Format {
		case PE:
			r.readPE(image.pe)
		case ELF:
			r.readELF(slice.symbols)
		case MachO:
			r.readMachO()
		case Wasm:
		}
		if r.err != nil {
			return nil, fmt.Errorf("damaged import or export table: %w", r.err)
		}
		all = append(all, r.Linkage)
	}
	return all, nil
}

type linkReader struct {
	*reader
	Linkage
	names, nameBytes int64
}

// spend counts one entry of a table, and reports whether to go on.
func (r *linkReader) spend(size int) bool {
	r.names++
	if r.nameBytes += int64(size); r.names > maxLinkNames || r.nameBytes > maxLinkNameBytes || len(r.Needs) > maxNeeds {
		r.failf("it has more names than any program does")
	}
	return r.err == nil
}

// text reads up to a NUL.
func (r *linkReader) text(at int64) string {
	var text strings.Builder
	for r.need(Range{at, 1}) {
		chunk := r.upTo(at, 128)
		part, _, ended := bytes.Cut(chunk, []byte{0})
		text.Write(part)
		if at += int64(len(chunk)); !r.spend(len(part)) || ended {
			break
		}
	}
	return text.String()
}

// needNamed returns the entry of a library, and adds it if it is new.
func (r *linkReader) needNamed(name string) *Need {
	i := slices.IndexFunc(r.Needs, func(n Need) bool { return n.Name == name })
	if i < 0 {
		i, r.Needs = len(r.Needs), append(r.Needs, Need{Name: name})
	}
	return &r.Needs[i]
}

// pagedFile keeps the pages that were last read, since tables are read a few bytes at a time.
type pagedFile struct {
	src   io.ReaderAt
	pages [64]struct {
		start int64
		data  []byte
	}
}

func (f *pagedFile) ReadAt(buffer []byte, offset int64) (done int, err error) {
	const pageSize = 4 << 10
	for done < len(buffer) {
		at := offset + int64(done)
		page, start := &f.pages[at/pageSize%int64(len(f.pages))], at-at%pageSize
		if page.data == nil || page.start != start {
			data := slices.Grow(page.data[:0], pageSize)[:pageSize]
			var n int
			n, err = f.src.ReadAt(data, start)
			page.start, page.data = start, data[:n]
		}
		if at-start >= int64(len(page.data)) {
			if err == nil {
				err = io.ErrUnexpectedEOF
			}
			return done, err
		}
		done += copy(buffer[done:], page.data[at-start:])
	}
	return done, nil
}
