package packaged

import (
	"crypto/sha256"
	"errors"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/binpatch"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/layout"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/postfix"
)

// Role is what a binary does in its package.
type Role string

// The roles.
const (
	Host      Role = "host"    // the program that a player starts
	Runtime   Role = "runtime" // the client itself: a host's library, or all of it on Web and Android
	Server    Role = "server"
	Tool      Role = "tool"
	Companion Role = "companion" // any other binary
)

// Program is a binary, or a file that stands where one belongs.
type Program struct {
	File  release.File // zero for a program that was read by itself
	Role  Role
	Image *binpatch.Image // nil if the file cannot be read as a binary
	// Patched is nil if no packager filled the binary in, and Problem then says why.
	Patched *binpatch.Patched
	Problem error
	// UpdateTargets has one name for each machine that the binary runs on and the engine knows.
	UpdateTargets  []string
	ExportsRuntime bool

	// The rest is set in patched programs only.
	BuildName  string
	ConfigText string
	Config     *fomain.Config
	Embedded   content.Digest // of the embedded ZIP
}

// OpenProgram reads a packaged program on disk. One that is not patched is an error.
func OpenProgram(diskPath string) (program *Program, err error) {
	file, err := content.Stat(filepath.Base(diskPath), diskPath)
	if err != nil {
		return nil, err
	}
	err = file.Read(func(r *content.Reader) error {
		program = ReadProgram(file.Path, r.SectionReader)
		return fault.In(diskPath, program.Problem)
	})
	return program, err
}

// ReadProgram reads a binary by itself. Its file name is only a hint for finding its build name.
func ReadProgram(name string, r *io.SectionReader) *Program {
	p := &Program{}
	p.Problem = p.read(name, r)
	p.Role = p.ownRole(name)
	return p
}

func (p *Program) read(name string, r *io.SectionReader) (err error) {
	if p.Image, err = binpatch.Open(r, r.Size()); err != nil {
		return err
	}
	p.setPlatform(p.Image.Platform())
	if p.ExportsRuntime, err = p.Image.Exports(r, postfix.RuntimeExport); err != nil {
		return err
	}
	patched, err := p.Image.ReadPatched(r)
	if errors.Is(err, binpatch.ErrNotPatched) {
		scanned, scanErr := binpatch.Scan(r, r.Size())
		if scanErr != nil {
			return scanErr
		}
		p.Image = scanned
	}
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(r, patched.EmbeddedZip.Offset, patched.EmbeddedZip.Size)); err != nil {
		return err
	}
	if p.BuildName, err = patched.BuildName(r, Stem(name)); err != nil {
		return err
	}
	p.Patched, p.Embedded, p.ConfigText = patched, content.Digest(hash.Sum(nil)), string(patched.Config)
	p.Config = fomain.Parse(p.ConfigText)
	return nil
}

func (p *Program) setPlatform(platform postfix.Platform) {
	p.UpdateTargets = nil
	for _, arch := range platform.Archs() {
		if target, _ := postfix.UpdateTarget(platform, arch); p.Image != nil && p.Image.RunsOn(platform, arch) {
			p.UpdateTargets = append(p.UpdateTargets, target)
		}
	}
}

var (
	serverName = regexp.MustCompile(`._Server(Headless|Service|Daemon)?(_Profiling)?$`)
	toolName   = regexp.MustCompile(`._(Mapper|Baker|AnimationViewer|ParticleViewer)$`)
)

// ownRole is the role as far as one file can tell. The engine's other programs
// are told from a host by their names, which a packager never chooses freely.
func (p *Program) ownRole(name string) Role {
	library := p.isLibrary(name)
	stem := Stem(name)
	if p.Patched != nil {
		stem = p.BuildName
	}
	switch {
	case p.Patched != nil && library:
		return Runtime
	case library:
		return Companion
	case serverName.MatchString(stem):
		return Server
	case toolName.MatchString(stem):
		return Tool
	case p.Patched != nil || p.HasMarkers():
		return Host
	}
	return Companion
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
