package pack

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/cache"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/project"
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
	included []item          // those that belong to no package
	private  map[recipe]bool // see cacheable
	packs    []*packRecipe
	programs []*programRecipe
	sources  []source // for the provenance
	leftOut  []LeftOut
	markers  []string // the build-hash files that vouch for the inputs

	omitted  []string  // the packages of the profile that the request leaves out
	borrowed *borrowed // nil without BinariesFrom

	replacing safefile.StageOptions // set by checkDestination

	signers signers
	cache   *cache.Cache
}

// planner makes a plan. It goes on after a problem, so that one run names them all.
type planner struct {
	plan
	ctx       context.Context
	checkOnly bool // the plan will not be carried out

	bake      *layout.Bake
	binaries  map[string]*binary     // by path; nil for one that is unusable
	copies    map[string]*copyRecipe // by path
	estimates map[*packRecipe]int64
	updates   *updates // shared by all servers

	problems []error
	said     map[string]bool
}

func newPlanner(ctx context.Context, request Request) *planner {
	// A script that takes these from a file may pass its line end along.
	request.BuildHash, request.Compatibility = strings.TrimSpace(request.BuildHash), strings.TrimSpace(request.Compatibility)
	request.Report = cmp.Or[Reporter](request.Report, progress.Silent{})
	return &planner{
		plan: plan{Request: request, sides: map[fomain.Side]*side{}, private: map[recipe]bool{}},
		ctx:  ctx, said: map[string]bool{},
		binaries: map[string]*binary{}, copies: map[string]*copyRecipe{}, estimates: map[*packRecipe]int64{},
	}
}

func (p *planner) planRelease() (*plan, error) {
	if err := p.narrow(); err != nil {
		return nil, err
	}
	p.fail(p.Project.CheckRivals(p.Profile))
	unlocked := p.openReleaseSigner()
	if p.readInputs() && p.borrowBinaries() {
		p.readTitle()
		p.planPackages()
		p.planIncludes(filepath.Dir(p.Project.Path))
		p.finishPackages()
		p.checkOutputs()
		p.openCodeSigners()
		p.settleSignatures()
		p.checkRecords()
	}
	p.checkDestination()
	p.fail(unlocked())
	return p.finish()
}

// readInputs reads the main config and the bake. It reports false if all else would fail for one and the same reason.
func (p *planner) readInputs() bool {
	var err error
	p.cache, err = cache.Open(cache.Options{Disabled: p.NoCache, Reporter: p.Report})
	p.fail(err)
	usable := !p.fail(errors.Join(checkStems(p.names()), checkInputDirs(p.Project.Inputs)))
	if !p.readMainConfig() || !p.readLayout() {
		return false
	}
	p.readLevels()
	if p.readSubConfig() && usable && p.anyPackage(hasResources) {
		p.readSides()
	}
	return usable
}

func (p *planner) planPackages() {
	for _, declared := range p.Profile.Packages {
		p.packages = append(p.packages, p.planPackage(declared))
	}
	// Servers come second because they hand out the very files that the clients were given.
	for _, pkg := range p.packages {
		if pkg.Target == postfix.Server && pkg.side != nil {
			p.addUpdates(pkg)
		}
	}
	p.checkPatches()
}

func (p *planner) finish() (*plan, error) {
	if len(p.problems) == 0 {
		p.checkSpace()
	}
	if err := errors.Join(p.foldedProblems(), p.ctx.Err()); err != nil {
		return nil, err
	}
	return &p.plan, nil
}

func (p *plan) anyPackage(test func(project.Package) bool) bool {
	return slices.ContainsFunc(p.Profile.Packages, test)
}

func (p *plan) anyToken(token project.Token) bool {
	return p.anyPackage(func(pkg project.Package) bool { return pkg.Tokens.Has(token) })
}

func hasResources(pkg project.Package) bool { return !pkg.Tokens.Has(project.NoRes) }

func (p *plan) names() postfix.Names {
	return postfix.Names{Dev: p.Project.DevName, Nice: p.Project.NiceName}
}
