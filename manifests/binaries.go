package manifests

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// Role is what a binary does in its package.
type Role string

// The roles. Only the first three are patched.
const (
	Host      Role = "host"    // the program that a player starts
	Runtime   Role = "runtime" // the client itself: a host's library, or all of it on Web and Android
	Server    Role = "server"
	Tool      Role = "tool"
	Companion Role = "companion" // any other binary
)

// Binary is what the build knew of a binary that it patched. Readers check it against the bytes.
type Binary struct {
	Name       string `json:"name"` // of the file, without its directory
	SHA256     Digest `json:"sha256"`
	Role       Role   `json:"role"`
	BuildName  string `json:"build_name"`
	ConfigSize int64  `json:"config_size"` // without the padding
	// Regions has an entry for each slice. Only a universal Mach-O file has several.
	Regions []Regions `json:"regions"`
}

// Regions locates the three arrays that the engine reserves for a packager.
type Regions struct {
	Embedded  Region `json:"embedded"`
	Config    Region `json:"config"`
	BuildName Region `json:"build_name"`
}

// Region is a run of bytes. The offset starts at the slice, which is the file unless that is universal.
type Region struct {
	Offset int64 `json:"offset"`
	Size   int64 `json:"size"`
}

// RecordsBinaries reports whether Binaries must describe every patched binary.
func (r *Release) RecordsBinaries() bool { return r.Schema >= 2 }

// Binary finds the record of a file in a decoded release, by the file's base name and its content.
func (r *Release) Binary(name string, digest Digest) (Binary, bool) {
	if i, found := slices.BinarySearchFunc(r.Binaries, Binary{Name: name, SHA256: digest}, compareBinaries); found {
		return r.Binaries[i], true
	}
	return Binary{}, false
}

func compareBinaries(a, b Binary) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), bytes.Compare(a.SHA256[:], b.SHA256[:]))
}

func (r *Release) validateBinaries() error {
	if len(r.Binaries) > 0 && !r.RecordsBinaries() {
		return fmt.Errorf("has binaries, which schema %d lacks", r.Schema)
	}
	for i, binary := range r.Binaries {
		switch {
		case i > 0 && compareBinaries(r.Binaries[i-1], binary) == 0:
			return fmt.Errorf("describes the binary %.80q twice", binary.Name)
		case !slices.Contains([]Role{Host, Runtime, Server}, binary.Role):
			return fmt.Errorf("the binary %.80q has the role %.80q, expected %s, %s or %s", binary.Name, binary.Role, Host, Runtime, Server)
		}
	}
	return nil
}
