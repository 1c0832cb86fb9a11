package pack

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/cache"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/layout"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// plan holds every decision of a build. Nothing changes it once planning has ended.
type plan struct {
	Request
	game        game
	layout      layout.Layout
	packOptions fores.Options
	bundleLevel int
	sides       map[fomain.Side]*side // nil for one that is unusable

	packages []*plannedPackage
	included []item
	packs    []*packRecipe
	programs []*programRecipe
	sources  []source // for the provenance

	signers signers
	cache   *cache.Cache
}

// planner makes a plan. It goes on after a problem, so that one run names them all.
type planner struct {
	plan
	ctx       context.Context
	bake      *layout.Bake
	binaries  map[string]*binary     // by path; nil for one that is unusable
	copies    map[string]*copyRecipe // by path
	estimates map[*packRecipe]int64
	updates   *updates // shared by all servers
	problems  []error
}

func planRelease(ctx context.Context, request Request) (*plan, error) {
	p := newPlanner(ctx, request)
	unlocked := p.openReleaseSigner()
	if p.planPackages() {
		p.planIncludes(filepath.Dir(request.Project.Path))
		p.checkOutputs()
		p.openCodeSigners()
	}
	p.fail(safefile.CheckDestination(request.Profile.Output, release.Recorded))
	p.fail(unlocked())
	return p.finish()
}

func newPlanner(ctx context.Context, request Request) *planner {
	return &planner{
		plan: plan{Request: request, sides: map[fomain.Side]*side{}}, ctx: ctx,
		binaries: map[string]*binary{}, copies: map[string]*copyRecipe{}, estimates: map[*packRecipe]int64{},
	}
}

// planPackages reports false if the main config is too broken to plan anything.
func (p *planner) planPackages() bool {
	var err error
	p.cache, err = cache.Open(cache.Options{Disabled: p.NoCache, Reporter: p.Report})
	p.fail(err)
	if !p.readGame() {
		return false
	}
	p.readSides()
	for _, declared := range p.Profile.Packages {
		p.packages = append(p.packages, p.planPackage(declared))
	}
	// Servers come second because they hand out the very files that the clients were given.
	for _, pkg := range p.packages {
		if pkg.Target == postfix.Server && pkg.side != nil {
			p.addUpdates(pkg)
		}
		p.finishPackage(pkg)
	}
	return true
}

func (p *planner) finish() (*plan, error) {
	if len(p.problems) == 0 {
		p.checkSpace()
	}
	if err := errors.Join(append(p.problems, p.ctx.Err())...); err != nil {
		return nil, err
	}
	return &p.plan, nil
}

// fail records the problems that err holds, and reports whether there were any.
func (p *planner) fail(err error) bool {
	p.problems = append(p.problems, fault.Split(err)...)
	return err != nil
}

// doubt records something that would spoil a release for players but may be fine on a developer's desk:
// a problem in a profile that signs, else a warning.
func (p *planner) doubt(problem *fault.Error) {
	if p.Profile.Sign != nil {
		p.fail(problem)
	} else {
		p.Report.Warnf("%v", problem)
	}
}

func (p *plan) anyPackage(test func(project.Package) bool) bool {
	return slices.ContainsFunc(p.Profile.Packages, test)
}

func hasResources(pkg project.Package) bool { return !pkg.Tokens.Has(project.NoRes) }

func (p *plan) names() postfix.Names {
	return postfix.Names{Dev: p.Project.DevName, Nice: p.Project.NiceName}
}
