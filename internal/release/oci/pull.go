package oci

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/pieces"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// PullOptions say what is fetched, and what it may replace.
type PullOptions struct {
	Judge      Judge
	Selection  manifests.Selection
	AllowOlder bool
	// Force replaces files that were changed, and removes those that the old release does not list.
	Force bool
}

// Pull makes dir a copy of the release at ref, whole or not at all. Every path,
// mode and byte is the one that the authenticated release.json lists.
func (r Registry) Pull(ctx context.Context, ref Reference, dir string, options PullOptions) (*Result, error) {
	store, published, err := r.openRelease(ctx, ref, transport.PullScope)
	if err != nil {
		return nil, err
	}
	defer func() { _ = published.Close() }()
	p, err := store.plan(ctx, published, options.Judge, options.Selection)
	if err != nil {
		return nil, err
	}
	if err := safefile.CheckNames(pathsOf(p.layers), safefile.Host); err != nil {
		return nil, fault.In(ref.String(), err)
	}
	old := &installed{name: dir}
	staging, err := safefile.Stage(dir, safefile.StageOptions{
		Resume: true, Installed: true, Force: options.Force, Changed: release.ChangeFinder(ctx, nil),
		Recorded: func(resolved string) ([]string, error) {
			return old.read(ctx, resolved, labelOf(published, false), options.AllowOlder)
		},
	})
	if err != nil {
		return nil, err
	}
	result := newResult(ref, store.manifest, published, p.subset)
	err = (&puller{store: store, client: store.client, plan: p, staging: staging}).run(ctx, old, result)
	if closeErr := staging.Close(); closeErr != nil {
		r.Reporter.Warnf("cannot clean up beside %s: %v", dir, closeErr)
	}
	return result, err
}

type puller struct {
	store   *store
	client  *client
	plan    *plan
	staging *safefile.Staging

	atHand     map[blob]content.File // bytes that need no download
	stock      pieces.Stock          // for a release of pieces
	task       progress.Task
	downloaded atomic.Int64
}

func (p *puller) run(ctx context.Context, old *installed, result *Result) (err error) {
	if p.atHand, result.Unchanged, err = old.reusable(ctx, p.plan.layers); err != nil {
		return err
	}
	if result.Unchanged {
		return p.staging.Prune(func(string) bool { return false })
	}
	for digest, data := range p.plan.derived {
		p.atHand[blob{digest, int64(len(data))}] = content.Bytes("", data)
	}
	groups := groupByBlob(p.plan.layers)
	var lacking []layer
	for _, group := range groups {
		if _, ok := p.atHand[group[0].blob]; !ok {
			lacking = append(lacking, group[0])
		}
	}
	if p.store.index != nil {
		err = p.stagePieces(ctx, old, groups, lacking)
		p.downloaded.Add(p.store.fetched())
	} else {
		err = p.stageWholeFiles(ctx, old, groups, lacking)
	}
	if result.TransferredBytes = p.downloaded.Load(); err != nil {
		return err
	}
	return p.staging.Commit()
}

func (p *puller) stageWholeFiles(ctx context.Context, old *installed, groups [][]layer, lacking []layer) error {
	var missing int64
	downloads := map[string]bool{}
	for _, l := range lacking {
		downloads[l.path] = true
		missing += l.size
	}
	// Of what a run stages, only downloads are worth their room to the next one.
	keepDownloads := func() error { return p.staging.Prune(func(name string) bool { return downloads[name] }) }
	if err := cmp.Or(keepDownloads(), p.checkRoom(0)); err != nil {
		return fault.In(old.name, err)
	}
	p.task = p.client.reporter.Start("downloading", missing)
	defer p.task.Done()
	fetch := func(ctx context.Context, f *os.File, b blob) error { return p.fetch(ctx, f, b, p.task) }
	if err := p.placeAll(ctx, groups, fetch); err != nil {
		return errors.Join(err, keepDownloads())
	}
	return nil
}

// checkRoom counts copies as well as downloads, so that a pull does not fill the disk of a running server.
func (p *puller) checkRoom(needed int64) error {
	for _, l := range p.plan.layers {
		needed += l.size
		if begun, err := os.Stat(filepath.Join(p.staging.Dir, l.path)); err == nil {
			needed -= begun.Size()
		}
	}
	if free, err := safefile.FreeSpace(p.staging.Dir); err == nil && free < needed {
		return fault.Unavailablef("the release needs %s of disk space, and %s is free",
			humanize.Bytes(uint64(needed)), humanize.Bytes(uint64(free))).
			Hintf("free some space; the previous release stays on disk until the new one is whole")
	}
	return nil
}

// filler completes a staged file whose bytes are not at hand. The file holds what was kept of an earlier run.
type filler func(context.Context, *os.File, blob) error

func (p *puller) placeAll(ctx context.Context, groups [][]layer, fill filler) error {
	return fault.In(p.client.ref.String(), eachAtOnce(ctx, groups, func(ctx context.Context, _ int, group []layer) error {
		return fault.In(group[0].path, p.place(ctx, group, fill))
	}))
}

// place writes all the files that have one blob's bytes.
func (p *puller) place(ctx context.Context, group []layer, fill filler) (err error) {
	source, ok := p.atHand[group[0].blob]
	if !ok {
		if source, err = p.stage(ctx, group[0], fill); err != nil {
			return err
		}
		group = group[1:]
	}
	for _, l := range group {
		source.Path, source.Executable = l.path, l.executable
		if err := p.staging.Add(ctx, source); err != nil {
			return err
		}
	}
	return nil
}

func (p *puller) stage(ctx context.Context, l layer, fill filler) (content.File, error) {
	w, err := p.staging.Continue(l.path, content.File{Executable: l.executable}.Mode())
	if err != nil {
		return content.File{}, err
	}
	if err := errors.Join(fill(ctx, w.File, l.blob), w.Close()); err != nil {
		return content.File{}, err
	}
	return content.Stat(l.path, w.Name())
}

// fetch completes f from the registry. It leaves f empty if the result is not the blob.
func (p *puller) fetch(ctx context.Context, f *os.File, b blob, task progress.Task) error {
	hash := sha256.New()
	begun, err := copyLarge(io.MultiWriter(hash, counter(task.Add)), io.LimitReader(f, b.size))
	if err != nil {
		return err
	}
	count := counter(func(n int64) { task.Add(n); p.downloaded.Add(n) })
	if err := p.client.download(ctx, b, begun, b.size, io.MultiWriter(f, hash, count)); err != nil {
		return err
	}
	found := content.Digest(hash.Sum(nil))
	if found == b.digest {
		return f.Truncate(b.size) // an earlier file of this name may have been longer
	}
	if _, err = f.Seek(0, io.SeekStart); err == nil {
		err = f.Truncate(0)
	}
	switch {
	case err != nil:
		return err
	case begun > 0: // what was there belonged to another release
		return p.fetch(ctx, f, b, progress.Silent{})
	}
	return b.wrongBytes(found)
}

type counter func(int64)

func (c counter) Write(p []byte) (int, error) {
	c(int64(len(p)))
	return len(p), nil
}
