package appdir

import (
	"encoding/json"
	"fmt"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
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

type manifest struct {
	Sources      map[string]content.Digest `json:"application_source_sha256"`
	Architecture string                    `json:"architecture"`
	Entrypoint   string                    `json:"entrypoint"`
	Files        map[string]listedFile     `json:"files"`
	Identity     Identity                  `json:"identity"`
	MutablePaths []string                  `json:"mutable_paths"`
	Schema       int                       `json:"schema_version"`
}

// Manifest lists the files of an AppDir, by their paths in it. own names the game's ELF files.
func Manifest(identity Identity, files []content.File, own []string) (content.File, error) {
	m := manifest{
		Sources: map[string]content.Digest{}, Architecture: identity.Architecture, Entrypoint: Launcher, Files: map[string]listedFile{},
		Identity: identity, MutablePaths: []string{localRoot + "/"}, Schema: 1,
	}
	for _, file := range files {
		file, err := file.Hashed()
		if err != nil {
			return content.File{}, err
		}
		m.Files[file.Path] = listedFile{Mode: fmt.Sprintf("%04o", file.Mode()), SHA256: file.SHA256, Size: file.Size}
	}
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
