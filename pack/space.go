package pack

import (
	"io"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
)

func (p *planner) checkSpace() { p.needSpace(p.spaceNeeded) }

// needSpace takes a sum that goes by the size of each made file.
func (p *planner) needSpace(spaceNeeded func(sizeOf func(recipe) int64) int64) {
	free, err := safefile.FreeSpace(p.Profile.Output)
	if err != nil {
		p.Report.Debugf("free space is unknown: %v", err)
		return
	}
	if spaceNeeded(recipe.inputSize) <= free {
		return
	}
	if needed := spaceNeeded(p.estimate); needed > free {
		p.fail(fault.Unavailablef("%s: the release needs about %s of disk space, and %s is free",
			p.Profile.Output, humanize.Bytes(uint64(needed)), humanize.Bytes(uint64(free))).
			Hintf("free some space; the previous release stays on disk until the new one is whole"))
	}
}

// spaceNeeded adds up the made files and every artifact.
func (p *plan) spaceNeeded(sizeOf func(recipe) int64) (total int64) {
	homes := p.looseHomes()
	inScratch := func(made recipe) {
		if _, moves := homes[made]; !moves {
			total += sizeOf(made)
		}
	}
	for _, pack := range p.packs {
		inScratch(pack)
	}
	for _, program := range p.programs {
		inScratch(program)
	}
	for _, included := range p.included {
		total += sizeOf(included.recipe)
	}
	for _, pkg := range p.packages {
		for _, planned := range pkg.items {
			total += sizeOf(planned.recipe) * int64(len(pkg.artifacts))
		}
	}
	return total
}

// estimate returns about how large a made file will be.
func (p *planner) estimate(r recipe) int64 {
	pack, isPack := r.(*packRecipe)
	switch {
	case r == nil:
		return 0
	case !isPack || p.packOptions.MinGain == 100:
		return r.inputSize()
	}
	if _, known := p.estimates[pack]; !known {
		p.estimates[pack] = int64(float64(pack.size) * sampleRatio(pack, p.packOptions.Level))
	}
	return p.estimates[pack]
}

// sampleRatio deflates pieces taken at even steps through a pack's bytes, and returns what is left of them.
func sampleRatio(pack *packRecipe, level int) float64 {
	const pieces, pieceSize = 128, 32 << 10
	var sample []byte
	var next int64 // from the start of the current file
	for _, file := range pack.files {
		for ; next < file.Size; next += max(pack.size/pieces, pieceSize) {
			_ = file.Read(func(r *content.Reader) error {
				piece, err := io.ReadAll(io.NewSectionReader(r, next, pieceSize))
				sample = append(sample, piece...)
				return err
			})
		}
		next -= file.Size
	}
	zipped := deflate.Append(nil, sample, level, true)
	if len(zipped) >= len(sample) {
		return 1
	}
	return float64(len(zipped)) / float64(len(sample))
}
