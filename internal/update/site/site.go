// Package site writes and reads the download site: a tree of plain files for any static host.
//
//	index.html      the download page
//	<channel>.json  the channel's version
//	<version>/      the downloads, the deltas that lead to them, and the signed manifest
//	files/          each pack and runtime by its SHA-256, for launchers
//	history/        the signed manifest and statement of every version, for launchers
//
// A site is untrusted. All that matters follows from release.json and from what is signed for it; the rest says where to look.
package site

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
)

const (
	// Format is the version of the layout and of its JSON files.
	Format = 1
	// DefaultChannel is the channel that players are on.
	DefaultChannel = "stable"
	// IndexFile describes the directory of a version.
	IndexFile = "downloads.json"

	pageFile = "index.html"
	filesDir = "files"

	maxJSON = 16 << 20
	// maxEntries is as many objects as fit into maxJSON in earnest. Empty ones would take a hundred times their size in memory.
	maxEntries = 1 << 17
	maxParts   = 999 // so that their names sort
)

// Index describes a version. It is the IndexFile, and each channel's file is a copy of that of its version.
type Index struct {
	Format int `json:"fopack_site"`
	// Channel is set in a channel's file only.
	Channel  string         `json:"channel,omitempty"`
	Game     string         `json:"game"`
	Version  string         `json:"version"`
	Profile  string         `json:"profile"`
	Identity content.Digest `json:"identity"`
	// Directory holds the version's files. It lies beside the channel's file.
	Directory string `json:"directory"`
	// PartSize, if not zero, is the size at which each larger file is cut.
	PartSize  int64      `json:"part_size,omitempty"`
	Downloads []Download `json:"downloads"`
	Deltas    []Delta    `json:"deltas,omitempty"`
	// History is set in a channel's file only. It names the versions whose manifests the site keeps, the newest first.
	History []string `json:"history,omitempty"`

	Size int `json:"-"` // of the file that it was read from
}

// File is a file as a reader puts it together.
type File struct {
	Name   string         `json:"name"`
	Size   int64          `json:"size"`
	SHA256 content.Digest `json:"sha256"`
}

// Parts returns the names under which the file is stored, in order.
func (f File) Parts(partSize int64) []string {
	if partSize == 0 || f.Size <= partSize {
		return []string{f.Name}
	}
	names := make([]string, min((f.Size-1)/partSize+1, maxParts+1))
	for i := range names {
		names[i] = fmt.Sprintf("%s.%03d", f.Name, i+1)
	}
	return names
}

// Whole returns where a pack or a native file lies for launchers, from the site's root. Versions share it unless they cut it differently.
func Whole(file content.File, partSize int64) File {
	whole := File{filesDir + "/" + file.SHA256.String(), file.Size, file.SHA256}
	if len(whole.Parts(partSize)) > 1 {
		whole.Name += fmt.Sprintf("-%d", partSize)
	}
	return whole
}

// Delta leads from an earlier version of one package to that of the Index. All of this is a hint: the delta's own header is signed.
type Delta struct {
	File
	Package       string `json:"package"`
	From          string `json:"from"`
	FromDirectory string `json:"from_directory"`
	// Packs has the content hash of each pack, and Runtimes the digest of the code of each runtime, by file name.
	Packs    map[string]Change `json:"packs"`
	Runtimes map[string]Change `json:"runtimes"`
	// Embedded is the ZIP in the old runtimes, if the new ones are made from it. It lies among the whole files.
	Embedded *Embedded `json:"embedded,omitempty"`
	// PartSums has the digest of each part, if the file is cut.
	PartSums []content.Digest `json:"part_sha256,omitempty"`
}

// Embedded is for a client that has a delta's old code with other embedded resources, as the game's updater leaves it.
type Embedded struct {
	Size   int64          `json:"size"`
	SHA256 content.Digest `json:"sha256"`
}

// File returns where it lies, from the site's root.
func (e Embedded) File(partSize int64) File {
	return Whole(content.File{Size: e.Size, SHA256: e.SHA256}, partSize)
}

// Sums returns the digests of the files that the delta is stored as, or nil if it does not list them all.
func (d Delta) Sums(partSize int64) Sums {
	parts := d.Parts(partSize)
	if len(parts) == 1 {
		return Sums{d.Name: d.SHA256}
	}
	if len(parts) != len(d.PartSums) {
		return nil
	}
	sums := Sums{}
	for i, name := range parts {
		sums[name] = d.PartSums[i]
	}
	return sums
}

// Change is what a file is before and after a delta. From is empty for a new one.
type Change struct {
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

var channelName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// CheckChannel refuses a name that could not be a file's on every host.
func CheckChannel(name string) error {
	if !channelName.MatchString(name) || safefile.CheckName(name, safefile.Windows) != nil {
		return fault.Usagef("%q is no name for a channel", name).Hintf("use lower-case letters, digits, dashes and underscores, as in beta")
	}
	return nil
}

func channelFile(name string) string { return name + ".json" }

func (x *Index) encode() []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(x) // it holds nothing that could fail
	return out.Bytes()
}

func decodeIndex(data []byte) (*Index, error) {
	text, err := content.DecodeText(data)
	if err != nil {
		return nil, err
	}
	if strings.Count(text, "{") > maxEntries {
		return nil, fault.Inputf("has more than %d entries", maxEntries)
	}
	x := Index{Size: len(data)}
	switch err := json.Unmarshal([]byte(text), &x); {
	case x.Format > Format:
		return nil, fault.Inputf("has format %d, and this fopack reads format %d", x.Format, Format).Hintf("use a newer fopack")
	case err != nil:
		return nil, fault.Inputf("was not written by 'fopack export site': %w", err)
	case x.Format < 1 || x.PartSize < 0:
		return nil, fault.Inputf("was not written by 'fopack export site'")
	}
	names := append([]string{x.Directory}, x.History...)
	for _, download := range x.Downloads {
		names = append(names, download.Name)
	}
	for _, delta := range x.Deltas {
		if names = append(names, delta.Name, delta.FromDirectory); !isSize(delta.Size) || delta.Embedded != nil && !isSize(delta.Embedded.Size) {
			return nil, fault.Inputf("gives the delta %.100q a size that none can have", delta.Name)
		}
	}
	for _, name := range names {
		if name == "" || name != release.PortableName(name) {
			return nil, fault.Inputf("names %.100q, which is no file of a site", name)
		}
	}
	return &x, nil
}

func isSize(size int64) bool { return size > 0 && size <= 1<<48 }
