package pack

import (
	"path/filepath"

	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
)

// checkFresh stops a bake that is older than the main config, or whose configs are not all of one run.
// The server may be nil. Each key is reported once, for the first config that has it.
func (p *planner) checkFresh(client, server *side) {
	configs := []layout.BakedConfig{client.Full, client.Patched}
	if server != nil {
		configs = append(configs, server.Full, server.Patched)
	}
	reported := map[string]bool{}
	isNews := func(key string) bool {
		defer func() { reported[key] = true }()
		return !reported[key]
	}
	for i, baked := range configs {
		rule := baked.SecretRule(p.game.main)
		for _, change := range p.game.settings.ChangesSince(&baked.Section, filepath.Dir(p.game.path)) {
			key := change.Typed.Key
			if !isNews(key) {
				continue
			}
			problem := p.game.settings.Problemf(key, "is not what %s was baked with", baked.Path)
			// No rule finds every secret of a server, so only what players get anyway is shown.
			if _, public := client.Full.Lookup(key); public {
				problem = p.game.settings.Problemf(key, "is %.200q, but %s was baked with %.200q", rule.Shown(change.Typed), baked.Path, rule.Shown(change.Baked))
			}
			p.failInGame(problem.Hintf(layout.StaleHint))
		}
		for _, earlier := range configs[:i] {
			for _, key := range baked.Disagreements(&earlier.Section) {
				if isNews(key) {
					p.fail(fault.Inputf("%s: %s has another value than in %s, so they are of different bakes", baked.Path, key, earlier.Path).
						Hintf("bake the game again"))
				}
			}
		}
	}
}
