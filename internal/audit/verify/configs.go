package verify

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// checkConfigs wants each package to agree with itself: all of its programs, and its Metadata pack, come from one bake.
func (v *verifier) checkConfigs() Check {
	var t tally
	for _, view := range v.views {
		t.fail(view.problem)
		if view.Main == nil {
			continue
		}
		checkOneBake(&t, view.Programs)
		var payloads []*contents.Program
		for _, payload := range view.payloads {
			payloads = append(payloads, payload.Program)
		}
		checkOneBake(&t, payloads)
		view.checkPackedConfig(&t)
		t.fail(v.checkConfigsPack(view))
	}
	v.checkOneRelease(&t)
	return t.result("configs", "programs and packs come from one bake", v.lacking("package with two configs"))
}

// checkOneBake holds programs to the config and the embedded resources that most of them have.
func checkOneBake(t *tally, programs []*contents.Program) {
	patched := slices.DeleteFunc(slices.Clone(programs), func(program *contents.Program) bool { return program.Patched == nil })
	if len(patched) < 2 {
		return
	}
	usual := commonest(patched, func(program *contents.Program) string { return plainConfig(program) + program.Embedded.String() })
	for _, program := range patched {
		if t.compared++; plainConfig(program) != plainConfig(usual) {
			t.fail(in(program.File, "has another config than %s", fault.Path(usual.File.Where)))
		} else if program.Embedded != usual.Embedded {
			t.fail(in(program.File, "has other embedded resources than %s", fault.Path(usual.File.Where)))
		}
	}
}

func plainConfig(program *contents.Program) string {
	return strings.TrimPrefix(program.ConfigText, postfix.OpenGLLine+"\n")
}

// commonest returns the first of the items whose value the most have.
func commonest[Item any](items []Item, valueOf func(Item) string) Item {
	counts := map[string]int{}
	for _, item := range items {
		counts[valueOf(item)]++
	}
	return slices.MaxFunc(items, func(a, b Item) int { return cmp.Compare(counts[valueOf(a)], counts[valueOf(b)]) })
}

func (w *view) checkPackedConfig(t *tally) {
	if w.Packed.Path == "" {
		return
	}
	t.compared++
	where := fault.Path(path.Join(w.Metadata.Where, w.Packed.Path))
	packed, patched := layout.BuiltInCompatibility(w.Packed.Text), layout.BuiltInCompatibility(w.Main.ConfigText)
	switch {
	case w.Packed.Side != w.Side:
		t.failf("%s: is a %s's config, in a %s's pack", where, w.Packed.Side, w.Side)
	case packed != patched:
		t.failf("%s: is for compatibility %q, and %s is built for %q", where, packed, fault.Path(w.Main.File.Where), patched)
	case !w.Main.Accepts(w.Packed):
		t.failf("%s: has CRLF line ends or a byte order mark, so the client drops it in silence", where)
	case layout.DirectoriesOf(w.Main.Config).Client != w.Directories.Client:
		t.failf("%s: names another directory for packs than %s does", where, fault.Path(w.Main.File.Where))
	}
}

// checkCompatibility wants a server to take its own release's clients as current, and to leave their settings alone.
func (v *verifier) checkCompatibility() Check {
	var (
		t      tally
		agreed string
	)
	compare := func(server *view, where fault.Path, compatibility string) {
		if compatibility == "" && server.Compatibility == "" {
			return
		}
		t.compared++
		if agreed = compatibility; compatibility != server.Compatibility {
			t.failf("%s: has compatibility %q, and %s has %q", where, compatibility, server.configSource(), server.Compatibility)
		}
	}
	for _, server := range whole(v.viewsOf(fomain.Server)) {
		served, file, err := server.ServedConfig()
		t.fail(err)
		if served.Side == fomain.Server {
			t.fail(in(file, "hands the server's config %s to every client", served.Path))
		} else if served.Path != "" {
			compare(server, fault.Path(file.Where), layout.Compatibility(served.Text))
			if !layout.ClientKeeps(served.Text, layout.BuiltInCompatibility(served.Text)) {
				t.fail(in(file, "%s has CRLF line ends or a byte order mark, so clients drop it in silence", served.Path))
			}
		}
		for _, payload := range server.payloads {
			own, offered := layout.BuiltInCompatibility(server.Main.ConfigText), layout.BuiltInCompatibility(payload.ConfigText)
			if payload.Patched != nil && offered != own {
				t.fail(in(payload.File, "is built for compatibility %q, and %s for %q", offered, fault.Path(server.Main.File.Where), own))
			}
		}
		for _, client := range whole(v.clientsOf(server)) {
			compare(server, client.configSource(), client.Compatibility)
			if err == nil && client.problem == nil && client.Packed != served {
				t.failf("%s: is not the config in %s, so the client's settings would change at its first update", client.configSource(), fault.Path(file.Where))
			}
		}
	}
	v.checkListedCompatibility(&t)
	return t.result("compatibility", agreed, v.unpaired("the configs do not tell it"))
}

func (v *verifier) checkListedCompatibility(t *tally) {
	if v.release == nil {
		return
	}
	listed := v.release.Manifest.Compatibility
	for _, view := range whole(v.views) {
		// A classic config has the string only if it is forced, and a release need not record it then.
		known := view.Compatibility != "" && (listed != "" || layout.BuiltInCompatibility(view.Main.ConfigText) != "")
		if known && view.Compatibility != listed {
			t.failf("%s: has compatibility %q, %s lists %q", view.configSource(), view.Compatibility, releaseFile, listed)
		}
	}
}

// configSource names the file that holds the config on which the package runs.
func (w *view) configSource() fault.Path {
	if w.Main.Accepts(w.Packed) {
		return fault.Path(path.Join(w.Metadata.Where, w.Packed.Path))
	}
	return fault.Path(w.Main.File.Where)
}
