// Package pack turns a game's build output into a release: plan, make each file once, lay it out, record it.
//
// A plan is a set of recipes and, for each package, a sorted list of paths with the recipe of each.
// Directories, archives, installers and a server's update payloads are all written from those lists,
// so a client and its server hold the same bytes by construction.
package pack

import (
	"context"
	"errors"

	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/signing"
)

// Request says what to build.
type Request struct {
	Project *project.File
	Profile *project.Profile

	BuildHash     string // empty: the bake's
	Compatibility string // empty: the config's, if it has one
	// PackLevel and BundleLevel, if set, replace the main config's compression levels.
	PackLevel, BundleLevel *int

	Unsigned bool
	NoCache  bool
	Jobs     int // 0 for every core

	KeyPassword, CodePassword signing.PasswordFunc
	Report                    progress.Reporter
}

// Check finds every problem that Build would meet, and writes nothing.
func Check(ctx context.Context, request Request) (*Summary, error) {
	planner := newPlanner(ctx, request)
	planner.checkOnly = true
	plan, err := planner.planRelease()
	if err != nil {
		return nil, err
	}
	return plan.summary(), nil
}

// Build replaces the profile's output with a new release, or leaves it as it was.
func Build(ctx context.Context, request Request) (_ *Result, err error) {
	plan, err := newPlanner(ctx, request).planRelease()
	if err != nil {
		return nil, err
	}
	staging, err := safefile.Stage(request.Profile.Output, safefile.StageOptions{Recorded: release.Recorded})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()

	shop := startMaking(ctx, plan, staging)
	shop.layOutRelease()
	if err := shop.wait(); err != nil {
		return nil, err
	}
	result, err := shop.record(ctx)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return result, staging.Commit()
}
