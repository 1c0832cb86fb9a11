package pack

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/shareddir"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// PartResult is what one call added to a directory that several share, as the calls of the engine's package.py do.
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
	described := pkg.manifest()
	machine := strings.TrimSpace(strings.Join(described.Archs, "+") + " " + pkg.Postfix)
	id := shareddir.PartID{Dir: pkg.name, Machine: machine, Tokens: pkg.Tokens.String(), BuildHash: plan.BuildHash}
	part := part{plan: plan, id: id, described: []manifests.Package{described}}
	if pkg.Tokens.Has(project.SingleZip) {
		// The archive is not this part's to write whole.
		part.sharedZips = []string{filepath.Join(request.Profile.Output, artifact.SharedName(request.Profile.Output))}
		pkg.artifacts = slices.DeleteFunc(slices.Clone(pkg.artifacts), func(w artifact.Writer) bool { return w.Kind.Name == manifests.SingleZip })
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
	part := part{plan: plan, id: shareddir.PartID{Dir: include.Target}}
	for _, candidate := range []string{filepath.Join(output, artifact.SharedName(output)), singleZip} {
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
	id         shareddir.PartID
	described  []manifests.Package
	sharedZips []string
}

func (p part) write(ctx context.Context) (_ *PartResult, err error) {
	shared, err := shareddir.Open(ctx, shareddir.Part{
		ID: p.id, Output: p.Profile.Output, Archives: p.archivePaths(), WritesDir: len(p.packages) == 0 || p.anyToken(project.Raw), Report: p.Report,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, shared.Close()) }()
	if p.signers.code != nil {
		var programs []string
		for _, program := range p.programs {
			programs = append(programs, program.name)
		}
		p.signers.code = shared.AdoptSignatures(ctx, p.signers.code, p.Project.DevName, programs)
	}
	build := startBuilding(ctx, p.plan, shared.Aside)
	build.layOutRelease()
	for _, zipPath := range p.sharedZips {
		addOwn := func(kept []content.File) ([]content.File, error) { return p.addTo(kept, build) }
		build.work.Go(func() error {
			return fault.In(zipPath, shared.UpdateZip(build.ctx, zipPath, addOwn, archive.Options{Level: build.bundleLevel, Jobs: build.Jobs}))
		})
	}
	if err := build.wait(); err != nil {
		return nil, err
	}
	manifests.SortFiles(build.written)
	if err := shared.Commit(ctx, build.written); err != nil {
		return nil, err
	}
	return &PartResult{p.Profile.Output, p.described, build.written, p.leftOut}, nil
}

// addTo merges the part's files with those that other parts put into a shared archive.
func (p part) addTo(kept []content.File, build *builder) ([]content.File, error) {
	own := p.included
	if len(p.packages) > 0 {
		filesOf, err := build.finalFiles()
		if err != nil {
			return nil, err
		}
		own = filesOf(p.packages[0])
	}
	made, err := build.files(own)
	if err != nil {
		return nil, err
	}
	merged, err := merge([]contribution{{items: itemsFor(kept, "an earlier part")}, {items: itemsFor(made, p.id.Dir)}})
	if err != nil {
		return nil, err
	}
	return build.files(itemsOf(merged))
}
