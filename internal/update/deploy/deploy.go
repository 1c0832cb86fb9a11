package deploy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// DefaultKeep is how many versions stay, the current one included.
const DefaultKeep = 3

// Options say what is deployed, and what it may follow.
type Options struct {
	Package    string // may be empty if the release has one headless Linux server
	Keep       int    // at least 1
	AllowOlder bool
	Unsigned   bool // no signature was asked for
	// Verify judges the contents of the package, once it lies on this disk and before it is used.
	// Its files have just been hashed. decoded holds the packs that passed with an earlier version.
	Verify   func(ctx context.Context, copied release.Tree, decoded map[content.Digest]bool) error
	Reporter progress.Reporter
}

// Result says which version is current now.
type Result struct {
	Subject
	Current  string `json:"current"`            // its name in releases
	Previous string `json:"previous,omitempty"` // the one that was current before
	// Unchanged says that it was current already.
	Unchanged bool     `json:"unchanged"`
	Running   []string `json:"running,omitempty"` // other versions that a process still uses
	Removed   []string `json:"removed,omitempty"`

	Bytes            int64 `json:"bytes"`
	TransferredBytes int64 `json:"transferred_bytes"` // of the files that no earlier version had
}

// Deploy installs the server package of an authenticated release in dir, and makes it the current one.
func Deploy(ctx context.Context, r *release.Release, dir string, options Options) (*Result, error) {
	if err := checkHost(); err != nil {
		return nil, err
	}
	wanted, err := openSource(ctx, r, options.Package)
	if err != nil {
		return nil, err
	}
	wanted.Unsigned = options.Unsigned
	if err := checkApart(r, dir); err != nil {
		return nil, err
	}
	s, err := createSite(dir, options.Reporter)
	if err != nil {
		return nil, err
	}
	defer s.lock.Unlock()
	if err := s.checkSuccessor(wanted.Subject, options.AllowOlder); err != nil {
		return nil, fault.In(dir, err)
	}
	if err := errors.Join(s.sweep(), s.prepare()); err != nil {
		return nil, err
	}
	result := &Result{Subject: wanted.Subject}
	v, err := s.findWhole(ctx, wanted.Subject)
	result.Unchanged = v != nil && v.name == s.current
	if err == nil && v == nil {
		v, err = s.install(ctx, wanted, options, result)
	} else if err == nil {
		// The policy may be stricter than it was then.
		_, _, err = s.judge(ctx, s.path(releasesDir, v.name), wanted, options)
	}
	if err != nil {
		return nil, err
	}
	if v.name != s.current {
		result.Previous = s.current
	}
	if !result.Unchanged {
		if err := cmp.Or(s.writeHistory(slices.Concat([]string{v.name}, s.history)), ctx.Err()); err != nil {
			return nil, err
		}
		if err := s.switchTo(v, s.history); err != nil {
			return nil, err
		}
	}
	s.prune(ctx, options.Keep, result)
	if err := safefile.RemoveAll(s.path(incomingDir)); err != nil {
		s.report.Warnf("cannot clean up: %v", err)
	}
	return s.finish(v, result), nil
}

// Rollback makes the version that was in use before the current one current again. It removes nothing.
func Rollback(ctx context.Context, dir string, reporter progress.Reporter) (*Result, error) {
	if err := checkHost(); err != nil {
		return nil, err
	}
	s, err := openSite(dir, reporter)
	if err != nil {
		return nil, err
	}
	defer s.lock.Unlock()
	const otherWay = "deploy the release that you want, with --allow-older"
	earlier := slices.DeleteFunc(slices.Clone(s.history), func(name string) bool { return name == s.current })
	if len(earlier) == 0 {
		return nil, fault.Inputf("%s: has no earlier version to go back to", dir).Hintf(otherWay)
	}
	v := s.find(earlier[0])
	if err := s.check(ctx, v); err != nil {
		return nil, errors.Join(err, fault.Inputf("%s: version %s is not as it was deployed, so nothing has changed", dir, v.Version).Hintf(otherWay))
	}
	result := &Result{Subject: v.Subject, Previous: s.current}
	if err := s.switchTo(v, earlier); err != nil {
		return nil, err
	}
	return s.finish(v, result), nil
}

func (s *site) finish(current *version, result *Result) *Result {
	result.Current, result.Bytes = current.name, current.size()
	for _, v := range s.versions {
		if v != current && s.isInUse(v) {
			result.Running = append(result.Running, v.name)
		}
	}
	return result
}

// checkApart keeps a deployment out of its release, and out of the versions and the state of another one.
func checkApart(r *release.Release, dir string) error {
	existing := filepath.Clean(dir)
	for !exists(existing) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
	}
	to, err := content.RealPath(existing)
	if err != nil {
		return err
	}
	if from, err := content.RealPath(r.Dir); r.Dir != "" && err == nil && content.Inside(to, from) {
		return fault.Usagef("%s: lies in %s, which deploy only reads", dir, r.Name).Hintf("deploy into a directory of its own")
	}
	for ; to != filepath.Dir(to); to = filepath.Dir(to) {
		outer := filepath.Dir(to)
		if slices.Contains([]string{releasesDir, stateDir, recordsDir}, filepath.Base(to)) && exists(filepath.Join(outer, historyFile)) {
			return fault.Usagef("%s: is part of the deployment in %s", dir, outer).Hintf("name that directory itself")
		}
	}
	return nil
}

