package diff

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/release/contents"
)

// rule goes by the compatibility strings.
func (c *comparison) rule(r route) RuntimeRule {
	before := cmp.Or(c.old.compatibility(r.player.owner), c.options.OldCompatibility)
	after := cmp.Or(c.new.compatibility(r.source.owner), c.options.NewCompatibility)
	switch {
	case r.Host.BuildName == "" || before != "" && before == after:
		return RuntimeKept
	case before == "" || after == "":
		return RuntimeUnknown
	}
	return RuntimeSent
}

// checkRuntime asks whether a player gets the new runtime, and whether it then loads.
func (c *comparison) checkRuntime(r route) error {
	rule, own := c.rule(r), r.offer.Own[r.Target]
	at := slices.IndexFunc(own, func(file content.File) bool { return file.Path == r.runtimeName() })
	switch hasHost := r.Host.Role != contents.Runtime; {
	case !hasHost && rule == RuntimeSent:
		c.note("%s: the compatibility string changed, and this platform cannot fetch a runtime: its players need the new package", r.label())
		return nil
	case !hasHost:
		return nil
	case at < 0 && (rule != RuntimeKept || c.wasServed(r.player)):
		c.missingPayload(r.player, r.source.owner)
		return nil
	case at < 0:
		c.note("%s: the new release has no runtime for this client: its players are stranded once the compatibility string changes", r.label())
		return nil
	}
	if rule != RuntimeSent {
		if changed, err := c.checkKeptRuntime(r, own[at], rule); err != nil || !changed {
			return err
		}
	}
	problems, err := c.loadProblems(r.player, own[at])
	for _, problem := range problems {
		if rule == RuntimeKept {
			c.note("%s: once a runtime like the new one is sent, %s; keep rehearsing from %s", r.label(), problem.Problem, c.old.Name)
		} else {
			problem.Uncertain = rule == RuntimeUnknown
			c.report.Findings.Add(problem)
		}
	}
	return err
}

// checkKeptRuntime says what players miss who are not sent the new runtime, and reports whether its code changed.
func (c *comparison) checkKeptRuntime(r route, offered content.File, rule RuntimeRule) (changed bool, err error) {
	var reader contents.Reader
	old := r.shippedRuntime()
	if r.Host.Patched == nil {
		old = reader.Program(r.player.owner.Tree, r.Host.File)
	}
	if old == nil || old.File.SHA256 == offered.SHA256 && !offered.SHA256.IsZero() {
		return old == nil, nil
	}
	next := reader.Program(r.source.owner.Tree, offered)
	before, oldErr := old.Code()
	after, newErr := next.Code()
	if err := errors.Join(oldErr, newErr); err != nil {
		return false, err
	}
	if before == after {
		if missed := missedPatches(old, next); missed != "" && rule == RuntimeKept {
			c.note("%s: the runtime's code is the same and it is not sent, so players keep their old %s", r.label(), missed)
		}
		return false, nil
	}
	kept := finding.New(finding.RuntimeKept, "", r.label(), "the runtime changed and the compatibility string did not: players keep the old runtime")
	if kept.Uncertain = rule == RuntimeUnknown; kept.Uncertain {
		kept.Problem = "the runtime changed: unless the compatibility string did too, players keep the old runtime"
	}
	if c.options.RequireRuntime {
		c.report.Findings.Add(kept)
	} else {
		c.note("%s: %s", r.label(), kept.Problem)
	}
	return true, nil
}

// missedPatches names what only a new runtime would bring. A config that tells its compatibility string comes in a pack too.
func missedPatches(old, next *contents.Program) string {
	if old.Patched == nil || next.Patched == nil {
		return ""
	}
	var missed []string
	if old.Embedded != next.Embedded {
		missed = append(missed, "embedded resources")
	}
	for _, setting := range slices.Concat(old.Config.Settings, next.Config.Settings) {
		key := setting.Key
		if next.Compatibility() == "" && key != fomain.GameVersionKey && old.Config.Get(key) != next.Config.Get(key) && !slices.Contains(missed, key) {
			missed = append(missed, key)
		}
	}
	return strings.Join(missed, ", ")
}
