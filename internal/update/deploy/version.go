package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// Subject says what a version is. A package without a release.json has no profile, and its identity is that of its files.
type Subject struct {
	Game     string         `json:"game"`
	DevName  string         `json:"dev_name,omitempty"`
	Version  string         `json:"version"`
	Profile  string         `json:"profile,omitempty"`
	Package  string         `json:"package,omitempty"`
	Identity content.Digest `json:"identity"`
	Unsigned bool           `json:"unsigned"` // no signature was asked for when it was deployed
}

const (
	recordSchema    = 1
	recordExtension = ".json"
	scriptExtension = ".sh"
)

// version is one directory in releases. Its record is written before it appears, and removed after it has gone.
type version struct {
	name string

	Schema int `json:"schema"`
	Subject
	Sequence int `json:"sequence"` // rises with each version that is installed
	// Directories are those in which the server takes up whatever it finds.
	Directories []string         `json:"directories"`
	Script      content.Digest   `json:"script"`
	Files       []manifests.File `json:"files"`
}

func (s *site) readVersions() error {
	entries, err := os.ReadDir(s.path(recordsDir))
	for _, entry := range entries {
		name, isRecord := strings.CutSuffix(entry.Name(), recordExtension)
		isThere := exists(s.path(releasesDir, name))
		if !isRecord || !isThere && name != s.current {
			continue
		}
		v, where := &version{name: name}, s.path(recordsDir, entry.Name())
		data, err := os.ReadFile(where)
		if err != nil {
			return err
		}
		switch err := json.Unmarshal(data, v); {
		case v.Schema > recordSchema:
			return fault.Unavailablef("%s: was written by a newer fopack", where).Hintf("update fopack")
		case err != nil || len(v.Files) == 0:
			s.report.Warnf("%s: is damaged, so that version is neither used nor removed", where)
		case !isThere:
			s.deleted = v
		default:
			s.versions = append(s.versions, v)
		}
	}
	slices.SortFunc(s.versions, func(a, b *version) int { return cmp.Compare(b.Sequence, a.Sequence) })
	return err
}

var (
	unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._+-]+`)
	// recordName matches a record or a script that is named as newName does it, and gives that name.
	recordName = regexp.MustCompile(`^((?:.+-)?[0-9a-f]{12}(?:\.\d+)?)(?:\` + recordExtension + `|\` + scriptExtension + `)$`)
)

// newName is short enough for a link that file systems keep in its inode.
func (s *site) newName(subject Subject) string {
	label := strings.TrimLeft(unsafeInName.ReplaceAllString(subject.Version, "_"), "._-")
	stem := strings.TrimPrefix(label[:min(len(label), 32)]+"-"+subject.Identity.String()[:12], "-")
	name := stem
	for i := 2; exists(s.path(releasesDir, name)); i++ {
		name = stem + "." + strconv.Itoa(i)
	}
	return name
}

func (s *site) writeRecord(v *version, script []byte) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	if err := safefile.WriteFile(s.path(recordsDir, v.name+scriptExtension), script, 0o644); err != nil {
		return err
	}
	return safefile.WriteFile(s.path(recordsDir, v.name+recordExtension), append(data, '\n'), 0o644)
}

// survey is how a version's directory differs from its record.
type survey struct {
	missing, changed, added []string
	unrunnable              []string
}

// survey does not read the files that skip accepts, if it is given, and takes them for intact.
func (s *site) survey(ctx context.Context, v *version, skip func(path string) bool) (found survey, err error) {
	dir := s.path(releasesDir, v.name)
	present, listed := map[string]fs.FileMode{}, map[string]bool{}
	for _, file := range v.Files {
		listed[file.Path] = true
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if listed[path] {
			present[path] = info.Mode()
		} else {
			found.added = append(found.added, path)
		}
		return nil
	})
	if err != nil {
		return found, fault.In(dir, err)
	}
	task := s.report.Start("checking "+v.name, v.size())
	defer task.Done()
	intact := make([]bool, len(v.Files))
	err = parallel.Each(ctx, 0, len(v.Files), func(i int) error {
		if mode, there := present[v.Files[i].Path]; there && mode.IsRegular() {
			intact[i] = skip != nil && skip(v.Files[i].Path) || holds(ctx, s.path(releasesDir, v.name, v.Files[i].Path), v.Files[i].SHA256, task.Add)
		}
		return ctx.Err()
	})
	for i, file := range v.Files {
		switch mode, there := present[file.Path]; {
		case !there:
			found.missing = append(found.missing, file.Path)
		case !intact[i]:
			found.changed = append(found.changed, file.Path)
		case file.Mode == manifests.ModeExecutable && mode&0o100 == 0:
			found.unrunnable = append(found.unrunnable, file.Path)
		}
	}
	return found, err
}

// holds reports whether a file can be read, and has a digest.
func holds(ctx context.Context, path string, digest content.Digest, progress func(int64)) bool {
	var found content.Digest
	file, err := content.Stat("", path)
	if err == nil {
		err = file.Read(func(r *content.Reader) (err error) {
			found, err = content.DigestOf(content.Watched(ctx, r, progress))
			return err
		})
	}
	return err == nil && found == digest
}

func (v *version) lists(wanted content.File) bool {
	return slices.ContainsFunc(v.Files, func(file manifests.File) bool { return file.SHA256 == wanted.SHA256 && file.Path == wanted.Path })
}

func (v *version) size() (total int64) {
	for _, file := range v.Files {
		total += file.Size
	}
	return total
}

// check proves that a version would run as it was deployed. A stray file that the server does not read is no obstacle.
func (s *site) check(ctx context.Context, v *version) error {
	found, err := s.survey(ctx, v, nil)
	if err != nil {
		return err
	}
	var problems []error
	add := func(paths []string, problem string) {
		for _, path := range paths {
			problems = append(problems, fault.Inputf("%s: %s", s.path(releasesDir, v.name, path), problem))
		}
	}
	add(found.missing, "is missing")
	add(found.changed, "has changed since it was deployed")
	add(found.unrunnable, "is no longer executable")
	add(slices.DeleteFunc(found.added, func(path string) bool {
		return !slices.ContainsFunc(v.Directories, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
	}), "was not deployed, and lies where the server looks for its files")
	if script := s.path(recordsDir, v.name+scriptExtension); !holds(ctx, script, v.Script, nil) {
		problems = append(problems, fault.Inputf("%s: is missing, or has changed since it was deployed", script))
	}
	return cmp.Or(ctx.Err(), errors.Join(problems...))
}
