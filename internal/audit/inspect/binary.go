package inspect

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
	"github.com/fopack/fopack/signing"
)

// State says what a packager has done to a binary.
type State string

// The states.
const (
	Patched   State = "packaged"
	Unpatched State = "not packaged"
	Foreign   State = "not an engine binary"
)

// Binary is a program or a library.
type Binary struct {
	Format         binpatch.Format  `json:"format"`
	Platform       postfix.Platform `json:"platform"`
	Archs          []postfix.Arch   `json:"archs"`
	Managed        bool             `json:"managed,omitempty"` // a .NET assembly
	Library        bool             `json:"library"`
	Size           int64            `json:"size"`
	State          State            `json:"state"`
	ExportsRuntime bool             `json:"exports_runtime"`
	Regions        []Region         `json:"regions,omitempty"`
	PDBName        string           `json:"pdb_name,omitempty"`
	PDBID          string           `json:"pdb_id,omitempty"`
	Signature      *Signature       `json:"signature"` // nil if it is not signed
	// Expects is what it needs, of the system or of its package.
	Expects loader.Expectations `json:"expects,omitzero"`

	// The rest is known of a packaged binary only.
	Role      contents.Role `json:"role,omitempty"`
	BuildName string        `json:"build_name,omitempty"`
	// Where the bytes allow several readings, these stand in place of the two above.
	PossibleRoles      []contents.Role `json:"possible_roles,omitempty"`
	PossibleBuildNames []string        `json:"possible_build_names,omitempty"`
	UpdateTargets      []string        `json:"update_targets,omitempty"`
	EmbeddedFiles      int             `json:"embedded_files,omitempty"`
	Config             *Config         `json:"config,omitempty"`
}

// Region is one of the areas that a packager fills in.
type Region struct {
	Name     string `json:"name"`
	Used     int64  `json:"used"`
	Capacity int64  `json:"capacity"`
}

// Config is a parsed config with its secrets masked.
type Config struct {
	Compatibility string    `json:"compatibility,omitempty"`
	Settings      []Setting `json:"settings"`
	Packs         []string  `json:"packs"`
}

// Setting is a key with its value, or with fomain.Mask.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Signature is what a code signature says of itself.
type Signature struct {
	Signer      string         `json:"signer"`
	Issuer      string         `json:"issuer,omitempty"`
	Certificate content.Digest `json:"certificate_sha256,omitzero"`
	Expires     time.Time      `json:"expires,omitzero"`
	Timestamp   time.Time      `json:"timestamp,omitzero"`
	Problem     string         `json:"problem,omitempty"` // why it does not cover the file
}

func describeBinary(ctx context.Context, diskPath string, r *io.SectionReader) (*Binary, error) {
	program := contents.ReadProgram(filepath.Base(diskPath), r, contents.KnownOnDisk(diskPath, contents.Hints{}))
	if program.Problem != nil && !errors.Is(program.Problem, binpatch.ErrNotPatched) {
		return nil, program.Problem
	}
	image := program.Image
	d := &Binary{
		Format: image.Format, Platform: image.Platform(), Archs: image.Archs(), Managed: image.Managed.Size > 0,
		Library: image.Library, Size: image.Size,
		State: Foreign, ExportsRuntime: program.ExportsRuntime,
	}
	if file, err := content.Stat(filepath.Base(diskPath), diskPath); err == nil {
		// A damaged table does not hide the rest.
		d.Expects, _ = loader.NewDirectory([]content.File{file}).Expectations([]loader.Program{{Path: file.Path}})
	}
	if record := image.CodeView; record != nil {
		d.PDBName, d.PDBID = record.Path, record.ID.String()
	}
	if image.Format == binpatch.PE {
		d.Signature = describeSignature(r)
	} else if image.Signature != binpatch.Unsigned {
		d.Signature = describeAppleSignature(image, r)
	}
	for _, array := range image.Unpatched() {
		d.State, d.Regions = Unpatched, append(d.Regions, Region{Name: array.Name, Capacity: array.Size})
	}
	if program.Patched == nil {
		return d, nil
	}
	return d, d.addPatches(ctx, program, r)
}

func (d *Binary) addPatches(ctx context.Context, program *contents.Program, r io.ReaderAt) error {
	const buildNameCapacity = 127
	patched := program.Patched
	d.State, d.Role, d.BuildName, d.UpdateTargets = Patched, program.Role, program.BuildName, program.UpdateTargets
	if program.BuildName == "" {
		d.PossibleBuildNames = program.BuildNames
	}
	if program.MayBeHost() {
		d.Role, d.PossibleRoles = "", []contents.Role{contents.Server, contents.Host}
	}
	d.Config = describeConfig(program.ConfigText)
	zip := patched.EmbeddedZip
	d.Regions = []Region{
		{"embedded resources", zip.End() - patched.EmbeddedArea.Offset, patched.EmbeddedArea.Size},
		{"internal config", int64(len(patched.Config)), patched.ConfigArea.Size},
		{"build name", int64(len(program.BuildName)), buildNameCapacity},
	}
	members, err := archive.List(ctx, io.NewSectionReader(r, zip.Offset, zip.Size), zip.Size, archive.Zip)
	d.EmbeddedFiles = len(slices.DeleteFunc(members, archive.Member.IsDir))
	return fault.In("embedded resources", err)
}

func describeConfig(text string) *Config {
	config := fomain.Parse(text)
	d, rule := &Config{Compatibility: layout.Compatibility(text)}, config.SecretRule()
	for _, setting := range config.Settings {
		d.Settings = append(d.Settings, Setting{setting.Key, rule.Shown(setting)})
	}
	for _, pack := range config.AllPacks() {
		d.Packs = append(d.Packs, pack.Name)
	}
	return d
}

func describeSignature(r *io.SectionReader) *Signature {
	signature, err := signing.ReadCodeSignature(r, r.Size())
	if errors.Is(err, signing.ErrNotSigned) || errors.Is(err, signing.ErrNotSignable) {
		return nil
	}
	d := &Signature{Signer: "unknown"}
	if signature != nil {
		certificate := signature.Certificate
		d = &Signature{
			Signer: signature.Subject(), Issuer: certificate.Issuer.String(), Certificate: signature.CertificateSHA256(),
			Expires: certificate.NotAfter.UTC(), Timestamp: signature.Timestamp.UTC(),
		}
	}
	if err != nil {
		d.Problem = err.Error()
	}
	return d
}

func describeAppleSignature(image *binpatch.Image, r io.ReaderAt) *Signature {
	d := &Signature{Signer: "an Apple certificate"}
	if image.Signature == binpatch.AdHoc {
		d.Signer = "ad hoc"
	}
	if err := image.CheckPageHashes(r); err != nil {
		d.Problem = err.Error()
	}
	return d
}
