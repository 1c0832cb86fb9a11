package packfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
)

// Extract writes the pack's files into dir, which must be missing or empty.
// On any failure dir stays as it was.
func (p *Pack) Extract(ctx context.Context, dir string, jobs int) error {
	if err := errors.Join(p.checkNames(), p.checkSpace(dir), checkEmpty(dir)); err != nil {
		return err
	}
	staging, err := safefile.Stage(dir, safefile.StageOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = staging.Close() }()
	root, err := os.OpenRoot(staging.Dir)
	if err != nil {
		return err
	}
	task := p.reporter.Start("extracting "+p.path, p.DecodedSize())
	defer task.Done()
	err = p.Each(ctx, fores.ReadOptions{Jobs: jobs, Progress: task.Add}, func(e fores.Entry, content io.Reader) error {
		return writeNew(root, e.Path, content)
	})
	if err := errors.Join(fault.In(p.path, err), root.Close()); err != nil {
		return err
	}
	return staging.Commit()
}

func (p *Pack) checkNames() error {
	names := make([]string, len(p.Entries))
	for i, e := range p.Entries {
		names[i] = e.Path
	}
	return fault.In(p.path, safefile.CheckNames(names, safefile.Host))
}

func (p *Pack) checkSpace(dir string) error {
	if free, err := safefile.FreeSpace(dir); err == nil && free < p.DecodedSize() {
		return fault.Unavailablef("%s: its files need %s, and %s is free at %s",
			p.path, humanize.Bytes(uint64(p.DecodedSize())), humanize.Bytes(uint64(free)), dir)
	}
	return nil
}

func checkEmpty(dir string) error {
	if found, _ := os.ReadDir(dir); len(found) > 0 {
		return fault.Inputf("%s: is not empty", dir).Hintf("name a new directory; nothing was changed")
	}
	return nil
}

// writeNew never opens an existing file, so two names that the file system takes
// for one are an error and not a lost file.
func writeNew(root *os.Root, name string, content io.Reader) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := root.OpenFile(name, flags, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		if err = root.MkdirAll(path.Dir(name), 0o755); err == nil {
			file, err = root.OpenFile(name, flags, 0o644)
		}
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
