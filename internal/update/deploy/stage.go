package deploy

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// stage fills the incoming directory with a package, and returns how many bytes it had to read from the source.
func (s *site) stage(ctx context.Context, files []content.File) (int64, error) {
	missing, err := s.resume(ctx, files)
	if err != nil {
		return 0, err
	}
	for _, file := range missing {
		if err := makeDirs(filepath.Dir(s.path(incomingDir, file.Path))); err != nil {
			return 0, err
		}
	}
	if missing, err = s.linkPacks(ctx, missing); err != nil {
		return 0, err
	}
	if err := s.checkRoom(content.TotalSize(missing)); err != nil {
		return 0, err
	}
	var groups [][]content.File
	groupOf := map[content.Digest]int{}
	for _, file := range missing {
		if _, seen := groupOf[file.SHA256]; !seen {
			groupOf[file.SHA256], groups = len(groups), append(groups, nil)
		}
		groups[groupOf[file.SHA256]] = append(groups[groupOf[file.SHA256]], file)
	}
	atHand := map[content.Digest][]string{}
	for _, v := range s.versions {
		for _, file := range v.Files {
			atHand[file.SHA256] = append(atHand[file.SHA256], s.path(releasesDir, v.name, file.Path))
		}
	}
	task := s.report.Start("installing", content.TotalSize(missing))
	defer task.Done()
	var fetched atomic.Int64
	const streams = 4 // more than the cores, since most wait for a registry or the disk
	err = parallel.Each(ctx, streams, len(groups), func(i int) error {
		candidates := atHand[groups[i][0].SHA256]
		for _, file := range groups[i] {
			dest := s.path(incomingDir, file.Path)
			n, err := place(ctx, dest, file, candidates, task)
			if fetched.Add(n); err != nil {
				return err
			}
			candidates = []string{dest}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return fetched.Load(), syncTree(s.path(incomingDir))
}

// resume keeps the whole files that an interrupted run has left, and returns the others.
func (s *site) resume(ctx context.Context, files []content.File) ([]content.File, error) {
	if err := makeDirs(s.path(incomingDir)); err != nil {
		return nil, err
	}
	kept := map[string]bool{}
	var dirs []string
	err := fs.WalkDir(os.DirFS(s.path(incomingDir)), ".", func(name string, entry fs.DirEntry, err error) error {
		path := s.path(incomingDir, name)
		if err != nil || entry.IsDir() {
			dirs = append(dirs, path)
			return err
		}
		if file, wanted := content.Find(files, name); wanted && entry.Type().IsRegular() && !s.isShared(path, s.current, name) && holds(ctx, path, file.SHA256, nil) {
			kept[name] = true
			return os.Chmod(path, file.Mode())
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return os.Remove(path)
	})
	if err != nil {
		return nil, err
	}
	// An empty directory among the payloads would stop the server.
	for _, dir := range slices.Backward(dirs[1:]) {
		_ = os.Remove(dir) // fails unless it is empty
	}
	return slices.DeleteFunc(slices.Clone(files), func(file content.File) bool { return kept[file.Path] }), nil
}

// linkPacks takes unchanged packs as hard links, and returns the files that are still missing.
// None is shared with the current version, so that writing over a pack of the new one leaves the way back whole.
// Two copies of a pack thus take turns. A program is never linked, since its inode tells whether its version runs.
func (s *site) linkPacks(ctx context.Context, files []content.File) ([]content.File, error) {
	task := s.report.Start("checking unchanged packs", 0)
	defer task.Done()
	linked := make([]bool, len(files))
	err := parallel.Each(ctx, 0, len(files), func(i int) error {
		file, dest := files[i], s.path(incomingDir, files[i].Path)
		if !postfix.IsPack(file.Path) || file.Executable {
			return nil
		}
		for _, v := range s.versions {
			from := s.path(releasesDir, v.name, file.Path)
			info, err := os.Lstat(from)
			if err != nil || info.Mode() != file.Mode() || !v.lists(file) || s.isShared(from, s.current, file.Path) || os.Link(from, dest) != nil {
				continue
			}
			if linked[i] = holds(ctx, dest, file.SHA256, task.Add); linked[i] {
				return nil
			}
			if err := os.Remove(dest); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	var missing []content.File
	for i, file := range files {
		if !linked[i] {
			missing = append(missing, file)
		}
	}
	return missing, err
}

// isShared reports whether a path on the disk and a file of a version are one file.
func (s *site) isShared(path, version, name string) bool {
	one, oneErr := os.Lstat(path)
	other, otherErr := os.Lstat(s.path(releasesDir, version, name))
	return version != "" && oneErr == nil && otherErr == nil && os.SameFile(one, other)
}

// checkRoom leaves some over, because the running server's database may be on the same disk.
func (s *site) checkRoom(size int64) error {
	needed := size + min(size/10, 256<<20)
	if free, err := safefile.FreeSpace(s.path(incomingDir)); err == nil && free < needed {
		return fault.Unavailablef("%s: the version needs %s of disk space, and %s is free",
			s.dir, humanize.Bytes(uint64(needed)), humanize.Bytes(uint64(free))).
			Hintf("free some space; older versions are removed only after the new one is in place")
	}
	return nil
}

// place copies a file from the first candidate on this disk that is still whole, or else from the source.
func place(ctx context.Context, dest string, file content.File, candidates []string, task progress.Task) (fetched int64, err error) {
	for _, candidate := range candidates {
		if local, err := content.Stat(file.Path, candidate); err == nil && local.Size == file.Size {
			err = write(dest, file.Mode(), func(out *os.File) error { return safefile.Copy(ctx, out, local) })
			if err == nil && holds(ctx, dest, file.SHA256, task.Add) {
				return 0, nil
			}
		}
	}
	return file.Size, write(dest, file.Mode(), func(out *os.File) error {
		reader, err := file.Open()
		if err != nil {
			return fault.In(file.Where, err)
		}
		hash := sha256.New()
		_, err = io.CopyBuffer(io.MultiWriter(out, hash), content.Watched(ctx, reader, task.Add), make([]byte, 1<<20))
		if found := content.Digest(hash.Sum(nil)); err == nil && found != file.SHA256 {
			err = fault.Inputf("has SHA-256 %s, %s lists %s", found, manifests.ReleaseFile, file.SHA256)
		}
		return fault.In(file.Where, errors.Join(err, reader.Close()))
	})
}

func write(path string, mode fs.FileMode, fill func(*os.File) error) error {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	return errors.Join(out.Chmod(mode), fill(out), out.Close())
}

func syncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return safefile.SyncDir(path)
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}
