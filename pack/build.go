// Package pack turns a game's build output into a release: plan, make each file once, lay it out, record it.
//
// A plan is a set of recipes and, for each package, a sorted list of paths with the recipe of each.
// Directories, archives, installers and a server's update payloads are all written from those lists,
// so a client and its server hold the same bytes by construction.
package pack

import (
	"cmp"
	"context"
	"errors"

	"github.com/fopack/fopack/manifests"
)

// Check finds every problem that Build would meet, and writes nothing.
func Check(ctx context.Context, request Request) (*Summary, error) {
	planner := newPlanner(ctx, request)
	defer planner.discard()
	planner.checkOnly = true
	plan, err := planner.planRelease()
	if err != nil {
		return nil, err
	}
	return plan.summary(), nil
}

// Build replaces the profile's output with a new release, or leaves it as it was.
func Build(ctx context.Context, request Request) (_ *Result, err error) {
	planner := newPlanner(ctx, request)
	defer planner.discard()
	plan, err := planner.planRelease()
	if err != nil {
		return nil, err
	}
	staging, err := plan.stage()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()

	build := startBuilding(ctx, plan, staging)
	build.work.Go(func() error {
		plan.releasePrevious()
		return nil
	})
	build.layOutRelease()
	if err := build.wait(); err != nil {
		return nil, err
	}
	release := build.manifest(build.written)
	release.Binaries, release.Signers.Authenticode = build.binaries, build.pinned
	if err := build.recordIDs(release); err != nil {
		return nil, err
	}
	return build.commit(ctx, release, request.BinariesFrom)
}

// commit records a release and swaps it into place. from, the release that it was made from, may be nil.
func (build *builder) commit(ctx context.Context, release *manifests.Release, from *Finished) (*Result, error) {
	result, err := build.record(ctx, release)
	if err == nil && from != nil {
		err = from.Close() // Windows moves no directory in which a file is open
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	build.staging.Settled = func() { build.cache.Stamp(build.Profile.Output, build.staging.Dir, release.Files) }
	return result, build.staging.Commit()
}
