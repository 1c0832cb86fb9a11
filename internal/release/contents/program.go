package contents

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Role is what a binary does in its package.
type Role = manifests.Role

// The roles.
const (
	Host      = manifests.Host
	Runtime   = manifests.Runtime
	Server    = manifests.Server
	Tool      = manifests.Tool
	Companion = manifests.Companion
)

// Program is a binary, or a file that stands where one belongs.
type Program struct {
	File  content.File // zero for a program that was read by itself
	Role  Role
	Image *binpatch.Image // nil if the file cannot be read as a binary
	// Patched is nil if no packager filled the binary in, and Problem then says why.
	Patched *binpatch.Patched
	Problem error
	// UpdateTargets has one name for each machine that the binary runs on and the engine knows.
	UpdateTargets  []string
	ExportsRuntime bool

	// The rest is set in patched programs only.
	Record *manifests.Binary // what release.json says of it, if the bytes agree
	// BuildName is empty if the bytes allow several. BuildNames then has them, the likeliest first.
	BuildName  string
	BuildNames []string
	ConfigText string
	Config     *fomain.Config
	Embedded   content.Digest // of the embedded ZIP
}

// OpenProgram reads a packaged program on disk. One that is not patched is an error.
func OpenProgram(diskPath string, hints Hints) (program *Program, err error) {
	file, err := content.Stat(filepath.Base(diskPath), diskPath)
	if err != nil {
		return nil, err
	}
	err = file.Read(func(r *content.Reader) error {
		program = ReadProgram(file.Path, r.SectionReader, KnownOnDisk(diskPath, hints))
		return fault.In(diskPath, program.Problem)
	})
	return program, err
}

// ReadProgram reads a binary by itself.
func ReadProgram(name string, r *io.SectionReader, known Known) *Program {
	p := &Program{}
	if p.Problem = p.read(name, r, known); errors.Is(p.Problem, binpatch.ErrAmbiguous) {
		p.Problem = fault.Unavailablef("%w", p.Problem).Hintf(recordHint)
	}
	p.Role = p.ownRole(name, known)
	return p
}

const recordHint = "nothing marks the patches in a binary; the release.json of the release that it came from records them"

func (p *Program) read(name string, r *io.SectionReader, known Known) (err error) {
	if p.Image, err = binpatch.Open(r, r.Size()); err != nil {
		return err
	}
	p.setPlatform(p.Image.Platform())
	if p.ExportsRuntime, err = p.Image.Exports(r, postfix.RuntimeExport); err != nil {
		return err
	}
	patched, err := p.readPatches(name, r, known)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(r, patched.EmbeddedZip.Offset, patched.EmbeddedZip.Size)); err != nil {
		return err
	}
	if len(p.BuildNames) == 1 {
		p.BuildName = p.BuildNames[0]
	}
	p.Patched, p.Embedded, p.ConfigText = patched, content.Digest(hash.Sum(nil)), string(patched.Config)
	p.Config = fomain.Parse(p.ConfigText)
	return nil
}

func (p *Program) readPatches(name string, r *io.SectionReader, known Known) (*binpatch.Patched, error) {
	if record := known.Record; record != nil {
		patched, err := p.Image.ReadRecorded(r, patchRecord(*record))
		if err != nil {
			return nil, fault.About(manifests.ReleaseFile, fmt.Errorf("is not as %s describes it: %w", manifests.ReleaseFile, err))
		}
		p.Record, p.BuildNames = record, []string{record.BuildName}
		return patched, nil
	}
	patched, err := p.Image.ReadPatched(r)
	if errors.Is(err, binpatch.ErrNotPatched) {
		scanned, scanErr := binpatch.Scan(r, r.Size())
		if scanErr != nil {
			return nil, scanErr
		}
		p.Image = scanned
	}
	if err == nil {
		p.BuildNames, err = patched.BuildNames(r, append([]string{Stem(name)}, known.Names...)...)
	}
	return patched, err
}

// CheckBuildName says so if the bytes allow several build names.
func (p *Program) CheckBuildName() error {
	if len(p.BuildNames) < 2 {
		return nil
	}
	return fault.Unavailablef("%w its build name: it may be %s", binpatch.ErrAmbiguous, DescribeNames(p.BuildNames)).
		Hintf("give the file the name that it was released under; %s", recordHint)
}

// DescribeNames quotes a build name, or the first few of those that are possible.
func DescribeNames(possible []string) string {
	const shown = 4
	var names []string
	for _, name := range possible[:min(len(possible), shown)] {
		names = append(names, strconv.Quote(name))
	}
	if rest := len(possible) - shown; rest > 0 {
		names = append(names, fmt.Sprintf("one of %d more", rest))
	}
	return strings.Join(names, " or ")
}

// ChooseBuildName settles a build name that is open, if exactly one of the possible ones is among names.
func (p *Program) ChooseBuildName(names []string) error {
	if left := slices.DeleteFunc(slices.Clone(p.BuildNames), func(name string) bool { return !slices.Contains(names, name) }); len(left) == 1 {
		p.BuildName, p.BuildNames = left[0], left
	}
	return p.CheckBuildName()
}

func (p *Program) setPlatform(platform postfix.Platform) {
	p.UpdateTargets = nil
	for _, arch := range platform.Archs() {
		if target, _ := postfix.UpdateTarget(platform, arch); p.Image != nil && p.Image.RunsOn(platform, arch) {
			p.UpdateTargets = append(p.UpdateTargets, target)
		}
	}
}

func (p *Program) isLibrary(name string) bool {
	if p.Image == nil {
		return hasLibraryExtension(name)
	}
	return p.Image.Library || p.Image.Format == binpatch.Wasm
}

// HasMarkers reports an engine binary that no packager has filled in.
func (p *Program) HasMarkers() bool { return p.Image != nil && len(p.Image.Unpatched()) > 0 }

// Compatibility returns the string that the patched config tells, or "".
func (p *Program) Compatibility() string { return layout.Compatibility(p.ConfigText) }

func hasLibraryExtension(name string) bool {
	return slices.Contains([]string{".dll", ".so", ".dylib", ".wasm"}, strings.ToLower(path.Ext(name)))
}

// Stem is a binary's file name without its extension, and so the build name that it should carry.
func Stem(name string) string {
	name = path.Base(name)
	if ext := path.Ext(name); hasLibraryExtension(name) || strings.EqualFold(ext, ".exe") {
		return strings.TrimSuffix(name, ext)
	}
	return name
}
