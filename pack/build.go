// Package pack turns a game's build output into a release: plan, make each file once, lay it out, record it.
//
// A plan is a set of recipes and, for each package, a sorted list of paths with the recipe of each.
// Directories, archives, installers and a server's update payloads are all written from those lists,
// so a client and its server hold the same bytes by construction.
package pack

import (
	"context"
	"errors"
)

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
	staging, err := plan.stage()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()

	build := startBuilding(ctx, plan, staging)
	build.layOutRelease()
	if err := build.wait(); err != nil {
		return nil, err
	}
	result, err := build.record(ctx)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return result, staging.Commit()
}
