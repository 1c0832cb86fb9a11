package sample

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/fopack/fopack/internal/format/binpatch"
)

// standins is built from C by testdata/standin/build.sh.
//
//go:embed standins.zip
var standins string

// What the stand-in binaries are like.
const (
	EmbeddedCapacity = 50000
	ConfigCapacity   = 20000
	// WindowsExitCode is the status of a packaged Windows program; a Linux one
	// gives 0. Both print "build name: <name>", a newline, and their config.
	// An unpackaged program prints "not packaged" and gives 3.
	WindowsExitCode = 42
)

// Kind is a kind of stand-in binary.
type Kind string

// The kinds. All but Companion have the engine's three patch areas.
const (
	Program   Kind = "program"
	Runtime   Kind = "runtime" // exports postfix.RuntimeExport
	Library   Kind = "library"
	Companion Kind = "companion"
)

// Binary is a stand-in binary.
type Binary struct {
	Data []byte
	PDB  []byte // nil unless this is an engine binary for Windows
}

// StandIn returns a binary for a machine: "Windows-" and win32, win64 or arm64;
// "Linux-" and x64, x86, arm64 or arm; "macOS-" and x64, arm64 or universal; or
// "Web-wasm", which has only a Program. Binaries of different identities differ
// in their bytes and their PDB's GUID. Checksums and ad-hoc signatures are valid.
func StandIn(machine string, kind Kind, identity string) (Binary, error) {
	name := machine + "/" + string(kind)
	data, err := readStandIn(name)
	if err != nil {
		return Binary{}, err
	}
	stamp := sha256.Sum256([]byte(name + "\x00" + identity))
	data = bytes.ReplaceAll(data, []byte("stand-in:"+strings.Repeat("0", 64)), hex.AppendEncode([]byte("stand-in:"), stamp[:]))
	image, err := binpatch.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Binary{}, err
	}
	var pdb []byte
	if image.Format == binpatch.PE && kind != Companion {
		if pdb, err = readStandIn(name + ".pdb"); err != nil {
			return Binary{}, err
		}
		guid := image.CodeView.ID.GUID
		data = bytes.ReplaceAll(data, guid[:], stamp[:len(guid)])
		pdb = bytes.ReplaceAll(pdb, guid[:], stamp[:len(guid)])
	}
	var sealed bytes.Buffer
	err = image.Reseal(&sealed, bytes.NewReader(data))
	return Binary{sealed.Bytes(), pdb}, err
}

func readStandIn(name string) ([]byte, error) {
	archive, err := zip.NewReader(strings.NewReader(standins), int64(len(standins)))
	if err != nil {
		return nil, err
	}
	return fs.ReadFile(archive, name)
}
