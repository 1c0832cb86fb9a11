package pack

import (
	"errors"
	"io/fs"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// stage claims the profile's output for a new release.
func (p *plan) stage() (*safefile.Staging, error) {
	return safefile.Stage(p.Profile.Output, p.replacing)
}

// checkDestination settles what the release may replace.
func (p *planner) checkDestination() {
	p.replacing = safefile.StageOptions{Recorded: p.recorded, Changed: release.ChangeFinder(p.ctx), Fates: p.leftoverFates, Force: p.Force}
	p.fail(safefile.CheckDestination(p.Profile.Output, p.replacing))
}

// recorded lists the files of the previous release. Signatures may be impossible to get again, so they give way only to their like.
func (p *plan) recorded(dir string) ([]string, error) {
	if p.Force {
		return nil, nil
	}
	previous, err := release.ManifestIn(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	} else if err != nil {
		return nil, fault.Inputf("%w", err).Hintf("name another directory, or pass --force to replace this one")
	}
	const hint = "name another directory with --output, or pass --force to replace it"
	switch signers, sign := previous.Signers, p.sign(); {
	case signers.Release != nil && sign.Key == "", signers.Authenticode != nil && p.signers.code == nil:
		return nil, fault.Inputf("%s: holds a signed release, and this one would lack its signatures", p.Profile.Output).Hintf(hint)
	case signers != (manifests.Signers{}) && len(p.omitted) > 0 && len(previous.Omitted) == 0:
		return nil, fault.Inputf("%s: holds a whole signed release, and this one would have only some of its packages", p.Profile.Output).Hintf(hint)
	case signers != (manifests.Signers{}) && previous.Profile != p.Profile.Name:
		return nil, fault.Inputf("%s: holds a signed release of the profile %s, and this one is of %s", p.Profile.Output, previous.Profile, p.Profile.Name).Hintf(hint)
	}
	return previous.Written(), nil
}

// leftoverFates lets a developer build again after running the game in the output.
func (p *planner) leftoverFates(dir string) map[string]safefile.Fate {
	if p.sign() != (project.Sign{}) {
		return nil // a signed release holds nothing that it does not list
	}
	previous, err := release.Open(p.ctx, dir)
	if err != nil {
		return nil
	}
	defer func() { _ = previous.Close() }()
	fates, leftoverAt := map[string]safefile.Fate{}, contents.Leftovers(p.ctx, previous)
	for _, file := range previous.Files {
		switch leftoverAt(file.Path) {
		case contents.State:
			fates[file.Path] = safefile.Keep
		case contents.Update:
			fates[file.Path] = safefile.Drop
		}
	}
	return fates
}
