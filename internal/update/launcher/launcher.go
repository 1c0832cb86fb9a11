// Package launcher brings a client to the version of a download site's channel.
//
// The site is untrusted. Every byte that reaches the client is in a signed delta, or has a digest that a signed
// manifest lists, and that manifest decides when the client is done.
package launcher

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

// Options are the settings of Run.
type Options struct {
	Channel string
	// Profile, if set, is the one that the channel must have, whichever the client has now.
	Profile    string
	AllowOlder bool

	// Authenticate proves that a manifest is the publisher's, and any of Keys does so for deltas and statements.
	Authenticate func(*release.Release) error
	Keys         []*signing.PublicKey

	Install install.Options
	Jobs    int
}

// Result is what Run did.
type Result struct {
	Game      string         `json:"game"`
	BuildName string         `json:"build_name"`
	Target    string         `json:"target"`
	From      string         `json:"from"` // empty if the client does not tell
	Version   string         `json:"version"`
	Profile   string         `json:"profile"`
	Identity  content.Digest `json:"identity"`
	// Steps is empty if the client was up to date.
	Steps   []Step `json:"steps"`
	Fetched int64  `json:"fetched_bytes"`
}

// Step is a delta that was applied, or a file that was replaced whole.
type Step struct {
	Name   string `json:"name"`
	Method string `json:"method"` // "delta" or "whole"
	Bytes  int64  `json:"bytes"`
}

type launcher struct {
	Options
	root     site.Source
	reporter progress.Reporter

	index  *site.Index
	goal   *release.Release // authenticated
	wanted site.Client
	// statements has those that were asked for, by the identity of their release.
	statements map[content.Digest]site.Statement
	// outage is the first failure of the link while the site's history was read. The next run may find what this one lacks.
	outage error

	exePath string
	client  install.Client
	memory  memory
	// made has the digest that a delta has just checked each pack against, by file name.
	made   map[string]content.Digest
	result Result
}

// Run updates the client whose executable is at exePath. After an interruption the game still starts, and another run carries on.
func Run(ctx context.Context, root site.Source, exePath string, options Options) (*Result, error) {
	l := &launcher{
		Options: options, root: root, exePath: exePath, reporter: cmp.Or[progress.Reporter](options.Install.Reporter, progress.Silent{}),
		statements: map[content.Digest]site.Statement{}, made: map[string]content.Digest{},
	}
	if err := l.readChannel(ctx); err != nil {
		return nil, err
	}
	if err := l.findClient(); err != nil {
		return nil, err
	}
	manifest := l.goal.Manifest
	l.Install.Releases, l.Install.MendsRuntime = append(l.Install.Releases, manifest), true
	l.result = Result{
		Game: manifest.Game, BuildName: l.client.Host.BuildName, Target: l.client.Target,
		Version: manifest.Version, Profile: manifest.Profile, Identity: l.goal.Identity, Steps: []Step{},
	}
	var deltas []fetchedDelta
	err := l.with(ctx, l.client, func(in *install.Install) (err error) {
		if err := l.admit(ctx, in); err != nil {
			return cmp.Or(l.outage, err)
		}
		// Where the new runtime looks for packs decides where they go.
		if layout.DirectoriesOf(in.Program.Config).Client != l.wanted.PackDir {
			return l.replaceWhole(ctx, in, nil, l.staleNatives(in))
		}
		deltas, err = l.prepareRoute(ctx, in)
		return err
	})
	if err == nil {
		err = l.applyDeltas(ctx, deltas)
	}
	if err == nil {
		err = l.with(ctx, l.client, func(in *install.Install) error { return l.finish(ctx, in) })
	}
	if err == nil {
		err = l.updateOtherPrograms(ctx)
	}
	return &l.result, err
}

func (l *launcher) with(ctx context.Context, client install.Client, use func(*install.Install) error) error {
	in, err := client.Open(ctx, l.Install)
	if err != nil {
		return err
	}
	defer in.Close()
	return use(in)
}

func (l *launcher) readChannel(ctx context.Context) (err error) {
	if l.index, err = l.root.Channel(ctx, l.Channel); errors.Is(err, fs.ErrNotExist) {
		return fault.Inputf("%w", err).Hintf("name the root of a site that 'fopack export site' wrote, and one of its channels")
	} else if err != nil {
		return err
	}
	if l.goal, err = l.signedRecords(ctx, l.index.Directory); err != nil {
		return err
	}
	if l.goal.Identity != l.index.Identity {
		return fault.Inputf("%s: has the identity sha256:%s, and channel %s names sha256:%s", l.goal.Name, l.goal.Identity, l.Channel, l.index.Identity).
			Hintf("if the site is being uploaded, try again later")
	}
	return nil
}

func (l *launcher) signedRecords(ctx context.Context, dir string) (*release.Release, error) {
	records, err := l.root.Sub(dir).Records(ctx, manifests.ReleaseFile)
	if err != nil {
		return nil, err
	}
	return records, fault.In(records.Name, l.Authenticate(records))
}

// findClient picks the release's package for the program.
func (l *launcher) findClient() (err error) {
	clients := site.Clients(l.goal.Manifest)
	var names []string
	for _, client := range clients {
		for _, program := range client.Programs {
			names = append(names, program.BuildName)
		}
	}
	if l.client, err = install.Locate(l.exePath, names...); err != nil {
		return err
	}
	if err := l.client.Host.ChooseBuildName(names); err != nil {
		return fault.In(l.exePath, err)
	}
	at := slices.IndexFunc(clients, func(client site.Client) bool {
		_, found := client.Program(l.client.Host.BuildName)
		return found && slices.Contains(client.Targets, l.client.Target)
	})
	if at < 0 {
		return fault.Inputf("%s: is %s on %s, and version %s has no such client", l.exePath, l.client.Host.BuildName, l.client.Target, l.goal.Manifest.Version).
			Hintf("check that this is the game's own site")
	}
	l.wanted = clients[at]
	return nil
}

// finish replaces whatever is not yet as the manifest lists it.
func (l *launcher) finish(ctx context.Context, in *install.Install) error {
	held, err := l.survey(ctx, in)
	if err != nil {
		return err
	}
	stale := l.unprovenPacks(ctx, in, held)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := l.replaceWhole(ctx, in, stale, l.staleNatives(in)); err != nil {
		return err
	}
	l.memory.Version, l.memory.Packs = l.goal.Manifest.Version, map[string]knownPack{}
	for _, pack := range l.wanted.Packs {
		l.memory.Packs[pack.Path] = knownPack{heldHash(in, pack.Path), proofOf(in, pack)}
	}
	return errors.Join(l.remember(in), in.RemovePackTemps(nil), removeDeltas(in))
}

// updateOtherPrograms brings their runtimes to the programs that share the packs.
func (l *launcher) updateOtherPrograms(ctx context.Context) error {
	for _, program := range l.wanted.Programs {
		other, err := install.Locate(l.exeOf(program.BuildName))
		if err != nil || other.Name == l.client.Name || other.Host.BuildName != program.BuildName || other.Target != l.client.Target {
			continue // players remove and rename programs
		}
		if err := l.with(ctx, other, func(in *install.Install) error { return l.replaceWhole(ctx, in, nil, l.staleNatives(in)) }); err != nil {
			return err
		}
	}
	return nil
}
