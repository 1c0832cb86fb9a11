package pack

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// stage claims the profile's output for a new release.
func (p *plan) stage() (*safefile.Staging, error) {
	return safefile.Stage(p.Profile.Output, p.replacing)
}

// releasePrevious frees the memory that caches the release which is about to be replaced. Pages that were
// just in use are far cheaper to write than fresh ones, above all in a virtual machine.
func (p *plan) releasePrevious() {
	const large = 1 << 20
	_ = filepath.WalkDir(realOrPlanned(p.Profile.Output), func(diskPath string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil && info.Size() >= large {
				safefile.ReleasePages(diskPath)
			}
		}
		return err
	})
}

// checkDestination settles what the release may replace.
func (p *planner) checkDestination() {
	if p.fail(p.checkHoldsNoInput()) {
		return
	}
	p.replacing = safefile.StageOptions{
		Recorded: p.recorded, Changed: release.ChangeFinder(p.ctx, p.cache.Untouched(p.Profile.Output)), Fates: p.leftoverFates, Force: p.Force,
	}
	p.fail(safefile.CheckDestination(p.Profile.Output, p.replacing))
}

// checkHoldsNoInput keeps a slip of the hand from costing the bake or a key, which --force would remove as unlisted files.
func (p *planner) checkHoldsNoInput() error {
	inputs := append([]string{p.Project.Path, p.Project.MainConfig}, p.Project.Inputs...)
	for _, input := range p.Project.Inputs {
		inputs = append(inputs, filepath.Join(input, binariesDir))
	}
	if p.bake != nil {
		inputs = append(inputs, p.bake.Dir)
	}
	for _, profile := range p.Project.Profiles {
		if sign := profile.Sign; sign != nil {
			if inputs = append(inputs, sign.Key); sign.Authenticode != nil {
				inputs = append(inputs, sign.Authenticode.Key, sign.Authenticode.Certificate, sign.Authenticode.Hook)
			}
		}
	}
	output := realOrPlanned(p.Profile.Output)
	for _, input := range inputs {
		if resolved, err := content.RealPath(input); input != "" && err == nil && content.Inside(resolved, output) {
			return fault.Usagef("%s: the output would replace %s, which the project needs", p.Profile.Output, input).Hintf("choose another output directory")
		}
	}
	return nil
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
	case signers.Release != nil && sign.Key == "", signers.Authenticode != nil && sign.Authenticode == nil && p.signers.code == nil:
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
	ctx := context.WithoutCancel(p.ctx) // this also runs after the swap
	previous, err := release.Open(ctx, dir)
	if err != nil {
		return nil
	}
	defer func() { _ = previous.Close() }()
	fates, leftoverAt := map[string]safefile.Fate{}, contents.Leftovers(ctx, previous)
	for _, file := range previous.Files {
		switch leftoverAt(file.Path) {
		case contents.State:
			fates[file.Path] = safefile.Keep
		case contents.Update:
			if !p.isOwnersPack(previous.Manifest, file.Path) {
				fates[file.Path] = safefile.Drop
			}
		}
	}
	return fates
}

// isOwnersPack reports a pack that neither release has, such as a mod. The updater would not have put it there.
func (p *planner) isOwnersPack(previous *manifests.Release, name string) bool {
	if !strings.HasSuffix(name, postfix.PackExtension) || strings.HasSuffix(name, postfix.PatchExtension) || slices.Contains(previous.Written(), name) {
		return false
	}
	client := p.sides[fomain.Client]
	return client == nil || !slices.ContainsFunc(client.packs, func(pack bakedPack) bool { return strings.HasSuffix(name, "/"+pack.name+postfix.PackExtension) })
}
