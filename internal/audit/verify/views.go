package verify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

const (
	clientTarget = string(postfix.Client)
	serverTarget = string(postfix.Server)
)

// view is a package as one of its artifacts holds it. Artifacts that hold the same bytes share one view.
type view struct {
	*contents.Package
	problem  error // from opening it
	declared manifests.Package
	artifact manifests.Artifact
	unlike   *view // the package's first view, if this is another
	payloads []payload
	// lacksFiles says that some are missing, or were left out as damaged. What it runs on is not known then.
	lacksFiles bool
	// isDistinct says that it is a whole server, and that no earlier one offers the same.
	isDistinct bool
}

// form is one artifact of a package.
type form struct {
	*view
	// place holds the package's files as a user gets them: with whatever else is in a shared root or ZIP.
	place release.Tree
}

// payload is a runtime that a server offers.
type payload struct {
	*contents.Program
	target   string
	siblings release.Tree
}

func (v *verifier) openViews() {
	var trees []release.Tree
	// A damaged file is reported once. What it holds now says nothing of the others.
	intact := v.scanned.tree.Filter(v.scanned.isIntact)
	for _, p := range v.subset.Packages {
		first := len(v.views)
		for _, shipped := range artifact.Readable(p.Artifacts) {
			place := v.holderOf(shipped, intact)
			tree := v.release.Extract(p, shipped, place)
			if v.isLost(p, shipped, tree) {
				v.incomplete = true
				continue
			}
			at := slices.IndexFunc(trees[first:], func(other release.Tree) bool { return sameFiles(tree, other) })
			if at < 0 {
				at = len(trees) - first
				v.views, trees = append(v.views, &view{declared: p, artifact: shipped, lacksFiles: v.lacksFiles(p, shipped, intact)}), append(trees, tree)
				if at > 0 {
					v.views[first+at].unlike = v.views[first]
				}
			}
			if !shipped.Kind.IsShared() {
				place = tree
			}
			v.forms = append(v.forms, form{v.views[first+at], place})
		}
	}
	v.readViews(trees)
}

// holderOf returns the files among which an artifact's are: some of the release's own, or the members of one of those.
func (v *verifier) holderOf(shipped manifests.Artifact, loose release.Tree) release.Tree {
	if !shipped.Kind.IsFile() {
		return loose
	}
	if _, found := loose.Find(shipped.Path); !found {
		return release.Tree{}
	}
	if shipped.Kind == manifests.AppImage {
		return v.release.JoinAppImages(shipped, v.scanned.members)
	}
	return v.scanned.members[shipped.Path]
}

func (v *verifier) lacksFiles(p manifests.Package, shipped manifests.Artifact, intact release.Tree) bool {
	return len(intact.Files) < len(v.subset.Files) && slices.ContainsFunc(v.subset.Files, func(file manifests.File) bool {
		_, found := intact.Find(file.Path)
		return !found && p.Holds(shipped, file)
	})
}

// isLost reports an artifact that is missing whole or cannot be read, which other checks report.
func (v *verifier) isLost(p manifests.Package, shipped manifests.Artifact, found release.Tree) bool {
	if _, read := v.scanned.members[shipped.Path]; read {
		file, _ := v.scanned.tree.Find(shipped.Path)
		return !v.scanned.isIntact(file)
	}
	return slices.ContainsFunc(v.subset.Files, func(file manifests.File) bool {
		return p.Holds(shipped, file) && (len(found.Files) == 0 || v.scanned.unreadable[file.Path] != nil)
	})
}

func sameFiles(a, b release.Tree) bool {
	return slices.EqualFunc(a.Files, b.Files, func(x, y content.File) bool { return x.Path == y.Path && x.SHA256 == y.SHA256 })
}

// openBare hashes packages that have no manifest, and returns the row that says so.
func (v *verifier) openBare(clients, servers []release.Tree) Check {
	var (
		t     tally
		trees []release.Tree
	)
	for i, tree := range slices.Concat(clients, servers) {
		declared := manifests.Package{Name: tree.Name, Target: clientTarget}
		if i >= len(clients) {
			declared.Target = serverTarget
		}
		regular := tree.Filter(func(file content.File) bool {
			if file.Special {
				t.fail(asDamage(notRegular(file.Where)))
			}
			return !file.Special
		})
		scanned := scanTree(v.ctx, regular, nil, v.Reporter)
		for _, file := range regular.Files {
			t.fail(scanned.unreadable[file.Path])
		}
		v.subset.Packages = append(v.subset.Packages, declared)
		if len(scanned.unreadable) > 0 {
			v.incomplete = true
			continue
		}
		next := &view{declared: declared}
		v.views, v.forms = append(v.views, next), append(v.forms, form{next, scanned.tree})
		trees = append(trees, v.withoutOthers(scanned.tree, declared.Target))
	}
	v.scanned = &scan{}
	v.readViews(trees)
	t.fail(v.checkNoPointers())
	return t.result("files", "", skip{NotApplicable, "there is no manifest to compare them with"})
}

