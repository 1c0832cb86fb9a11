package site

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
	"github.com/fopack/fopack/signing"
)

// Options are the settings of Export.
type Options struct {
	Channel  string
	PartSize int64 // 0 cuts nothing
	// AllowOlder lets the channel move to a version that is not known to be newer, or to another profile or game.
	AllowOlder bool

	// DeltasFrom are earlier releases. OpenOld opens and verifies one, and may use scratch, which is empty.
	DeltasFrom []string
	OpenOld    func(name, scratch string) (*release.Release, error)
	DeltaKey   *signing.Key

	Jobs     int
	Reporter progress.Reporter
}

type exporter struct {
	Options
	release *release.Release
	dir     string
	root    Source
	out     *safefile.Additions
	index   *Index
	sums    Sums // of the version's directory
	history []string
	follows []Earlier
}

// Export adds a verified release to the site in dir, and points a channel at it. It returns the channel's file.
// A version that is there already keeps its files, and may gain deltas.
func Export(ctx context.Context, r *release.Release, dir string, options Options) (*Index, error) {
	e := &exporter{Options: options, release: r, dir: dir, root: Source{dir: dir}, sums: Sums{}}
	if err := errors.Join(CheckChannel(e.Channel), e.describe()); err != nil {
		return nil, err
	}
	var err error
	if e.out, err = safefile.AddTo(dir); err != nil {
		return nil, err
	}
	defer e.out.Close()
	channels, err := e.readChannels(ctx)
	if err == nil {
		err = e.adoptVersion(ctx, channels)
	}
	if err == nil {
		e.history, err = StoredHistory(dir)
	}
	if err != nil {
		return nil, err
	}
	checkMove := func(ctx context.Context) error { return e.checkMove(ctx, channels[e.Channel]) }
	for _, step := range []func(context.Context) error{e.addDeltas, checkMove, e.addWholeFiles, e.addDownloads, e.addStatement, e.addRecords} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	channel := *e.index
	channel.Channel, channel.History, channels[e.Channel] = e.Channel, newestFirst(e.history), &channel
	if err := errors.Join(e.addPage(channels), e.out.AddBytes(channelFile(e.Channel), channel.encode()), ctx.Err()); err != nil {
		return nil, err
	}
	return &channel, e.out.Commit()
}

func (e *exporter) describe() (err error) {
	manifest := e.release.Manifest
	if e.index, err = indexOf(e.release, e.PartSize); err != nil {
		return err
	}
	if lower := strings.ToLower(e.index.Directory); lower == filesDir || lower == historyDir || lower == pageFile || path.Ext(lower) == ".json" {
		return fault.Inputf("the version %q has a name that the site needs for itself", manifest.Version)
	}
	if len(manifest.Omitted) > 0 {
		return fault.Inputf("%s: was built with only some of its packages, and a channel is for every player", e.release.Name).Hintf("build it without --package")
	}
	if len(e.index.Downloads) == 0 {
		return fault.Inputf("%s: has nothing that a player could download", e.release.Name).
			Hintf("add Zip, TarGz, Wix or Apk to the pack of a client package; an archive that also holds a server does not count")
	}
	for _, p := range manifest.Packages {
		offered := slices.ContainsFunc(e.index.Downloads, func(d Download) bool { return slices.Contains(d.Packages, p.Name) })
		if !offered && p.Target == string(postfix.Client) && p.Platform != string(postfix.Web) {
			e.Reporter.Warnf("%s has no archive or installer of its own, so the site has no download of it", p.Name)
		}
	}
	subset, err := manifest.Select(manifests.Selection{WithoutServer: true})
	if err != nil {
		return err
	}
	return manifest.CheckOnlyPackages(subset)
}
