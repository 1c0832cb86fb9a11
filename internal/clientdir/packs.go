package clientdir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/internal/safefile"
)

const patchExtension = ".patch" + packaged.PackExtension

// localPack is a pack as it lies in the install, with its files open.
type localPack struct {
	opened      sync.Once
	base, patch *os.File // patch is nil when there is none
	pair        *fores.Pair
	err         error
	health      Health // unchecked until Health has run
}

// CheckPackName refuses a pack's file name that could leave the resource
// directory, or be taken for another of its files.
func CheckPackName(name string) error {
	lower := strings.ToLower(filepath.Base(name))
	if !strings.HasSuffix(name, packaged.PackExtension) || strings.HasSuffix(lower, patchExtension) || strings.HasPrefix(lower, tempPrefix) {
		return fault.Inputf("%.300q: is no name for a pack", name)
	}
	return safefile.CheckName(name, safefile.Host)
}

func (in *Install) patchPath(name string) string {
	return filepath.Join(in.packDir, strings.TrimSuffix(name, packaged.PackExtension)+patchExtension)
}

// Pair mounts a pack by its file name, such as "Art.fores". The pair can be
// read until that pack is written to, or the install is closed.
func (in *Install) Pair(name string) (*fores.Pair, error) {
	local := in.mount(name)
	return local.pair, local.err
}

func (in *Install) mount(name string) *localPack {
	in.mounting.Lock()
	local := in.packs[name]
	if local == nil {
		local = &localPack{}
		in.packs[name] = local
	}
	in.mounting.Unlock()
	local.opened.Do(func() { local.err = in.openPair(name, local) })
	return local
}

func (in *Install) openPair(name string, local *localPack) (err error) {
	if err := CheckPackName(name); err != nil {
		return err
	}
	basePath := filepath.Join(in.packDir, name)
	if !isFile(basePath) {
		basePath = filepath.Join(in.installedDir, name)
	}
	var size int64
	if local.base, size, err = openRegular(basePath); err != nil {
		return err
	}
	base, err := fores.Open(local.base, size)
	if err != nil {
		return fault.In(basePath, err)
	}
	if local.patch, size, err = openRegular(in.patchPath(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	local.pair, err = fores.Mount(base, local.patch, size)
	return fault.In(in.patchPath(name), err)
}

func openRegular(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fault.Inputf("%s: is not a regular file", path)
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

func (in *Install) unmount(name string) {
	in.mounting.Lock()
	defer in.mounting.Unlock()
	if local := in.packs[name]; local != nil {
		_, _ = local.base.Close(), local.patch.Close() // either may be nil
		delete(in.packs, name)
	}
}

// CommitPatch appends a commit that was planned on the pack's Pair. It keeps
// what an interrupted run had appended, and calls fetch for the payloads that
// remain, back to back.
func (in *Install) CommitPatch(ctx context.Context, name string, plan *fores.Plan, fetch func(remaining []fores.Entry) io.Reader) error {
	if _, err := in.Pair(name); err != nil {
		return err
	}
	defer in.unmount(name)
	path := in.patchPath(name)
	if err := in.disk.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := in.disk.Open(path)
	if err != nil {
		return err
	}
	err = in.appendCommit(ctx, file, path, plan, fetch)
	if err = errors.Join(err, file.Close()); err != nil {
		return fault.In(name, err)
	}
	return in.disk.SyncDir(filepath.Dir(path))
}

func (in *Install) appendCommit(ctx context.Context, file File, path string, plan *fores.Plan, fetch func([]fores.Entry) io.Reader) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	appender, err := plan.Resume(ctx, file, info.Size())
	if err != nil {
		return err
	}
	if err := in.needSpace(path, appender.Size()); err != nil {
		return err
	}
	return appender.Append(ctx, fetch(appender.Remaining))
}

// PackTemp opens the temporary file for a new base. Committing replaces the
// base and then deletes its patch. The check given to Commit must cover the
// PackHash, which is not checked again.
func (in *Install) PackTemp(name string) (*Temp, error) {
	if err := CheckPackName(name); err != nil {
		return nil, err
	}
	base := filepath.Join(in.packDir, name)
	return in.openTemp(base, func(finished string) error {
		in.unmount(name)
		if err := in.replace(finished, base); err != nil {
			return err
		}
		if err := in.removeIfPresent(in.patchPath(name)); err != nil {
			return err
		}
		if local := in.mount(name); local.err == nil {
			in.passed.add(local.base, local.pair.Base.Header.PackHash)
		}
		return nil
	})
}

// RemovePackTemps deletes the temporary files of all packs but those named.
func (in *Install) RemovePackTemps(keep []string) error {
	entries, err := os.ReadDir(in.packDir)
	for _, entry := range entries {
		name, isTemp := strings.CutPrefix(entry.Name(), tempPrefix)
		if isTemp && !entry.IsDir() && strings.HasSuffix(name, packaged.PackExtension) && !slices.Contains(keep, name) {
			err = errors.Join(err, in.disk.Remove(filepath.Join(in.packDir, entry.Name())))
		}
	}
	return err
}

// RemoveIdlePatch deletes a pack's patch if it holds no commit for the base.
func (in *Install) RemoveIdlePatch(name string) error {
	if local := in.mount(name); local.err != nil || local.patch == nil || local.pair.Commit != nil {
		return nil //nolint:nilerr // without a base nothing can be said of the patch
	}
	in.unmount(name)
	return in.disk.Remove(in.patchPath(name))
}
