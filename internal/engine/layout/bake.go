package layout

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
)

const (
	// HashExtension ends the name of the file that holds a program's or a bake's build hash.
	HashExtension = ".build-hash"
	// BakeName is the stem of the bake's own such file.
	BakeName = "Resources"
)

// Source says which bake to open, and for what.
type Source struct {
	Dir    string
	Main   *fomain.Config
	Config string // the sub-config; empty for the root one
	Report progress.Reporter
}

// Bake is the baker's output directory, as one sub-config sees it.
type Bake struct {
	Source
	Layout Layout

	realDir string
	listed  map[string]listing // by pack
}

// Open works out the layout and, if there is a usage manifest, checks all of it against the disk.
// The bake is nil only if its layout cannot be told; otherwise it can be asked for more problems.
func Open(source Source) (*Bake, error) {
	source.Config = cmp.Or(source.Config, fomain.RootConfig)
	b := &Bake{Source: source, listed: map[string]listing{}}
	b.Layout, _ = Of(source.Main)
	var err error
	if b.realDir, err = content.RealPath(b.Dir); err != nil {
		return nil, err
	}
	if err := b.detect(); err != nil {
		return nil, err
	}
	if !b.Layout.UsageManifest {
		return b, nil
	}
	usage, err := b.readUsage()
	if usage == nil {
		return nil, err
	}
	return b, errors.Join(err, b.listUsed(usage))
}

// ReadMarker returns the text of a file such as X.build-hash.
func ReadMarker(path string) (string, error) {
	if _, err := content.Stat("", path); err != nil {
		return "", err
	}
	text, err := content.ReadText(path)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = fault.Inputf("%s: is empty", path)
	}
	return text, err
}

// PackDir returns a pack's directory.
func (b *Bake) PackDir(pack string) string { return filepath.Join(b.Dir, filepath.FromSlash(pack)) }

// readText reads a file of the bake that must not lead out of it.
func (b *Bake) readText(name string) (string, error) {
	path := filepath.Join(b.Dir, name)
	if _, err := content.Stat(name, path); err != nil {
		return "", err
	}
	if _, err := content.Resolve(path, b.realDir); err != nil {
		return "", err
	}
	return content.ReadText(path)
}

// examples shortens a list of names for a message.
func examples(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
