package install

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// CheckPackName refuses a pack's file name that could leave the resource
// directory, or be taken for another of its files.
func CheckPackName(name string) error {
	if pack, isPack := strings.CutSuffix(name, postfix.PackExtension); !isPack || contents.CheckServedName(pack) != nil {
		return fault.Inputf("%.300q: is no name for a pack", name)
	}
	return safefile.CheckName(name, safefile.Host)
}

// WritesInto reports whether an update may change the file at path, and not only replace or delete it.
func WritesInto(path string) bool {
	return strings.HasSuffix(path, postfix.PatchExtension) || strings.HasPrefix(filepath.Base(path), postfix.TempPrefix)
}

func (in *Install) patchPath(name string) string {
	return filepath.Join(in.packDir, postfix.PatchOf(name))
}

// CommitPatch appends a commit that was planned on the pack's Pair. It keeps
// what an interrupted run had appended, and calls fetch for the payloads that
// remain, back to back.
func (in *Install) CommitPatch(ctx context.Context, name string, plan *fores.Plan, fetch func(remaining []fores.Entry) io.Reader) error {
	if _, err := in.Pair(name); err != nil {
		return err
	}
	defer in.release(name)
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
		in.release(name)
		if err := in.replace(finished, base); err != nil {
			return err
		}
		if err := in.removeIfPresent(in.patchPath(name)); err != nil {
			return err
		}
		if local := in.open(name); local.err == nil {
			in.passed.add(local.base, local.packHash)
		}
		return nil
	})
}

// RemovePackTemps deletes the temporary files of all packs but those named.
func (in *Install) RemovePackTemps(keep []string) error {
	entries, err := os.ReadDir(in.packDir)
	for _, entry := range entries {
		name, isTemp := strings.CutPrefix(entry.Name(), postfix.TempPrefix)
		if isTemp && !entry.IsDir() && strings.HasSuffix(name, postfix.PackExtension) && !slices.Contains(keep, name) {
			err = errors.Join(err, in.disk.Remove(filepath.Join(in.packDir, entry.Name())))
		}
	}
	return err
}

// RemoveIdlePatch deletes a pack's patch if it holds no commit for the base.
func (in *Install) RemoveIdlePatch(name string) error {
	if local := in.open(name); local.err != nil || local.patch == nil || local.commit != nil {
		return nil //nolint:nilerr // without a base nothing can be said of the patch
	}
	in.release(name)
	return in.disk.Remove(in.patchPath(name))
}
