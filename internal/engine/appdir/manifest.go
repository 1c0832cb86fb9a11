package appdir

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/postfix"
)

// Identity says which build an AppDir holds. Like all of the manifest, its fields are in the order of their keys.
type Identity struct {
	Architecture string `json:"architecture"`
	BuildHash    string `json:"build_hash"`
	CASetting    string `json:"ca_setting"`
	Format       string `json:"format"` // the token
	Name         string `json:"name"`
	PackagedName string `json:"packaged_name"`
	Postfix      string `json:"postfix"`
	PreserveCWD  string `json:"preserve_cwd"`
	Profiling    string `json:"profiling"`
	Role         string `json:"role"`
	Target       string `json:"target"`
	Version      string `json:"version"`
}

type listedFile struct {
	Mode    string         `json:"mode"`
	SHA256  content.Digest `json:"sha256"`
	Size    int64          `json:"size"`
	Symlink *string        `json:"symlink"` // fopack writes none
}

// Tools names the files of others that went into an image.
type Tools struct {
	Runtime Pin `json:"runtime,omitzero"`
}

// listedBinary is an ELF file outside the game's data.
type listedBinary struct {
	Bits       int                 `json:"bits"`
	HasRunPath bool                `json:"has_runpath"`
	Machine    elf.Machine         `json:"machine"`
	Needed     []string            `json:"needed"`
	Path       string              `json:"path"`
	Provided   []string            `json:"provided_versions"`
	Required   map[string][]string `json:"required_versions"` // by library
	RunPaths   []string            `json:"rpath"`
	Name       string              `json:"soname"`
}

func listBinary(path string, linkage binpatch.Linkage) listedBinary {
	listed := listedBinary{
		Bits: 32, HasRunPath: len(linkage.RunPaths) > 0 && !linkage.InheritedRunPaths, Machine: machines[postfix.Arch(linkage.Machine)],
		Needed: []string{}, Path: path, Provided: append([]string{}, linkage.Versions...), Required: map[string][]string{},
		RunPaths: append([]string{}, linkage.RunPaths...), Name: linkage.Name,
	}
	if linkage.Machine == binpatch.X64 || linkage.Machine == binpatch.ARM64 {
		listed.Bits = 64
	}
	for _, need := range linkage.Needs {
		if listed.Needed = append(listed.Needed, need.Name); need.Versions != nil {
			listed.Required[need.Name] = need.Versions
		}
	}
	return listed
}

type manifest struct {
	Sources      map[string]content.Digest `json:"application_source_sha256"`
	Architecture string                    `json:"architecture"`
	Entrypoint   string                    `json:"entrypoint"`
	Files        map[string]listedFile     `json:"files"`
	HostBoundary []string                  `json:"host_boundary"`
	Identity     Identity                  `json:"identity"`
	MutablePaths []string                  `json:"mutable_paths"`
	Binaries     []listedBinary            `json:"runtime"`
	Schema       int                       `json:"schema_version"`
	Tools        Tools                     `json:"tools"`
}

// Manifest lists the files of an AppDir, by their paths in it. own names the game's ELF files.
func Manifest(identity Identity, tools Tools, files []content.File, own []string) (content.File, error) {
	m := manifest{
		Sources: map[string]content.Digest{}, Architecture: identity.Architecture, Entrypoint: Launcher, Files: map[string]listedFile{},
		Identity: identity, MutablePaths: []string{localRoot + "/"}, Schema: 1, Tools: tools,
		HostBoundary: []string{"the kernel and the processor", "drivers for graphics and other devices", "the machine's network and other settings", "outside services"},
	}
	for _, file := range files {
		file, err := file.Hashed()
		if err != nil {
			return content.File{}, err
		}
		m.Files[file.Path] = listedFile{Mode: fmt.Sprintf("%04o", file.Mode()), SHA256: file.SHA256, Size: file.Size}
		if strings.HasPrefix(file.Path, DataDir+"/") {
			continue
		}
		binary, err := loader.Read(file)
		if err != nil {
			return content.File{}, err
		}
		if binary.Format == binpatch.ELF {
			m.Binaries = append(m.Binaries, listBinary(file.Path, binary.Slices[0]))
		}
	}
	slices.SortFunc(m.Binaries, func(a, b listedBinary) int { return strings.Compare(a.Path, b.Path) })
	for _, name := range own {
		m.Sources[name] = m.Files[BinDir+"/"+name].SHA256
	}
	data, err := json.MarshalIndent(m, "", "  ")
	return content.Bytes(ManifestFile, append(data, '\n')), err
}

// OwnFiles reads from a manifest which files beside the program are the game's. The others are bundled.
func OwnFiles(file content.File) (map[string]content.Digest, error) {
	data, err := file.ReadAtMost(16 << 20)
	if err != nil {
		return nil, err
	}
	var m struct {
		Sources map[string]content.Digest `json:"application_source_sha256"`
	}
	if err := json.Unmarshal(data, &m); err != nil || len(m.Sources) == 0 {
		return nil, fault.Inputf("%s: does not list the game's binaries", file.Where)
	}
	return m.Sources, nil
}
