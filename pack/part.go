package pack

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// A part is what one call of the engine's packager makes: one package, or one include, in a directory that
// other parts share. It is planned, made and laid out like a release, aside, and then moved into place.

// PartResult is what a part added to its directory.
type PartResult struct {
	Output   string              `json:"output"`
	Packages []manifests.Package `json:"packages,omitempty"`
	Files    []manifests.File    `json:"files"`
	LeftOut  []LeftOut           `json:"left_out,omitempty"`
}

// BuildPart writes the profile's one package into its output, and leaves the other parts there alone.
func BuildPart(ctx context.Context, request Request) (*PartResult, error) {
	p := newPlanner(ctx, request)
	if p.readInputs() {
		// With no release.json, only an installer needs the game's name and version.
		if p.anyToken(project.Wix) {
			p.readTitle()
		}
		p.planPackages()
		p.finishPackages()
		p.checkOutputPlace()
		p.openCodeSigners()
	}
	plan, err := p.finish()
	if err != nil {
		return nil, err
	}
	pkg := plan.packages[0]
	part := part{plan: plan, id: pkg.partID(plan.BuildHash), described: []manifests.Package{pkg.manifest()}}
	if pkg.Tokens.Has(project.SingleZip) {
		// The archive is not this part's to write whole.
		part.sharedZips = []string{filepath.Join(request.Profile.Output, singleZipName(request.Profile.Output))}
		pkg.artifacts = slices.DeleteFunc(slices.Clone(pkg.artifacts), func(a manifests.Artifact) bool { return a.Kind == manifests.SingleZip })
	}
	return part.write(ctx)
}

// IncludePart replaces the target of the profile's one include in its output, and in the shared archive if
// there is one. root is where the pattern starts; singleZip is one more place where that archive may be.
func IncludePart(ctx context.Context, request Request, root, singleZip string) (*PartResult, error) {
	p := newPlanner(ctx, request)
	include, output := request.Profile.Include[0], request.Profile.Output
	p.fail(checkIncludeTarget(output, include.Target))
	if p.readMainConfig() {
		p.readLevels()
		p.planIncludes(root)
		p.checkNames("include", pathsOf(p.included), safefile.Host)
		p.openCodeSigners()
	}
	plan, err := p.finish()
	if err != nil {
		return nil, err
	}
	part := part{plan: plan, id: partID{Dir: include.Target}}
	for _, candidate := range []string{filepath.Join(output, singleZipName(output)), singleZip} {
		if _, err := os.Stat(candidate); err == nil && !slices.Contains(part.sharedZips, realOrPlanned(candidate)) {
			part.sharedZips = append(part.sharedZips, realOrPlanned(candidate))
		}
	}
	return part.write(ctx)
}

func checkIncludeTarget(output, target string) error {
	realOutput, err := content.RealPath(output)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Inputf("%s: the output does not exist", output).Hintf("make the packages first, and the includes last")
	}
	if target = filepath.Join(output, target); err == nil && !content.Inside(realOrPlanned(target), realOutput) {
		return fault.Inputf("%s: a link leads out of %s", target, output)
	}
	return err
}

type part struct {
	*plan
	id         partID
	described  []manifests.Package
	sharedZips []string
}

func (p part) write(ctx context.Context) (_ *PartResult, err error) {
	shared, err := openSharedOutput(ctx, p)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, shared.close()) }()
	if p.signers.code != nil {
		p.signers.code = adoptSignatures(ctx, p, shared.aside.Scratch)
	}
	shop := startMaking(ctx, p.plan, shared.aside)
	shop.layOutRelease()
	for _, zipPath := range p.sharedZips {
		shop.work.Go(func() error { return fault.In(zipPath, p.updateZip(shop, shared, zipPath)) })
	}
	if err := shop.wait(); err != nil {
		return nil, err
	}
	manifests.SortFiles(shop.written)
	if err := shared.commit(ctx, shop.written); err != nil {
		return nil, err
	}
	return &PartResult{p.Profile.Output, p.described, shop.written, p.leftOut}, nil
}
