package rehearse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/postfix"
)

func (r *rehearsal) pristineDir() string { return filepath.Join(r.dir, "pristine") }
func (r *rehearsal) rootDir() string     { return filepath.Join(r.dir, "root") }

// layOutPristine copies the old client, but for the packs that lie loose in its release. A symbolic
// link does for those, which are nearly all of a game, because an update never writes into a base.
func (r *rehearsal) layOutPristine(ctx context.Context) error {
	return parallel.Each(ctx, r.options.Jobs, len(r.shipped.Files), func(i int) error {
		file := r.shipped.Files[i]
		if strings.HasSuffix(file.Path, postfix.PackExtension) && !install.WritesInto(file.Path) && linkTo(file, r.pristineDir()) {
			return release.CheckListed(file)
		}
		return release.Tree{Files: []content.File{file}}.CopyTo(ctx, r.pristineDir())
	})
}

func linkTo(file content.File, dir string) bool {
	source, link := diskPath(file), filepath.Join(dir, file.Path)
	return source != "" && filepath.IsLocal(file.Path) && os.MkdirAll(filepath.Dir(link), 0o755) == nil && os.Symlink(source, link) == nil
}

// diskPath returns the absolute path of a loose file, and "" for one in an archive or a registry.
func diskPath(file content.File) string {
	reader, err := file.Open()
	if err != nil {
		return ""
	}
	defer func() { _ = reader.Close() }()
	source, _, _ := reader.Outer()
	handle, loose := source.(*os.File)
	if !loose {
		return ""
	}
	path, absErr := filepath.Abs(handle.Name())
	named, namedErr := os.Stat(path)
	opened, openedErr := handle.Stat()
	if errors.Join(absErr, namedErr, openedErr) != nil || !os.SameFile(named, opened) || named.Size() != file.Size {
		return ""
	}
	return path
}

// freshCopy puts the old client back. Hard links are enough for the files that an update only replaces.
func (t *trial) freshCopy() error {
	if err := errors.Join(safefile.RemoveAll(t.client.Dir), safefile.RemoveAll(t.rootDir())); err != nil {
		return err
	}
	for _, file := range t.shipped.Files {
		path := filepath.Join(t.client.Dir, file.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if !install.WritesInto(file.Path) && os.Link(filepath.Join(t.pristineDir(), file.Path), path) == nil {
			continue
		}
		if err := writeCopy(path, file, nil); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(t.client.Dir, 0o755); err != nil || !t.Installed {
		return err
	}
	return os.WriteFile(filepath.Join(t.client.Dir, postfix.InstalledMarker), nil, 0o644)
}

// writeCopy writes a new file at path, and lets change, if not nil, alter it.
func writeCopy(path string, from content.File, change func(*os.File) error) error {
	_ = os.Remove(path) // it may be a link to the pristine copy
	out, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	err = from.Examine(func(r *io.SectionReader) error {
		_, err := io.Copy(out, r)
		return err
	})
	if err == nil && change != nil {
		err = change(out)
	}
	return errors.Join(err, out.Close())
}

func (t *trial) damagePack(context.Context) error {
	pack, _ := t.shipped.Find(t.packToDamage())
	return writeCopy(filepath.Join(t.client.Dir, pack.Path), pack, func(file *os.File) error {
		var middle [1]byte
		if _, err := file.ReadAt(middle[:], pack.Size/2); err != nil {
			return err
		}
		_, err := file.WriteAt([]byte{^middle[0]}, pack.Size/2)
		return err
	})
}

// leaveStaged acts an update that could not replace the runtime: this one's if
// it sends a runtime, else the one that brought the old runtime.
func (t *trial) leaveStaged(ctx context.Context) error {
	staged := map[string]content.File{t.client.RuntimeName(): *t.oldRuntime}
	served := t.servedNatives()
	if _, t.hasRuntime = served[t.client.RuntimeName()]; t.hasRuntime && t.Outdated {
		staged = served
		delete(staged, t.client.HostSymbolsName())
	} else {
		t.hasRuntime = false
	}
	held, err := t.client.Open(ctx, t.installOptions())
	if err != nil {
		return err
	}
	defer held.Close()
	for name, file := range staged {
		if err := writeCopy(held.NativePath(name)+postfix.StagingSuffix, file, nil); err != nil {
			return err
		}
	}
	return held.SelectUpdatedRuntime()
}

// snapshot describes a tree closely enough to notice a write.
func snapshot(dir string) (lines []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			lines = append(lines, fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()))
		}
		return err
	})
	return lines, err
}
