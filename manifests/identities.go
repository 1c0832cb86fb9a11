package manifests

import (
	"bytes"
	"slices"
)

// FileID is what other programs know a file by: a debugger a binary or its symbols, and the engine's updater a pack.
// One record serves all copies of the file.
type FileID struct {
	SHA256 Digest `json:"sha256"`
	Kind   IDKind `json:"kind"`
	ID     string `json:"id"` // in hex, as a symbol server spells it
}

// IDKind says what a FileID is made of.
type IDKind string

// The kinds of FileID.
const (
	PE   IDKind = "pe"   // the link time and the size of the image
	PDB  IDKind = "pdb"  // the GUID and the age
	ELF  IDKind = "elf"  // the GNU build ID
	Pack IDKind = "pack" // the content hash, which names a pack's files however they are stored
)

// SortIDs puts records into the order in which they are written. A repeated one counts once.
func SortIDs(ids []FileID) []FileID {
	slices.SortFunc(ids, func(a, b FileID) int { return bytes.Compare(a.SHA256[:], b.SHA256[:]) })
	return slices.Compact(ids)
}

// FindID looks a file up by its content.
func FindID(ids []FileID, digest Digest) (FileID, bool) {
	if i := slices.IndexFunc(ids, func(id FileID) bool { return id.SHA256 == digest }); i >= 0 {
		return ids[i], true
	}
	return FileID{}, false
}