// withoutOthers lets a root that a client, a server and tools share stand for the client or the server.
func (v *verifier) withoutOthers(tree release.Tree, target string) release.Tree {
	p, _ := v.reader.Open(tree) // readViews meets the same error
	own, others := p.WithRole(contents.Server), append(p.WithRole(contents.Host), p.WithRole(contents.Runtime)...)
	if target == clientTarget {
		own, others = others, own
	}
	if len(own) == 0 {
		return tree
	}
	others = append(others, p.WithRole(contents.Tool)...)
	return tree.Filter(func(file content.File) bool {
		return !slices.ContainsFunc(others, func(other *contents.Program) bool { return other.File.Path == file.Path })
	})
}

func (v *verifier) readViews(trees []release.Tree) {
	for i, view := range v.views {
		view.Package = &contents.Package{Tree: trees[i]} // stays if ctx ends
	}
	_ = parallel.Each(v.ctx, 0, len(v.views), func(i int) error {
		view := v.views[i]
		view.Package, view.problem = v.reader.Open(trees[i])
		if view.is(fomain.Server) {
			view.payloads = v.readPayloads(view)
		}
		view.problem = errors.Join(view.problem, v.hashBundledPacks(view))
		return nil
	})
	dropped := map[*view]bool{}
	for _, view := range v.views {
		if err := view.checkJudgeable(); err != nil {
			v.unjudged, v.incomplete, dropped[view] = append(v.unjudged, err), true, true
		}
	}
	v.views = slices.DeleteFunc(v.views, func(w *view) bool { return dropped[w] })
	v.forms = slices.DeleteFunc(v.forms, func(f form) bool { return dropped[f.view] })
	for _, server := range contents.DistinctServers(whole(v.viewsOf(fomain.Server)), func(w *view) *contents.Package { return w.Package }) {
		server.isDistinct = true
	}
}

// checkJudgeable says why no check could tell a right package from a wrong one here.
func (w *view) checkJudgeable() error {
	if slices.ContainsFunc(w.Programs, func(program *contents.Program) bool { return errors.Is(program.Problem, binpatch.ErrAmbiguous) }) {
		return w.problem
	}
	return w.CheckGeneration()
}

// hashBundledPacks gives digests to the packs of a Web client, which are no files of their own.
func (v *verifier) hashBundledPacks(view *view) (err error) {
	if !slices.ContainsFunc(view.Resources.Files, func(file content.File) bool { return file.SHA256.IsZero() }) {
		return nil
	}
	scanned := scanTree(v.ctx, view.Resources, nil, v.Reporter)
	for _, file := range view.Resources.Files {
		err = errors.Join(err, scanned.unreadable[file.Path])
	}
	view.Resources = scanned.tree
	return err
}

func (v *verifier) readPayloads(server *view) (payloads []payload) {
	for _, target := range server.ServedTargets() {
		platform, _, _ := postfix.ParseUpdateTarget(target)
		files := server.Payloads(target)
		for _, file := range files.Files {
			if file.Path == contents.Stem(file.Path)+platform.LibraryExt() {
				payloads = append(payloads, payload{v.reader.Program(files, file), target, files})
			}
		}
	}
	return payloads
}

// is reports whether the package's own patched programs are those of a side.
func (w *view) is(side fomain.Side) bool { return w.Main != nil && w.Side == side }

func (v *verifier) viewsOf(side fomain.Side) []*view {
	return slices.DeleteFunc(slices.Clone(v.views), func(w *view) bool { return !w.is(side) })
}

// clientsOf returns the clients to compare with a server: none if an earlier server stands for it.
func (v *verifier) clientsOf(server *view) []*view {
	if !server.isDistinct && !server.lacksFiles {
		return nil
	}
	return v.viewsOf(fomain.Client)
}

// pairs calls compare for every client with every distinct server.
func (v *verifier) pairs(compare func(client, server *view)) {
	for _, server := range v.viewsOf(fomain.Server) {
		for _, client := range v.clientsOf(server) {
			compare(client, server)
		}
	}
}

// lacking explains a check that met nothing of its kind.
func (v *verifier) lacking(thing string) skip {
	if v.subset.Partial || v.incomplete {
		return skip{NotChecked, fmt.Sprintf("no %s among what was read", thing)}
	}
	return skip{NotApplicable, "no " + thing}
}

// unpaired explains a check that needed a client and a server.
func (v *verifier) unpaired(otherwise string) skip {
	switch {
	case len(whole(v.views)) < len(v.views):
		return skip{NotChecked, "a package lacks some of its files"}
	case len(v.viewsOf(fomain.Server)) == 0:
		return v.lacking("server with resources")
	case len(v.viewsOf(fomain.Client)) == 0:
		return v.lacking("client with resources")
	}
	return skip{NotApplicable, otherwise}
}

func in(file content.File, format string, args ...any) *fault.Error {
	return fault.Inputf("%s: %w", fault.Path(file.Where), fault.Inputf(format, args...))
}

// whole returns the views that lack no file.
func whole(views []*view) []*view {
	return slices.DeleteFunc(slices.Clone(views), func(w *view) bool { return w.lacksFiles })
}