// checkSuccessor keeps one game's state from another's server, and a replayed release from a host.
func (s *site) checkSuccessor(next Subject, allowOlder bool) error {
	var current Subject
	switch {
	case s.deleted != nil:
		current = s.deleted.Subject
	case len(s.history) > 0:
		current = s.find(s.history[0]).Subject
	default:
		return nil
	}
	// A package by itself names no profile, so the state is still that of the release before it.
	for _, name := range s.history {
		if earlier := s.find(name); current.Profile == "" {
			current.DevName, current.Profile = earlier.DevName, earlier.Profile
		}
	}
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	switch order, known := versions.Compare(current.Version, next.Version); {
	case differ(current.DevName, next.DevName), differ(current.Game, next.Game) && (current.DevName == "" || next.DevName == ""):
		return fault.Inputf("holds the state of %s, and this is a server of %s", current.Game, next.Game).Hintf("deploy into another directory")
	case differ(current.Profile, next.Profile):
		return fault.Inputf("holds the state of profile %s, and this release is of profile %s", current.Profile, next.Profile).
			Hintf("deploy into another directory")
	case allowOlder, current.Version == next.Version:
	case !known:
		return fault.Inputf("runs version %q, which may be newer than %q: their names give no order", current.Version, next.Version).
			Hintf("pass --allow-older to deploy it")
	case order > 0:
		return fault.Inputf("runs version %s, which is newer than %s", current.Version, next.Version).
			Hintf("pass --allow-older, or go back one version with --rollback")
	}
	return nil
}

// findWhole returns the version that is this package already, or nil. A damaged one is not mended, since a server may be using it.
func (s *site) findWhole(ctx context.Context, wanted Subject) (*version, error) {
	for _, v := range s.versions {
		if v.Identity != wanted.Identity || v.Package != wanted.Package {
			continue
		}
		err := s.check(ctx, v)
		if err == nil || ctx.Err() != nil {
			return v, err
		}
		s.report.Warnf("%v; so that copy of the version is not used", fault.Split(err)[0])
	}
	return nil, nil
}

func (s *site) install(ctx context.Context, wanted source, options Options, result *Result) (_ *version, err error) {
	defer func() {
		// After a broken download the files are worth keeping; a full disk needs their room back.
		if err != nil && (fault.KindOf(err) == fault.Input || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) {
			_ = safefile.RemoveAll(s.path(incomingDir))
		}
	}()
	if result.TransferredBytes, err = s.stage(ctx, wanted.Files); err != nil {
		return nil, err
	}
	script, directories, err := s.judge(ctx, s.path(incomingDir), wanted, options)
	if err != nil {
		return nil, err
	}
	v := &version{name: s.newName(wanted.Subject), Schema: recordSchema, Subject: wanted.Subject, Directories: directories, Script: sha256.Sum256(script)}
	if len(s.versions) > 0 {
		v.Sequence = s.versions[0].Sequence + 1
	}
	for _, file := range wanted.Files {
		v.Files = append(v.Files, manifests.File{Path: file.Path, Mode: manifests.ModeOf(file.Executable), Size: file.Size, SHA256: file.SHA256})
	}
	if err := s.writeRecord(v, script); err != nil {
		return nil, err
	}
	s.versions = slices.Insert(s.versions, 0, v)
	return v, safefile.Rename(s.path(incomingDir), s.path(releasesDir, v.name))
}

// judge verifies the copy of a package in dir, and works out how it starts and which directories it reads.
func (s *site) judge(ctx context.Context, dir string, wanted source, options Options) (script []byte, directories []string, err error) {
	files := make([]content.File, len(wanted.Files))
	for i, file := range wanted.Files {
		if files[i], err = content.Stat(file.Path, filepath.Join(dir, file.Path)); err != nil {
			return nil, nil, err
		}
		files[i].Where, files[i].SHA256, files[i].Executable = file.Where, file.SHA256, file.Executable
	}
	copied := release.NewTree(wanted.Name, wanted.Where(""), files, nil)
	copied.Manifest = wanted.Manifest
	decoded := map[content.Digest]bool{}
	for _, v := range s.versions {
		for _, file := range v.Files {
			if postfix.IsPack(file.Path) {
				decoded[file.SHA256] = true
			}
		}
	}
	if err := options.Verify(ctx, copied, decoded); err != nil {
		return nil, nil, err
	}
	p, err := contents.Open(copied)
	if err != nil {
		return nil, nil, err
	}
	program, err := headlessProgram(p)
	if err != nil {
		return nil, nil, err
	}
	return startScript(p, program), []string{p.Directories.Server, p.Directories.Served, p.Directories.PlatformBinaries}, nil
}
