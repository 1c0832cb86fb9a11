// Package packfile makes, opens and unpacks resource packs on disk.
package packfile

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/safefile"
)

// Create packs every file below dir into the file dest, whole or not at all.
func Create(ctx context.Context, dir, dest string, options fores.Options, reporter progress.Reporter) (Summary, error) {
	if info, err := os.Stat(dir); err != nil {
		return Summary{}, err
	} else if !info.IsDir() {
		return Summary{}, fault.Inputf("%s: found a file, expected a directory to pack", dir)
	}
	out, err := safefile.Create(dest, 0o644)
	if err != nil {
		return Summary{}, err
	}
	defer out.Discard()
	files, err := listExcept(dir, dest, out.Name())
	if err != nil {
		return Summary{}, err
	}
	lookAlikes := make(chan []fores.LookAlike, 1)
	go func() { lookAlikes <- fores.LookAlikes(files) }()
	size := content.TotalSize(files)
	task := reporter.Start("packing "+dest, size)
	defer task.Done()
	options.Progress, options.Screen = task.Add, content.CheckNotPointer
	header, err := fores.Write(ctx, out, files, options)
	for _, pair := range <-lookAlikes {
		reporter.Warnf("%s: %s", dir, pair)
	}
	if errors.Is(err, content.ErrPointer) { // Write stops at the first, and this names them all
		return Summary{}, cmp.Or(content.CheckNoPointers(ctx, files), err)
	}
	if err != nil {
		return Summary{}, fault.In(dest, err)
	}
	return summarize(dest, header, size), out.Commit()
}

// listExcept leaves out the outputs, so that a pack written into its own
// directory does not hold its last version.
func listExcept(dir string, outputs ...string) ([]content.File, error) {
	realDir, err := content.RealPath(dir)
	if err != nil {
		return nil, err
	}
	var skipped []string
	for _, output := range outputs {
		if realOutput, err := content.RealPath(output); err == nil && content.Inside(realOutput, realDir) {
			relative, _ := filepath.Rel(realDir, realOutput)
			skipped = append(skipped, filepath.ToSlash(relative))
		}
	}
	return content.Tree{Dir: dir, Skip: func(path string) bool { return slices.Contains(skipped, path) }}.List()
}

// A Summary describes a pack in a few figures.
type Summary struct {
	Path        string     `json:"path"`
	Files       int        `json:"files"`
	Size        int64      `json:"size"`         // of the pack
	DecodedSize int64      `json:"decoded_size"` // of its files
	PackHash    fores.Hash `json:"pack_hash"`
	ContentHash fores.Hash `json:"content_hash"`
}

func summarize(path string, header fores.Header, decodedSize int64) Summary {
	return Summary{path, int(header.EntryCount), header.Size(), decodedSize, header.PackHash, header.ContentHash}
}
