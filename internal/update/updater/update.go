// Package updater is the two ends of the engine's updater: a server that hands
// out a package's files, and a client that brings an install up to date. Audit
// proves what a running server hands out, and Predict what an update will cost.
//
// The bytes on the connection are in package wire, and a client's files in
// package install.
package updater

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/wire"
	"github.com/fopack/fopack/postfix"
)

// Options are the settings of Update.
type Options struct {
	Server Endpoint // without keys, those that the client pins
	// Compatibility replaces the string in the client's config. If neither has
	// one, a client counts as outdated when its runtime differs from the server's.
	Compatibility string
	Install       install.Options
	// TrustIntact reuses the files of an intact pack without decoding them
	// first, for a caller that knows that nothing has rotted since its check.
	TrustIntact bool
}

// Outcome is what one run of Update did, whether or not it succeeded.
type Outcome struct {
	Result    Result     `json:"result"`
	Target    string     `json:"target"`
	Root      string     `json:"root,omitempty"` // of an installed client
	Transfers []Transfer `json:"transfers"`
	// Fetched is the file data that arrived. Received and Sent count every byte on the connection.
	Fetched  int64 `json:"fetched_bytes"`
	Received int64 `json:"received_bytes"`
	Sent     int64 `json:"sent_bytes"`
}

// Update does what one launch of the client does before the game starts. The
// error is nil if the result is ResourcesReady, SettingsRestartRequired or BinariesStaged.
func Update(ctx context.Context, client install.Client, options Options) (Outcome, error) {
	u := &update{
		options:  options,
		reporter: cmp.Or[progress.Reporter](options.Install.Reporter, progress.Silent{}),
		outcome:  Outcome{Target: client.Target, Transfers: []Transfer{}},
	}
	result, err := u.run(ctx, client)
	if err != nil {
		err = cmp.Or(ctx.Err(), err) // an interrupt closes the connection, and is not its failure
		result = resultOf(err)
	}
	u.outcome.Result = result
	return u.outcome, err
}

type update struct {
	options  Options
	reporter progress.Reporter
	outcome  Outcome

	install *install.Install
	session *session
	// nativeRetried is set once a wrong native file has been thrown away. A run does that only once.
	nativeRetried bool
}

func (u *update) run(ctx context.Context, client install.Client) (result Result, err error) {
	if u.install, err = client.Open(ctx, u.options.Install); err != nil {
		return "", err
	}
	defer u.install.Close()
	u.outcome.Root = u.install.Root

	// Hashing comes first, so that no server waits for it.
	settings := u.install.Settings()
	packs := slices.Compact(slices.Sorted(slices.Values(settings.Packs)))
	check := func(i int) error { u.install.Health(ctx, packs[i]); return ctx.Err() }
	if err := parallel.Each(ctx, 0, len(packs), check); err != nil {
		return "", err
	}
	hello := wire.Handshake{
		Compatibility:   cmp.Or(u.options.Compatibility, settings.Compatibility),
		MetadataVersion: settings.MetadataVersion,
		UpdaterVersion:  wire.Version,
		Target:          client.Target,
	}
	server := u.options.Server
	if len(server.Keys) == 0 {
		if server.Keys, err = PinsOf(client.Name, settings.Config); err != nil {
			return "", connectionFailed(server.Address, err)
		}
	}
	if u.session, err = dial(ctx, server, hello); err != nil {
		return "", err
	}
	defer u.hangUp()
	if err := u.chooseBuildName(); err != nil {
		return "", err
	}
	if u.session.answer.CompatibilityOutdated && (hello.Compatibility != "" || !u.hasServersRuntime()) {
		return BinariesStaged, u.updateBinaries(ctx, hello)
	}
	return u.updateResources(ctx, settings)
}

// chooseBuildName tells the name of a renamed host by the runtimes that the server has.
func (u *update) chooseBuildName() error {
	var offered []string
	for _, entry := range u.session.entries {
		if entry.Kind == wire.Native {
			offered = append(offered, contents.Stem(entry.Name))
		}
	}
	if len(offered) == 0 {
		return nil // no name would be asked for
	}
	return fault.In(u.install.Name, u.install.Host.ChooseBuildName(offered))
}

