package launcher

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/update/delta"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/signing"
)

const deltasDir = ".fopack-deltas"

type fetchedDelta struct {
	hop
	path     string
	embedded *content.File // if the hop needs it
	bytes    int64
}

func removeDeltas(in *install.Install) error { return safefile.RemoveAll(in.NativePath(deltasDir)) }

// prepareRoute picks the cheapest route, and fetches all that must be there before its deltas are applied.
func (l *launcher) prepareRoute(ctx context.Context, in *install.Install) ([]fetchedDelta, error) {
	held, err := l.survey(ctx, in)
	if err != nil || len(l.goal.Manifest.IDs) == 0 {
		return nil, err
	}
	program, _ := l.wanted.Program(in.Host.BuildName)
	p := position{
		packs: held, wanted: l.wanted.Packs, hashOf: l.contentHash, onDisk: func(name string) string { return heldHash(in, name) },
		runtime: program.Runtime().Path, nativeBytes: content.TotalSize(l.staleNatives(in)),
	}
	stale := slices.DeleteFunc(slices.Clone(l.wanted.Packs), func(pack content.File) bool { return l.mayBeCurrent(pack, held) })
	whole := content.TotalSize(stale) + p.nativeBytes
	if whole == 0 {
		return nil, nil
	}
	if in.Program != in.Host {
		runtime := *in.Program
		if runtime.File, err = content.Stat(p.runtime, in.RuntimePath); err == nil {
			if code, err := runtime.Code(); err == nil {
				p.code, p.embedded, p.runtimeVersion = code.String(), runtime.Embedded, runtime.Config.Get(fomain.GameVersionKey)
			}
		}
	}
	best, cost := l.cheapest(ctx, p, route{first: stale})
	l.reporter.Debugf("the stale files have %d bytes, and the cheapest route, of %d deltas, has %d", whole, len(best.hops), cost)
	deltas, err := l.fetchDeltas(ctx, in, best.hops)
	if err != nil {
		return nil, l.giveUpDeltas(ctx, err)
	}
	if !slices.ContainsFunc(best.hops, func(h hop) bool { return !h.runtimesOnly }) {
		return deltas, nil // no delta waits for the packs, so they can arrive with whatever else is stale
	}
	return deltas, l.replaceWhole(ctx, in, best.first, nil)
}

// giveUpDeltas leaves to whole files what a delta that is missing, wrong or unfit cannot do. A failing link or disk ends the run.
func (l *launcher) giveUpDeltas(ctx context.Context, cause error) error {
	if ctx.Err() != nil || !isLasting(cause) {
		return cause
	}
	l.reporter.Warnf("taking whole files in place of a delta: %v", fault.Split(cause)[0])
	return nil
}

func (l *launcher) fetchDeltas(ctx context.Context, in *install.Install, hops []hop) (deltas []fetchedDelta, err error) {
	if len(hops) == 0 {
		return nil, nil
	}
	var total int64
	for _, h := range hops {
		if total += h.Size; h.needsEmbedded {
			total += h.Embedded.Size
		}
	}
	dir := in.NativePath(deltasDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	task := l.reporter.Start("downloading deltas", total)
	defer task.Done()
	for _, h := range hops {
		d := fetchedDelta{hop: h, path: filepath.Join(dir, h.SHA256.String()+".fodelta")}
		if d.bytes, err = l.fetchDelta(ctx, h, d.path, task); err == nil && h.needsEmbedded {
			err = l.fetchEmbedded(ctx, &d, task)
		}
		if err != nil {
			return nil, err
		}
		deltas = append(deltas, d)
	}
	return deltas, nil
}

// fetchDelta accepts only a delta that leads to a signed release on the way. Apply then checks the header's signature.
func (l *launcher) fetchDelta(ctx context.Context, h hop, path string, task progress.Task) (fetched int64, err error) {
	end, goal := l.goal, l.goal.Manifest
	if h.directory != l.index.Directory {
		if end, err = l.signedRecords(ctx, h.directory); err != nil {
			return 0, err
		}
		toGoal, known := l.compareGoal(ctx, end.Manifest.Version)
		toClient, _ := versions.Compare(end.Manifest.Version, l.result.From)
		// Apply takes no runtime back.
		if end.Manifest.Profile != goal.Profile || !l.AllowOlder && (!known || toGoal < 0 || toClient < 0 && !h.runtimesOnly) {
			return 0, fault.Inputf("%s: leads to version %s of profile %s, which is not on the way", h.Name, end.Manifest.Version, end.Manifest.Profile)
		}
	}
	file, err := safefile.OpenToResume(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if fetched, err = l.root.Sub(h.directory).Resume(ctx, h.File, h.partSize, file, task.Add); err != nil {
		return 0, err
	}
	header, err := delta.ReadHeader(file, h.Size)
	if err == nil && header.Release != end.Identity {
		err = fault.Inputf("was not made for the release that the site has as version %s", end.Manifest.Version)
	}
	return fetched, fault.In(h.Name, err)
}

// fetchEmbedded trusts the site's digest for the download alone. The delta has signed that of the bytes which it builds on.
func (l *launcher) fetchEmbedded(ctx context.Context, d *fetchedDelta, task progress.Task) error {
	path := d.path + ".zip"
	out, err := safefile.OpenToResume(path)
	if err != nil {
		return err
	}
	fetched, err := l.root.Resume(ctx, d.Embedded.File(d.partSize), d.partSize, out, task.Add)
	if err = errors.Join(err, out.Close()); err != nil {
		return err
	}
	file, err := content.Stat(path, path)
	d.embedded, d.bytes = &file, d.bytes+fetched
	return err
}

func (l *launcher) applyDeltas(ctx context.Context, deltas []fetchedDelta) error {
	for i, d := range deltas {
		if err := l.applyDelta(ctx, d); err != nil {
			for _, unused := range deltas[i:] {
				l.result.Fetched += unused.bytes
			}
			return l.giveUpDeltas(ctx, err)
		}
		l.record(Step{d.Name, "delta", d.bytes})
	}
	return nil
}

func (l *launcher) applyDelta(ctx context.Context, d fetchedDelta) error {
	options := delta.ApplyOptions{
		Root: l.Install.Root, Jobs: l.Jobs, Reporter: l.reporter, Disk: l.Install.Disk,
		KeepOtherRuntime: true, RuntimesOnly: d.runtimesOnly, Embedded: d.embedded,
	}
	var applied *delta.Applied
	var err error = fault.Inputf("no key is trusted for deltas")
	for _, options.Key = range l.Keys { // there are several while a key is being rotated
		if applied, err = delta.Apply(ctx, d.path, l.exePath, options); !errors.Is(err, signing.ErrBadSignature) {
			break
		}
	}
	if err != nil {
		return err
	}
	for _, file := range applied.Written {
		l.made[file.Name] = file.Result
	}
	return nil
}
