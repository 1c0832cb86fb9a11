// Package archive writes and reads ZIP, tar and tar.gz files.
//
// The writers' output depends on the files' names, contents and modes and on the
// level alone. The readers take untrusted input: they give regular files with
// safe, distinct names, and refuse what two extractors could read differently.
package archive

import (
	"path"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
)

// Options are the settings of the writers.
type Options struct {
	Level    int         // zlib's scale, 0 to 9
	Jobs     int         // 0 for every core
	TopDir   string      // if set, the directory that holds all members
	Progress func(int64) // if set, told of the bytes taken from the files
	// Cacheable, if set, picks the files whose compressed chunks may go to the store of deflate.Remembering.
	Cacheable func(*content.File) bool
}

func (o Options) isPrivate(file *content.File) bool { return o.Cacheable == nil || !o.Cacheable(file) }

func (o Options) memberName(file *content.File) string { return path.Join(o.TopDir, file.Path) }

func (o Options) advance(n int) {
	if o.Progress != nil {
		o.Progress(int64(n))
	}
}

// arrange sorts a copy of files by name, and refuses what the readers would.
func arrange(files []content.File, options Options) ([]content.File, error) {
	if err := deflate.CheckLevel(options.Level); err != nil {
		return nil, err
	}
	files = slices.Clone(files)
	content.Sort(files)
	names := newNameCheck()
	for i := range files {
		if err := safefile.CheckName(files[i].Path, safefile.Linux); err != nil {
			return nil, err
		}
		if err := names.add(options.memberName(&files[i]), false); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// The limits keep the listing of any archive well under a gigabyte of memory.
const (
	maxMembers   = 500_000
	maxNameBytes = 64 << 20
)

// nameCheck checks the names of an archive and bounds their number.
type nameCheck struct {
	files            *safefile.NameSet
	count, nameBytes int
}

func newNameCheck() *nameCheck { return &nameCheck{files: safefile.NewNameSet(safefile.Linux)} }

func (c *nameCheck) add(name string, isDir bool) error {
	c.count++
	c.nameBytes += len(name)
	switch {
	case c.count > maxMembers:
		return fault.Inputf("the archive has more than %d members", maxMembers)
	case c.nameBytes > maxNameBytes:
		return fault.Inputf("the names in the archive take more than %d MiB", maxNameBytes>>20)
	case isDir:
		return safefile.CheckName(name, safefile.Linux)
	}
	return c.files.Add(name)
}

// CheckNames reports what the writers would refuse in the names of files, without reading any.
func CheckNames(files []content.File, options Options) error {
	_, err := arrange(files, options)
	return err
}
