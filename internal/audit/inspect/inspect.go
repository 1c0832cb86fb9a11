// Package inspect says what a file is. It reports what the file claims, and trusts and judges none of it.
package inspect

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/managed"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/delta"
	"github.com/fopack/fopack/msi"
)

// Description has exactly one of its pointers set.
type Description struct {
	Path      string        `json:"path"`
	Pack      *Pack         `json:"pack,omitempty"`
	Patch     *fores.Patch  `json:"patch,omitempty"`
	Binary    *Binary       `json:"binary,omitempty"`
	PDB       *PDB          `json:"pdb,omitempty"`
	Installer *Installer    `json:"installer,omitempty"`
	Update    *delta.Header `json:"update,omitempty"`
	Package   *Package      `json:"package,omitempty"`
	Release   *Release      `json:"release,omitempty"`
}

// ErrUnknown marks a file that File does not know by its first bytes. It may still be an archive or a manifest.
var ErrUnknown = errors.New("is not a pack, patch, binary, PDB, installer, update file, package or release")

const (
	installerMagic = "\xd0\xcf\x11\xe0"
	pdbMagic       = "Microsoft C/C++ MSF"
)

// File describes a file on disk, which it tells by its first bytes.
func File(ctx context.Context, path string) (*Description, error) {
	file, err := content.Stat(path, path)
	if err != nil {
		return nil, err
	}
	description := &Description{Path: path}
	err = file.Read(func(r *content.Reader) error { return fault.In(path, description.read(ctx, r.SectionReader)) })
	return description, err
}

func (d *Description) read(ctx context.Context, r *io.SectionReader) error {
	start, err := io.ReadAll(io.NewSectionReader(r, 0, 32))
	switch starts := func(magic string) bool { return strings.HasPrefix(string(start), magic) }; {
	case err != nil:
	case starts(fores.Magic):
		d.Pack, err = describePack(r)
	case starts(fores.PatchMagic):
		d.Patch, err = fores.ReadPatch(r, r.Size())
	case starts(delta.Magic):
		d.Update, err = delta.ReadHeader(r, r.Size())
	case starts(installerMagic):
		d.Installer, err = describeInstaller(r)
	case starts(pdbMagic):
		var id binpatch.DebugID
		id, err = binpatch.ReadPDB(r, r.Size())
		d.PDB = &PDB{ID: id.String()}
	case starts(managed.PortablePDBMagic):
		var id binpatch.DebugID
		id, err = managed.ReadPortablePDB(r)
		d.PDB = &PDB{ID: id.String()}
	default:
		d.Binary, err = describeBinary(ctx, d.Path, r)
	}
	if errors.Is(err, binpatch.ErrNotBinary) {
		return ErrUnknown
	}
	return err
}

// Pack is a resource pack, as its header and catalog describe it.
type Pack struct {
	Size            int64      `json:"size"`
	Files           int        `json:"files"`
	DeflatedFiles   int        `json:"deflated_files"`
	DecodedSize     int64      `json:"decoded_size"`
	PackHash        fores.Hash `json:"pack_hash"`
	ContentHash     fores.Hash `json:"content_hash"`
	MetadataVersion string     `json:"metadata_version,omitempty"`
	ConfigFile      string     `json:"config_file,omitempty"` // if the pack has exactly one for a side
	Config          *Config    `json:"config,omitempty"`
}

func describePack(r *io.SectionReader) (*Pack, error) {
	pack, err := fores.Open(r, r.Size())
	if err != nil {
		return nil, err
	}
	d := &Pack{
		Size: r.Size(), Files: len(pack.Entries), DecodedSize: pack.DecodedSize(),
		PackHash: pack.Header.PackHash, ContentHash: pack.Header.ContentHash,
	}
	for _, entry := range pack.Entries {
		if entry.Codec == fores.Deflate {
			d.DeflatedFiles++
		}
	}
	for _, side := range []fomain.Side{fomain.Client, fomain.Server} {
		if version, err := contents.MetadataVersion(side, pack); err != nil {
			return nil, err
		} else if version != "" {
			d.MetadataVersion = version
		}
	}
	// A classic Configs pack has a config for every sub-config, and no program takes one from there.
	if packed, err := contents.ReadPackedConfig(pack); err == nil && packed.Path != "" {
		d.ConfigFile, d.Config = packed.Path, describeConfig(packed.Text)
	}
	return d, nil
}

// PDB is a file of debug symbols.
type PDB struct {
	ID string `json:"id"` // the GUID and age that its binary must have
}

// Installer is an MSI.
type Installer struct {
	msi.Properties
	Files     []Member   `json:"files"`
	Signature *Signature `json:"signature"` // nil if it is not signed
}

// Member is a file of an installer.
type Member struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

func describeInstaller(r *io.SectionReader) (*Installer, error) {
	installer, err := msi.Open(r, r.Size())
	if err != nil {
		return nil, err
	}
	d := &Installer{Properties: installer.Properties, Signature: describeSignature(r)}
	for _, file := range installer.Files {
		d.Files = append(d.Files, Member{file.Path, file.Size})
	}
	return d, nil
}
