package rehearse

import (
	"cmp"
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

// rehearsal is every case of one old client.
type rehearsal struct {
	player
	successor *player // the same variant in the new release, or nil
	server    *server
	options   Options
	dir       string
	releases  []*manifests.Release // the old one and the new

	client install.Client
	// shipped is what players of the old release have, and lies in pristineDir.
	shipped release.Tree
	// oldRuntime and newRuntime are nil where there is none.
	oldRuntime, newRuntime *content.File
	proven                 map[provenPack]bool
}

func (r *rehearsal) run(ctx context.Context) (Client, error) {
	r.client = install.ClientOf(r.Player, filepath.Join(r.dir, "client"))
	r.shipped, r.proven = r.Package.Resources, map[provenPack]bool{}
	r.findRuntimes()
	report := Client{Package: r.name, Program: r.Host.File.Path, Target: r.client.Target}
	task := r.options.Reporter.Start("rehearsing "+report.Package+"/"+report.Program, 0)
	defer task.Done()

	if err := r.layOutPristine(ctx); err != nil {
		return report, err
	}
	assumptions := r.assumptions(&report)
	if err := r.judgeRuntime(&report, assumptions); err != nil {
		return report, err
	}
	r.judgeChannel(&report)
	for _, outdated := range assumptions {
		cases, err := r.matrix(ctx, outdated, task.Add)
		if err != nil {
			return report, err
		}
		report.Cases = append(report.Cases, cases...)
	}
	return report, nil
}

// findRuntimes takes the new runtime from the new client where there is one,
// so that a server which sends another is caught.
func (r *rehearsal) findRuntimes() {
	if runtime := r.Package.RuntimeOf(r.Host); runtime != nil && r.Host.IsDesktop() {
		r.oldRuntime = &runtime.File
	}
	if served, found := r.servedNatives()[r.client.RuntimeName()]; found {
		r.newRuntime = &served
	}
	if r.successor != nil && r.Host.IsDesktop() {
		if runtime := r.successor.Package.RuntimeOf(r.successor.Host); runtime != nil {
			r.newRuntime = &runtime.File
		}
	}
}

// servedNatives returns the server's native files for this client, by local name.
func (r *rehearsal) servedNatives() map[string]content.File {
	files := map[string]content.File{}
	for _, file := range r.server.offer.Files(r.client.Target) {
		if local, mine := r.client.NativeName(file.Path); mine && !r.server.offer.IsPack(file) {
			files[local] = file
		}
	}
	return files
}

// duePacks returns the packs that the client must end with, named as it keeps them.
func (r *rehearsal) duePacks() ([]content.File, error) {
	if r.successor == nil {
		offer := r.server.offer
		return slices.DeleteFunc(offer.Files(r.client.Target), func(file content.File) bool { return !offer.IsPack(file) }), nil
	}
	packs, err := r.successor.Package.Packs()
	for i := range packs {
		packs[i].Path = strings.TrimPrefix(packs[i].Path, r.successor.Package.Directories.Client+"/")
	}
	return packs, err
}

// assumptions lists, for each matrix to run, whether the client is outdated.
func (r *rehearsal) assumptions(report *Client) []bool {
	old, next := cmp.Or(r.compatibility(), r.options.OldCompatibility), r.server.known
	if old != "" && next != "" {
		return []bool{old != next}
	}
	report.note("a compatibility string is unknown, so both cases are rehearsed")
	return []bool{false, true}
}

func (r *rehearsal) judgeRuntime(report *Client, assumptions []bool) error {
	mayStay, mayChange := slices.Contains(assumptions, false), slices.Contains(assumptions, true)
	switch {
	case !r.Host.IsDesktop() && mayChange:
		report.note("no server can replace a client on %s: when the compatibility string changes, players must get the new one themselves",
			r.client.Platform())
	case r.Host.IsDesktop() && r.newRuntime == nil && !mayChange:
		report.note("the new release has no runtime for this client: its players are stranded once the compatibility string changes")
	}
	if !mayStay || r.oldRuntime == nil || r.newRuntime == nil {
		return nil
	}
	if same, err := release.Equal(*r.oldRuntime, *r.newRuntime); same || err != nil || differInSignatureOnly(*r.oldRuntime, *r.newRuntime) {
		return err
	}
	problem := fault.Inputf("the runtime changed and the compatibility string did not: players keep the old runtime").
		Hintf("change the engine's compatibility string, or set Network.ForceCompatibilityVersion")
	if mayChange {
		problem = fault.Unavailablef("the runtime changed: unless the compatibility string did too, players keep the old runtime").
			Hintf("build with --compatibility, or pass --old-compatibility and --new-compatibility")
	}
	if r.options.RequireRuntime {
		report.fail(problem)
	} else {
		report.note("%v", problem)
	}
	return nil
}

// differInSignatureOnly is for Windows, where each build signs the same code anew.
func differInSignatureOnly(a, b content.File) bool {
	codeOf := func(file content.File) (digest content.Digest) {
		_ = file.Examine(func(r *io.SectionReader) (err error) {
			digest, err = signing.CodeDigest(r, r.Size())
			return err
		})
		return digest // zero for other formats
	}
	code := codeOf(a)
	return !code.IsZero() && code == codeOf(b)
}

// judgeChannel finds what would keep the engine's client from connecting at
// all. The cases cannot: their key is a throwaway, and ours detects compression.
func (r *rehearsal) judgeChannel(report *Client) {
	offer := r.server.offer
	if r.Package.Config.Bool(fomain.UncompressedKey) != offer.Uncompressed {
		report.fail(fault.Inputf("%s differs from the new server's, so the client cannot read its answers", fomain.UncompressedKey))
	}
	pins, _ := channelkey.ParsePins(r.Package.Config.Get(fomain.PinsKey))
	shared := slices.ContainsFunc(pins, func(pin channelkey.Public) bool { return slices.Contains(offer.Pins, pin) })
	if len(pins) > 0 && len(offer.Pins) > 0 && !shared {
		report.fail(fault.Inputf("%s shares no key with the new release, so no server can admit both", fomain.PinsKey).
			Hintf("pin the old and the new key together for one release"))
	}
}

// packToDamage returns the path of the smallest shipped pack that is still due, or "".
func (r *rehearsal) packToDamage() string {
	due, _ := r.duePacks()
	var chosen content.File
	for _, pack := range due {
		shipped, found := r.shipped.Find(path.Join(r.Package.Directories.Client, pack.Path))
		if found && (chosen.Path == "" || shipped.Size < chosen.Size) {
			chosen = shipped
		}
	}
	return chosen.Path
}
