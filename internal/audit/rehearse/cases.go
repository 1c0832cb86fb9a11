package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/audit/diff"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/updater"
)

// scenario is what befalls a client in one row of the matrix.
type scenario struct {
	name string
	// cutPercent, unless zero, is how much of the undisturbed update's traffic passes before the connection drops.
	cutPercent int64
	prepare    func(t *trial, ctx context.Context) error
}

func (r *rehearsal) scenarios() []scenario {
	all := []scenario{{name: "uninterrupted"}}
	for _, percent := range []int64{10, 50, 90} {
		all = append(all, scenario{name: fmt.Sprintf("connection cut at %d%%", percent), cutPercent: percent})
	}
	if r.packToDamage() != "" {
		all = append(all, scenario{name: "damaged pack", prepare: (*trial).damagePack})
	}
	if r.oldRuntime != nil {
		all = append(all, scenario{name: "leftover staged file", prepare: (*trial).leaveStaged})
	}
	return all
}

// matrix returns the cases row by row, the portable one first.
func (r *rehearsal) matrix(ctx context.Context, outdated bool, progress func(int64)) (cases []Case, err error) {
	for _, scenario := range r.scenarios() {
		for column, installed := range []bool{false, true} {
			t := &trial{rehearsal: r, Case: Case{Scenario: scenario.name, Installed: installed, Outdated: outdated}}
			if scenario.cutPercent > 0 {
				t.cutAfter = max(1, cases[column].received*scenario.cutPercent/100)
			}
			if err := t.runCase(ctx, scenario); err != nil {
				return nil, err
			}
			progress(t.Fetched)
			cases = append(cases, t.Case)
		}
	}
	return cases, nil
}

// trial is one case in progress.
type trial struct {
	*rehearsal
	Case
	cutAfter   int64
	endpoint   updater.Endpoint
	hasRuntime bool // the client would load the new runtime
}

// runCase records what is wrong with the release in the Case, and returns what is wrong with this machine.
func (t *trial) runCase(ctx context.Context, scenario scenario) error {
	if err := t.freshCopy(); err != nil {
		return err
	}
	if scenario.prepare != nil {
		if err := scenario.prepare(t, ctx); err != nil {
			return err
		}
	}
	return t.visit(ctx, t.play)
}

// visit lets the client, as it lies, meet the server.
func (t *trial) visit(ctx context.Context, play func(context.Context) error) error {
	before, err := snapshot(t.client.Dir)
	if err != nil {
		return err
	}
	var stop func()
	if t.endpoint, stop, err = t.server.listen(ctx, t.cutAfter); err != nil {
		return err
	}
	defer stop()

	err = play(ctx)
	if after, _ := snapshot(t.client.Dir); err == nil && t.Installed && !slices.Equal(before, after) {
		err = errors.New("the update wrote to the install directory")
	}
	if err != nil && fault.KindOf(err) == fault.Input {
		t.Problem, err = err.Error(), nil
	}
	return cmp.Or(ctx.Err(), err)
}

// catchUp launches the client until it is ready, or can get no further.
func (t *trial) catchUp(ctx context.Context) error {
	for ready := false; !ready; {
		outcome, err := t.launch(ctx)
		again := slices.Contains(t.Results, outcome.Result)
		t.Results = append(t.Results, outcome.Result)
		t.Fetched, t.received = t.Fetched+outcome.Fetched, t.received+outcome.Received
		switch {
		case outcome.Result == updater.PlatformUnsupported:
			return nil
		case outcome.Result == updater.ServerMissingNativeUpdate && t.findings.Has(diff.NoRuntimeID(t.Player)):
			t.Finding = diff.NoRuntimeID(t.Player)
			return nil
		case outcome.Result == updater.ConnectionFailed && t.cutAfter > 0 && !again:
			if err := t.checkReadable(ctx); err != nil {
				return fmt.Errorf("after the cut, %w", err)
			}
		case err != nil:
			return fmt.Errorf("%s: %w", outcome.Result, err)
		case outcome.Result == updater.BinariesStaged && (again || t.hasRuntime):
			return errors.New("the server calls its own runtime outdated, so players would restart for ever")
		case outcome.Result == updater.BinariesStaged:
			t.hasRuntime = true
		default:
			ready = true
		}
	}
	return nil
}

// play brings the client up to date, launches it once more, and checks its files.
func (t *trial) play(ctx context.Context) error {
	if err := t.catchUp(ctx); err != nil || t.Finding != "" || slices.Contains(t.Results, updater.PlatformUnsupported) {
		return err
	}
	last, err := t.launch(ctx)
	if err != nil {
		return fmt.Errorf("one more launch: %s: %w", last.Result, err)
	}
	if last.Result != updater.ResourcesReady || last.Fetched > 0 {
		return fmt.Errorf("one more launch fetched %d bytes and ended in %s", last.Fetched, last.Result)
	}
	return t.checkContent(ctx)
}

func (t *trial) launch(ctx context.Context) (updater.Outcome, error) {
	return updater.Update(ctx, t.client, updater.Options{
		Server:        t.endpoint,
		Compatibility: t.toSend(),
		Install:       t.installOptions(),
		TrustIntact:   len(t.proven) > 0, // the first case has decoded these very files
	})
}

// toSend returns the compatibility string for the client to send, or "" where its own config is to decide.
func (t *trial) toSend() string {
	served := t.server.offer.Compatibility
	switch {
	case t.hasRuntime && t.server.offer.SelfDescribed:
		return ""
	case t.hasRuntime:
		return served
	case t.Package.Compatibility != "" && t.server.known != "":
		return ""
	case t.Outdated:
		return "not " + served
	}
	return served
}

func (t *trial) installOptions() install.Options {
	options := install.Options{CacheDir: filepath.Join(t.dir, "cache"), Disk: install.Scratch{}, Releases: t.releases}
	if t.Installed {
		options.Root = t.rootDir()
	}
	return options
}
