package rehearse

import (
	"context"

	"github.com/dustin/go-humanize/english"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
)

// walk takes one copy of the client through each later release, and then to the new one.
// So it arrives with the patches, and the runtime, that a player who never installed again has.
func (r *rehearsal) walk(ctx context.Context, report *Client, installed bool) (Case, error) {
	t := &trial{rehearsal: r, Case: Case{Scenario: "through " + english.Plural(len(r.later), "later release", ""), Installed: installed}}
	if err := t.freshCopy(); err != nil {
		return t.Case, err
	}
	compatibility, runtime := r.compatibility(), r.oldRuntime
	// meet is the client as it is by now, before a server.
	meet := func(s *server, successor *player) (*trial, error) {
		step := *r
		step.server, step.successor, step.newRuntime, step.proven = s, successor, nil, map[provenPack]bool{}
		step.findRuntimes()
		step.oldRuntime = runtime
		outdated, err := step.isOutdated(compatibility)
		return &trial{rehearsal: &step, Case: Case{Scenario: t.Scenario, Installed: installed, Outdated: outdated}}, err
	}
	for _, old := range r.later {
		s, err := r.fleet.serveOld(ctx, old, r.player)
		if err != nil {
			return t.Case, err
		}
		if s == nil {
			report.note("%s has nothing for this client, which passes it by", old.Name)
			continue
		}
		step, err := meet(s, nil)
		if err == nil {
			err = step.visit(ctx, step.catchUp)
		}
		if err != nil {
			return t.Case, err
		}
		// It is the new release that is judged. Players whom an earlier one failed meet it as they were left.
		if step.Problem != "" {
			report.note("%s does not update this client: %s", old.Name, step.Problem)
		}
		if step.hasRuntime {
			compatibility, runtime = s.known, step.newRuntime
		}
	}
	last, err := meet(r.server, r.successor)
	if err == nil {
		err = last.visit(ctx, last.play)
	}
	return last.Case, err
}

// isOutdated goes by the code where a string is unknown: a runtime that changed is taken to have been sent.
func (r *rehearsal) isOutdated(compatibility string) (bool, error) {
	if compatibility != "" && r.server.known != "" {
		return compatibility != r.server.known, nil
	}
	if r.oldRuntime == nil || r.newRuntime == nil {
		return false, nil
	}
	var codes [2]content.Digest
	for i, file := range []*content.File{r.oldRuntime, r.newRuntime} {
		var err error
		if codes[i], err = new(contents.Reader).Program(release.Tree{}, *file).Code(); err != nil {
			return false, err
		}
	}
	return codes[0] != codes[1], nil
}
