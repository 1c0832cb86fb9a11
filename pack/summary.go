package pack

import (
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
)

// Summary is a plan, for people and scripts to read.
type Summary struct {
	Game          string        `json:"game"`
	Version       string        `json:"version"`
	Profile       string        `json:"profile"`
	Config        string        `json:"config"`
	BuildHash     string        `json:"build_hash"`
	Compatibility string        `json:"compatibility,omitempty"`
	Layout        string        `json:"layout"`
	Changes       layout.Layout `json:"layout_changes"`
	Output        string        `json:"output"`
	// Signatures says, in words, each way in which the release will be signed.
	Signatures []string         `json:"signatures"`
	Packs      []PackSummary    `json:"packs"`
	Binaries   []BinarySummary  `json:"binaries"`
	Packages   []PackageSummary `json:"packages"`
	Included   []FileSummary    `json:"included,omitempty"`
	LeftOut    []LeftOut        `json:"left_out,omitempty"`
}

// PackSummary is one distinct pack.
type PackSummary struct {
	Name  string `json:"name"`
	Side  string `json:"side,omitempty"` // empty when both sides share it
	Files int    `json:"files"`
	Size  int64  `json:"size"` // before compression
}

// BinarySummary is one distinct patched binary.
type BinarySummary struct {
	Name  string        `json:"name"`
	From  string        `json:"from"`
	Areas []AreaSummary `json:"areas"`
}

// AreaSummary says how full a patch area will be.
type AreaSummary struct {
	Name     string `json:"name"`
	Used     int64  `json:"used"`
	Capacity int64  `json:"capacity"`
}

// PackageSummary is one package with its files.
type PackageSummary struct {
	manifests.Package
	Files []FileSummary `json:"files"`
}

// FileSummary is a file and the input that it is made from.
type FileSummary struct {
	Path string `json:"path"`
	From string `json:"from"`
}

func (p *plan) summary() *Summary {
	summary := &Summary{
		Game: p.game.name, Version: p.game.version, Profile: p.Profile.Name, Config: p.Profile.Config,
		BuildHash: p.BuildHash, Compatibility: p.Compatibility, Layout: p.layout.String(), Changes: p.layout,
		Output: p.Profile.Output, Signatures: p.signatures(), Included: summarize(p.included), LeftOut: p.leftOut,
	}
	for _, pack := range p.packs {
		summary.Packs = append(summary.Packs, PackSummary{pack.name, string(pack.side), len(pack.files), pack.size})
	}
	for _, program := range p.programs {
		if program.patch.BuildName != "" {
			areas := areasOf(program.input.image, program.patch)
			summary.Binaries = append(summary.Binaries, BinarySummary{program.name, program.String(), areas})
		}
	}
	for _, pkg := range p.packages {
		summary.Packages = append(summary.Packages, PackageSummary{pkg.manifest(), summarize(pkg.items)})
	}
	return summary
}

func areasOf(image *binpatch.Image, patch binpatch.Patch) []AreaSummary {
	const lengthPrefix = 4
	areas := image.Unpatched()
	return []AreaSummary{
		{areas[0].Name, int64(len(patch.Embedded) + lengthPrefix), areas[0].Size},
		{areas[1].Name, int64(len(patch.Config)), areas[1].Size},
	}
}

func summarize(items []item) (files []FileSummary) {
	for _, planned := range items {
		files = append(files, FileSummary{planned.path, planned.recipe.String()})
	}
	return files
}

func (p *plan) signatures() []string {
	signatures := []string{}
	sign := p.sign()
	if sign.Key == project.Keyless {
		signatures = append(signatures, "release.json (keyless)")
	} else if sign.Key != "" {
		signatures = append(signatures, "release.json (key)")
	}
	if p.signers.codeHook {
		signatures = append(signatures, "Authenticode (hook)")
	} else if p.signers.code != nil {
		signatures = append(signatures, "Authenticode (key)")
	}
	if p.signers.macOS != nil {
		signatures = append(signatures, "macOS (hook)")
	}
	return signatures
}
