// Package binpatch fills in, and reads back, the three arrays that every
// engine binary reserves for the packager: the embedded resources, the
// internal config and the build name. It knows enough of PE, ELF, Mach-O and
// Wasm to keep a patched file valid.
//
// Files are streamed, and no size in one is believed. That is why headers are
// read here: debug/pe, debug/elf and debug/macho load whole symbol tables and
// are not meant for hostile files.
package binpatch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fopack/fopack/postfix"
)

// ErrNotBinary marks a file that is in none of the four formats.
var ErrNotBinary = errors.New("not a PE, ELF, Mach-O or WebAssembly binary")

// Format is an executable file format.
type Format string

// The formats.
const (
	PE    Format = "PE"
	ELF   Format = "ELF"
	MachO Format = "Mach-O"
	Wasm  Format = "Wasm"
)

// Machine is a processor family.
type Machine string

// The machines that the engine runs on. Any other is named by its number.
const (
	X86    Machine = "x86"
	X64    Machine = "x64"
	ARM    Machine = "arm"
	ARM64  Machine = "arm64"
	Wasm32 Machine = "wasm"
	// AnyMachine is that of a .NET assembly with no native code, which runs on every system.
	AnyMachine Machine = "any"
)

// Signature is the kind of code signature that a binary has, valid or not.
type Signature int

// The kinds, weakest first.
const (
	Unsigned    Signature = iota
	AdHoc                 // Mach-O page hashes with no signer
	Certificate           // Authenticode, or an Apple identity such as a Developer ID
)

// Range is a run of bytes, counted from the start of the file.
type Range struct{ Offset, Size int64 }

// End is the offset after the last byte.
func (r Range) End() int64 { return r.Offset + r.Size }

func (r Range) contains(offset int64) bool { return r.Offset <= offset && offset < r.End() }

// Section is a section that has bytes in the file.
type Section struct {
	Name string
	Range
	data bool // loaded and not code, so it may hold the arrays
}

// Slice is the code for one machine. Only a universal Mach-O file has several.
type Slice struct {
	Range
	Machine  Machine
	Sections []Section

	markers         markers
	symbols         symbolTable
	codeDirectories []codeDirectory
}

// Image describes a binary. It holds no reader: methods that need bytes take
// the same content again as src. It is safe for concurrent use.
type Image struct {
	Format    Format
	Size      int64
	Library   bool // not a program
	Signature Signature
	CodeView  *CodeView // nil unless this is a PE file with an RSDS record
	// Managed is the ECMA-335 metadata of a .NET assembly; empty for native code.
	Managed Range
	Slices  []Slice

	pe       *peLayout
	platform postfix.Platform // if it is not that of the format
}

// Open reads a binary's headers and no more. The result cannot be used to
// patch the arrays; see Scan.
func Open(src io.ReaderAt, size int64) (*Image, error) {
	r := newReader(src, Range{0, size})
	magic := r.bytes(0, min(size, 8))
	if r.err != nil {
		return nil, r.err
	}
	image := &Image{Size: size}
	switch {
	case bytes.HasPrefix(magic, []byte("MZ")):
		image.readPE(r)
	case bytes.HasPrefix(magic, []byte("\x7fELF")):
		image.readELF(r)
	case bytes.HasPrefix(magic, []byte("\x00asm")):
		image.readWasm(r)
	case len(magic) == 8:
		image.readMachO(r)
	}
	switch {
	case image.Format == "":
		return nil, ErrNotBinary
	case r.err != nil:
		return nil, fmt.Errorf("damaged %s file: %w", image.Format, r.err)
	}
	return image, nil
}

// Scan is Open, and a search of the whole file for the markers of unpatched
// arrays. A binary without them is no error here; Check says what is missing.
func Scan(src io.ReaderAt, size int64) (*Image, error) {
	image, err := Open(src, size)
	if err != nil {
		return nil, err
	}
	for i := range image.Slices {
		slice := &image.Slices[i]
		if slice.markers, err = findMarkers(newReader(src, slice.Range)); err != nil {
			return nil, err
		}
	}
	return image, nil
}

// Platform is where files of the image's format run. An Android library is an
// ELF file like any other, and so gives Linux.
func (image *Image) Platform() postfix.Platform {
	return cmp.Or(image.platform, map[Format]postfix.Platform{
		PE: postfix.Windows, ELF: postfix.Linux, MachO: postfix.MacOS, Wasm: postfix.Web,
	}[image.Format])
}

// Archs names each slice's machine as the entries of Platform do.
func (image *Image) Archs() []postfix.Arch {
	archs := make([]postfix.Arch, len(image.Slices))
	for i, slice := range image.Slices {
		archs[i] = slice.Machine.arch(image.Platform())
	}
	return archs
}

// RunsOn reports whether the image has code for that platform and arch. For an
// arch that the engine does not list, only the format is compared.
func (image *Image) RunsOn(platform postfix.Platform, arch postfix.Arch) bool {
	if image.Slices[0].Machine == AnyMachine {
		return true
	}
	if image.Platform() != platform && (image.Format != ELF || platform != postfix.Android) {
		return false
	}
	return !slices.Contains(platform.Archs(), arch) ||
		slices.ContainsFunc(image.Slices, func(s Slice) bool { return s.Machine.arch(platform) == arch })
}

func (m Machine) arch(platform postfix.Platform) postfix.Arch {
	switch {
	case platform == postfix.Windows && m == X86:
		return "win32"
	case platform == postfix.Windows && m == X64:
		return "win64"
	}
	if arch, err := postfix.ParseArch(platform, string(m)); err == nil {
		return arch
	}
	return postfix.Arch(m)
}

func machineOf[Code comparable](code Code, known map[Code]Machine) Machine {
	if machine, ok := known[code]; ok {
		return machine
	}
	return Machine(fmt.Sprint("machine ", code))
}

// Exports reports whether every slice exports a function of that C name. It is
// false for Wasm, which has no libraries.
func (image *Image) Exports(src io.ReaderAt, symbol string) (bool, error) {
	for _, slice := range image.Slices {
		r := newReader(src, slice.Range)
		var found bool
		if image.pe != nil {
			found = image.pe.exports(r, symbol)
		} else {
			found = slice.symbols.exports(r, symbol)
		}
		if r.err != nil {
			return false, fmt.Errorf("damaged export table: %w", r.err)
		}
		if !found {
			return false, nil
		}
	}
	return true, nil
}
