package pack

import (
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
)

// stage claims the profile's output for a new release.
func (r Request) stage() (*safefile.Staging, error) {
	return safefile.Stage(r.Profile.Output, safefile.StageOptions{Recorded: release.Recorded})
}

func (p *planner) checkDestination() {
	p.fail(safefile.CheckDestination(p.Profile.Output, release.Recorded))
}
