package pack

import (
	"cmp"
	"fmt"

	"github.com/fopack/fopack/internal/cache"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
	"github.com/fopack/fopack/signing"
)

// A recipe says how one distinct file is made. Each is made once, however many items name it.
type recipe interface {
	make(build *builder) (content.File, error)
	// inputSize is the number of bytes that go in. Only a pack comes out much smaller.
	inputSize() int64
	// String tells where the bytes come from.
	fmt.Stringer
}

// item is one file of a package or of the release.
type item struct {
	path       string
	executable bool
	recipe     recipe
}

// copyRecipe ships a file as it is.
type copyRecipe struct {
	file   content.File
	origin string
}

func (r *copyRecipe) inputSize() int64 { return r.file.Size }
func (r *copyRecipe) String() string   { return r.origin }

func (r *copyRecipe) make(build *builder) (content.File, error) {
	release, err := build.writing.acquire(build.ctx)
	if err != nil {
		return content.File{}, err
	}
	defer release()
	return r.file.Hashed()
}

// itemsFor makes items of files that exist already.
func itemsFor(files []content.File, origin string) []item {
	items := make([]item, len(files))
	for i, file := range files {
		items[i] = item{file.Path, file.Executable, &copyRecipe{file, origin}}
	}
	return items
}

// packRecipe bakes a resource pack.
type packRecipe struct {
	bakedPack
	side    fomain.Side // empty when both have these files
	origin  string
	size    int64
	sources content.Digest // of the files, if planning has taken it
}

func (r *packRecipe) inputSize() int64 { return r.size }

func (r *packRecipe) String() string {
	if kind := cmp.Or(r.runtime, string(r.side)); kind != "" {
		return r.origin + " (" + kind + ")"
	}
	return r.origin
}

func (r *packRecipe) make(build *builder) (content.File, error) {
	release, err := build.baking.acquire(build.ctx)
	if err != nil {
		return content.File{}, err
	}
	defer release()
	dest, err := build.scratchFile(r.name + postfix.PackExtension)
	if err != nil {
		return content.File{}, err
	}
	task := build.Report.Start("pack "+r.String(), r.size)
	defer task.Done()
	options := build.packOptions
	options.Progress = task.Add
	baked, err := build.cache.Bake(build.ctx, cache.Request{
		Dest: dest, Line: build.Project.DevName + " " + r.String(), Files: r.files, Sources: r.sources, Options: options,
	})
	if err != nil {
		return baked, err
	}
	return build.moveHome(r, baked)
}

// programRecipe patches a binary and then signs it. Either step may have nothing to do.
type programRecipe struct {
	input *binary
	name  string // a signing hook may go by it
	patch binpatch.Patch
	side  *side         // whose config and embedded ZIP are in the patch, if any
	role  contents.Role // empty for a file that is not one of the game's programs
	// foreign marks a third party's file, whose own signature is kept.
	foreign bool
	// shipped, if set, is the outcome of the patch as a finished release has it.
	shipped *shipped
}

// shipped is a binary of a finished release.
type shipped struct {
	file      content.File
	signature *signing.CodeSignature // the publisher's own, if it has one
	keep      bool                   // it is signed as this build would sign it
}

func (r *programRecipe) inputSize() int64 { return r.input.file.Size }
func (r *programRecipe) String() string   { return r.input.file.Path }

func (r *programRecipe) isPatched() bool { return r.patch.BuildName != "" || r.patch.PDBName != "" }

// sameBytes reports whether two recipes are known to give equal files.
func sameBytes(a, b recipe) (bool, error) {
	first, firstIsCopy := a.(*copyRecipe)
	second, secondIsCopy := b.(*copyRecipe)
	if a == b || !firstIsCopy || !secondIsCopy || first.file.Size != second.file.Size {
		return a == b, nil
	}
	firstHashed, err := first.file.Hashed()
	if err != nil {
		return false, err
	}
	secondHashed, err := second.file.Hashed()
	return firstHashed.SHA256 == secondHashed.SHA256, err
}