func (u *update) hangUp() {
	u.session.close()
	u.outcome.Fetched = u.session.payload.Load()
	u.outcome.Received, u.outcome.Sent = u.session.socket.received.Load(), u.session.socket.sent.Load()
}

// hasServersRuntime stands in for the compatibility string where it is unknown:
// the very runtime that a server hands out is compatible with it.
func (u *update) hasServersRuntime() bool {
	return slices.ContainsFunc(u.session.entries, func(entry wire.Entry) bool {
		local, mine := u.install.NativeName(entry.Name)
		return mine && local == u.install.RuntimeName() && fileHasHash(u.install.RuntimePath, entry)
	})
}

func (u *update) updateBinaries(ctx context.Context, hello wire.Handshake) error {
	if !u.install.Platform().IsDesktop() {
		return refused(PlatformUnsupported, "update it through its store, or by hand",
			"%s: is outdated, and a server cannot replace a client on %s", u.install.Name, u.install.Platform())
	}
	q := planQueue(ctx, u.install.Client, u, u.session.entries, true)
	if !q.runtimeOffered {
		hint := "build the server with this client's binaries among its inputs"
		if hello.Compatibility == "" {
			hint = "if the client is not outdated, pass its --compatibility string; else " + hint
		}
		return refused(ServerMissingNativeUpdate, hint, "%s: is outdated, and the server has no %s%s for %s",
			u.install.Name, u.install.Host.BuildName, u.install.Platform().LibraryExt(), hello.Target)
	}
	if err := u.transferAll(ctx, q); err != nil {
		return err
	}
	return u.install.SelectUpdatedRuntime()
}

func (u *update) updateResources(ctx context.Context, before install.Settings) (Result, error) {
	packs := slices.DeleteFunc(slices.Clone(u.session.entries), func(entry wire.Entry) bool { return entry.Kind != wire.Pack })
	for _, entry := range packs {
		if err := install.CheckPackName(entry.Name); err != nil {
			return "", fault.In("the server's file list", err)
		}
	}
	q := planQueue(ctx, u.install.Client, u, u.session.entries, false)
	if err := ctx.Err(); err != nil {
		return "", err
	}
	var queued []string
	for _, entry := range q.entries {
		queued = append(queued, entry.Name)
	}
	if err := u.install.RemovePackTemps(queued); err != nil {
		return "", err
	}
	if err := u.transferAll(ctx, q); err != nil {
		return "", err
	}
	for _, entry := range packs {
		if !u.isCurrent(ctx, entry) {
			return "", fault.Inputf("%s: still differs from the server's after the update", entry.Name)
		}
		if err := u.install.RemoveIdlePatch(entry.Name); err != nil {
			return "", err
		}
	}
	return u.judgeSettings(before, u.install.Settings())
}

func (u *update) judgeSettings(before, after install.Settings) (Result, error) {
	if served := u.session.answer.MetadataVersion; after.MetadataVersion != served {
		return "", refused(MetadataMismatch, "try again once the server has been fixed",
			"the server runs on metadata version %.100q, and its packs give %.100q", served, after.MetadataVersion)
	}
	if before.Packed && !after.Packed {
		return "", fault.Inputf("the server's %s pack holds no config for this client's runtime", fomain.MetadataPack)
	}
	if needsRestart(u.install.Program.Config, before.Config, after.Config, u.metadata()) || !slices.Equal(before.Packs, after.Packs) {
		return SettingsRestartRequired, nil
	}
	return ResourcesReady, nil
}

func (u *update) isCurrent(ctx context.Context, entry wire.Entry) bool {
	return u.install.Holds(ctx, entry.Name, entry.Header.ContentHash)
}

func (u *update) hasNative(local string) bool {
	_, err := os.Lstat(u.install.NativePath(local))
	return !errors.Is(err, os.ErrNotExist)
}

// nativeEquals counts a staged file, which replaces the live one as soon as it can.
func (u *update) nativeEquals(local string, entry wire.Entry) bool {
	if u.hasNative(local + postfix.StagingSuffix) {
		local += postfix.StagingSuffix
	}
	return fileHasHash(u.install.NativePath(local), entry)
}

func fileHasHash(path string, entry wire.Entry) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return hasHash(io.NewSectionReader(file, 0, info.Size()), entry)
}
