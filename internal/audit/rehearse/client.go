package rehearse

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// rehearsal is every case of one old client.
type rehearsal struct {
	player
	origin    *origin
	alsoFor   []string  // the other packages that have these very files
	later     []*origin // the old releases to walk through, if this is the client's first
	fleet     *fleet
	findings  finding.List
	successor *player // the same variant in the new release, or nil
	server    *server
	// serverLabel tells the server from others that offer something else; "" if there are none.
	serverLabel string
	options     Options
	dir         string
	releases    []*manifests.Release // the new one and the old

	client install.Client
	// shipped is what players of the old release have, and lies in pristineDir.
	shipped release.Tree
	// oldRuntime and newRuntime are nil where there is none.
	oldRuntime, newRuntime *content.File
	proven                 map[provenPack]bool
}

func (r *rehearsal) run(ctx context.Context) (Client, error) {
	r.client = install.ClientOf(r.Player, filepath.Join(r.dir, "client"))
	// With the marker of an installed client, a portable copy would write to this user's own directory.
	r.shipped = r.Package.Resources.Filter(func(file content.File) bool { return !strings.EqualFold(file.Path, postfix.InstalledMarker) })
	r.proven = map[provenPack]bool{}
	r.findRuntimes()
	report := Client{Package: r.name, Program: r.Host.File.Path, Target: r.client.Target, From: r.origin.label, AlsoFor: r.alsoFor, Server: r.serverLabel}
	task := r.options.Reporter.Start("rehearsing "+report.Package+"/"+report.Program, 0)
	defer task.Done()

	if err := r.layOutPristine(ctx); err != nil {
		return report, err
	}
	assumptions := r.assumptions(&report)
	if !r.Host.IsDesktop() && slices.Contains(assumptions, true) {
		report.note("no server can replace a client on %s: when the compatibility string changes, players must get the new one themselves",
			r.client.Platform())
	}
	for _, outdated := range assumptions {
		cases, err := r.matrix(ctx, outdated, task.Add)
		if err != nil {
			return report, err
		}
		report.Cases = append(report.Cases, cases...)
	}
	if len(r.later) == 0 {
		return report, nil
	}
	for _, installed := range []bool{false, true} {
		walked, err := r.walk(ctx, &report, installed)
		if err != nil {
			return report, err
		}
		report.Cases = append(report.Cases, walked)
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
	old, next := r.compatibility(), r.server.known
	if old != "" && next != "" {
		return []bool{old != next}
	}
	report.note("a compatibility string is unknown, so both cases are rehearsed")
	return []bool{false, true}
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
