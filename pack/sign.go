package pack

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/cache"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
)

// unrecordedLevel compresses the archives of a release that does not say how hard they were compressed.
const unrecordedLevel = 6

// Sign replaces the profile's output with a signed copy of a finished release, or leaves it as it was.
// It reads none of the project's inputs.
func Sign(ctx context.Context, request Request, approved *Finished) (_ *Result, err error) {
	request.Unsigned, request.BinariesFrom = false, nil
	p := &signPlanner{planner: newPlanner(ctx, request), approved: approved, code: map[content.Digest]*programRecipe{}, taken: map[takenKey]*takenRecipe{}}
	if err := p.planSigning(); err != nil {
		return nil, err
	}
	staging, err := p.stage()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()

	build := startBuilding(ctx, &p.plan, staging)
	p.layOut(build)
	if err := build.wait(); err != nil {
		return nil, err
	}
	signed, err := p.signedManifest(build)
	if err != nil {
		return nil, err
	}
	return build.commit(ctx, signed, approved)
}

// signPlanner plans from a release's manifest, which lists every file and every member.
type signPlanner struct {
	*planner
	approved *Finished

	code  map[content.Digest]*programRecipe // nil for a file that takes no signature
	taken map[takenKey]*takenRecipe
	loose []ownedItem
	boxes []finishedBox
}

func (p *signPlanner) planSigning() error {
	from := p.approved
	if p.Profile.Sign == nil {
		return fault.Usagef("%s: the profile %s has no sign, so there is no key to sign with", p.Project.Path, p.Profile.Name).
			Hintf("add sign.key to it, or choose another with --profile; 'fopack keygen' makes a key")
	}
	if !p.checkSameGame(from) || p.fail(p.checkProfile()) {
		return p.foldedProblems()
	}
	unlocked := p.openReleaseSigner()
	var err error
	p.cache, err = cache.Open(cache.Options{Disabled: p.NoCache, Reporter: p.Report})
	p.fail(err)
	p.takeSettings()
	p.planFiles()
	p.openCodeSigners()
	p.keepSignatures()
	p.checkAppDirs(p.loose)
	for i := range p.boxes {
		p.planBox(&p.boxes[i])
	}
	p.checkApart(from)
	p.checkDestination()
	p.fail(unlocked())
	if len(p.problems) == 0 {
		size := content.TotalSize(from.Files)
		p.needSpace(func(func(recipe) int64) int64 { return size })
	}
	return errors.Join(p.foldedProblems(), p.ctx.Err())
}

// checkProfile keeps one profile's keys from vouching for a release that is configured as another.
func (p *signPlanner) checkProfile() error {
	manifest := p.approved.Manifest
	for _, field := range [][3]string{{"sub-config", manifest.Config, p.Profile.Config}, {"flavor", manifest.Flavor, p.Profile.Flavor}} {
		if field[1] != field[2] {
			return fault.Inputf("%s: was built by the profile %.80s with the %s %.80q, and the profile %s has %q",
				p.approved.Name, manifest.Profile, field[0], field[1], p.Profile.Name, field[2]).
				Hintf("choose its own profile with --profile; 'fopack build --binaries-from' turns it into a release of another")
		}
	}
	if manifest.Profile == p.Profile.Name {
		return nil
	}
	// The result is a release of this profile, so it must be one that this profile could have built.
	hint := "build it with 'fopack build --unsigned --profile " + p.Profile.Name + "'"
	declared := make([]string, len(p.Profile.Packages))
	for i, pkg := range p.Profile.Packages {
		declared[i] = p.packageName(pkg, p.Profile.Config)
	}
	if built := slices.Concat(manifest.PackageNames(), manifest.Omitted); !slices.Equal(slices.Sorted(slices.Values(built)), slices.Sorted(slices.Values(declared))) {
		return fault.Inputf("%s: was built by the profile %.80s with the packages %.400s, and the profile %s has %s",
			p.approved.Name, manifest.Profile, strings.Join(built, ", "), p.Profile.Name, strings.Join(declared, ", ")).Hintf("%s", hint)
	}
	if len(manifest.Updater.ServerKeys) == 0 && p.anyPackage(hasResources) {
		return fault.Inputf("%s: its clients pin no key in %s, so they could never connect", p.approved.Name, fomain.PinsKey).Hintf("%s", hint)
	}
	return nil
}

func (p *signPlanner) takeSettings() {
	manifest := p.approved.Manifest
	p.BuildHash, p.Compatibility, p.bundleLevel = manifest.BuildHash, manifest.Compatibility, unrecordedLevel
	if manifest.BundleLevel != nil {
		p.bundleLevel = min(max(*manifest.BundleLevel, 0), maxLevel)
	}
	// Only the signing hook is taken from a main config that is there.
	text, _ := content.ReadText(p.Project.MainConfig)
	main := fomain.Parse(text)
	p.game = game{path: p.Project.MainConfig, main: main, settings: &main.Section, name: manifest.Game, version: manifest.Version}
	p.sources = append(p.sources, p.approved.asSource("approved"))
}
