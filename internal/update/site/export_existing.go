package site

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/manifests"
)

// readChannels passes over the JSON files that are someone else's, unless one has the name of this channel's.
func (e *exporter) readChannels(ctx context.Context) (map[string]*Index, error) {
	entries, err := os.ReadDir(e.dir)
	if err != nil {
		return nil, err
	}
	channels := map[string]*Index{}
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), ".json")
		if entry.Name() == manifests.ReleaseFile {
			return nil, fault.Usagef("%s: holds a release or a version, and is not the root of a site", e.dir)
		} else if !isJSON {
			continue
		}
		if channel, err := e.root.Channel(ctx, name); err == nil {
			channels[name] = channel
		} else if name == e.Channel {
			return nil, err
		}
	}
	if len(channels) > 0 {
		return channels, nil
	}
	return channels, e.checkFirst(entries)
}

// hostFiles may be in a directory before it is a site, as in a checkout for GitHub Pages.
var hostFiles = []string{".git", ".gitattributes", ".gitignore", ".nojekyll", "CNAME", "README.md", pageFile}

// checkFirst keeps a site out of a directory that has another use, such as one with keys or servers, since all of it gets uploaded.
func (e *exporter) checkFirst(entries []os.DirEntry) error {
	// A first export that was killed has left some of these.
	own := []string{filesDir, historyDir, e.index.Directory, filepath.Base(filepath.Dir(e.out.Scratch))}
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(own, name) && !slices.Contains(hostFiles, name) && !isDisposable(entry) {
			return fault.Usagef("%s: is no site yet, and holds %s, which would be uploaded with it", e.dir, name).
				Hintf("name a new directory; files of your own can join it after the first export")
		}
	}
	return nil
}

// isDisposable is false for a trash, whose files would be uploaded.
func isDisposable(entry os.DirEntry) bool {
	if entry.IsDir() {
		return content.IsDisposable(entry.Name() + "/file")
	}
	return content.IsDisposable(entry.Name())
}

// adoptVersion takes over what an earlier export of this release left, and refuses the files of any other.
func (e *exporter) adoptVersion(ctx context.Context, channels map[string]*Index) error {
	own := e.root.Sub(e.index.Directory)
	known := slices.Collect(maps.Values(channels))
	earlier, err := own.Index(ctx)
	if err == nil {
		known = append(known, earlier)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if entries, _ := os.ReadDir(own.dir); len(entries) > 0 {
		return fault.Inputf("%s: holds files that 'fopack export site' did not write", own).Hintf("move them away; nothing was changed")
	}
	for _, other := range known {
		switch {
		case !strings.EqualFold(other.Directory, e.index.Directory):
		case other.Identity != e.index.Identity:
			return fault.Inputf("%s: is taken by another release: version %s, profile %s, identity sha256:%s", own, other.Version, other.Profile, other.Identity).
				Hintf("players and caches may hold its files, so raise the version; give each profile a site of its own")
		case e.PartSize != 0 && e.PartSize != other.PartSize:
			return fault.Usagef("%s: was exported with another --split", own).Hintf("leave the flag out")
		default:
			e.index.cutAt(other.PartSize)
		}
	}
	if earlier != nil {
		e.keepDeltas(ctx, earlier.Deltas)
	}
	return nil
}

// keepDeltas lists again those of an earlier export that are intact. A new one would have a new signature, and caches hold the old.
func (e *exporter) keepDeltas(ctx context.Context, earlier []Delta) {
	own := e.root.Sub(e.index.Directory)
	// A CI job fetches only the JSON files, and the host still has the rest.
	onlyJSON := !own.Has(ctx, File{Name: manifests.ChecksumsFile}, 0)
	for _, d := range earlier {
		sums, err := own.Read(ctx, d.File, e.index.PartSize, io.Discard, nil)
		if listed := d.Sums(e.index.PartSize); onlyJSON && errors.Is(err, fs.ErrNotExist) && listed != nil {
			sums = listed
		} else if err != nil {
			e.Reporter.Warnf("%v, so it is no longer listed", err)
			continue
		}
		e.index.Deltas = append(e.index.Deltas, d)
		maps.Copy(e.sums, sums)
	}
}

// checkMove follows addDeltas, since a delta tells which of two versions came first.
func (e *exporter) checkMove(ctx context.Context, current *Index) error {
	if current == nil || e.AllowOlder {
		return nil
	}
	const hint = "pass --allow-older if that is meant; launchers follow only when they are asked to"
	next, game := e.index, e.release.Manifest.NiceName
	// Programs are named after it, and a launcher finds a client's package by its program.
	if held, err := e.root.Sub(History(current.Directory)).Records(ctx, manifests.ReleaseFile); err == nil && held.Manifest.NiceName != game {
		return fault.Inputf("channel %s has the game %s, and this release is of %s", e.Channel, held.Manifest.NiceName, game).
			Hintf("give each game a site of its own; --allow-older takes it anyway, and the channel's launchers then find no update")
	}
	switch order, known := versions.Compare(next.Version, current.Version); {
	case current.Profile != next.Profile:
		return fault.Inputf("channel %s has profile %s, and this release has %s", e.Channel, current.Profile, next.Profile).Hintf(hint)
	case !known && !slices.ContainsFunc(next.Deltas, func(d Delta) bool { return d.From == current.Version }):
		return fault.Inputf("channel %s is at %s, and nothing tells that %s is newer", e.Channel, current.Version, next.Version).
			Hintf("if it is, --deltas-from %s says so, also to launchers; with --allow-older they follow only when they are asked to", e.root.Sub(current.Directory))
	case order < 0:
		return fault.Inputf("channel %s is at %s, and %s is older", e.Channel, current.Version, next.Version).Hintf(hint)
	}
	return nil
}
