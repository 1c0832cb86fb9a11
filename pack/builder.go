package pack

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// builder carries out a plan. Every piece of work starts at once and waits for the files that it needs,
// so signing, baking, copying and archiving overlap. The first failure stops the rest.
type builder struct {
	*plan
	ctx        context.Context
	staging    *safefile.Staging
	work       *errgroup.Group
	finalFiles func() (fileLists, error) // assemblePackages, once
	homes      map[recipe]item           // see looseHomes

	baking  slots // a pack uses every core; a second one fills its idle moments
	writing slots // two to a core, since each also waits for the disk
	signing slots

	mu       sync.Mutex
	made     map[recipe]func() (content.File, error)
	written  []manifests.File
	binaries []manifests.Binary
	pinned   *manifests.CodeSigner
}

// slots bounds how many pieces of one kind of work run at once.
type slots chan struct{}

func (s slots) acquire(ctx context.Context) (release func(), _ error) {
	select {
	case s <- struct{}{}:
		return func() { <-s }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func startBuilding(ctx context.Context, p *plan, staging *safefile.Staging) *builder {
	const signingAtOnce = 4 // it mostly waits for a server
	jobs := parallel.Jobs(p.Jobs)
	build := &builder{
		plan: p, staging: staging, homes: p.looseHomes(), made: map[recipe]func() (content.File, error){},
		baking: make(slots, min(jobs, 2)), writing: make(slots, 2*jobs), signing: make(slots, signingAtOnce),
	}
	build.work, build.ctx = errgroup.WithContext(deflate.Remembering(ctx, p.cache.Chunks(staging.Scratch)))
	build.finalFiles = sync.OnceValues(build.assemblePackages)
	if p.signers.release != nil {
		// Asking now makes a dead key service fail the build before the packs are baked.
		build.work.Go(func() error {
			_, err := p.signers.release.Identity(build.ctx)
			return err
		})
	}
	return build
}

// wait returns when all work is done, and the inputs are known to have been of one build.
func (build *builder) wait() error {
	if err := build.work.Wait(); err != nil {
		return err
	}
	return build.checkMarkersAgain()
}

// start begins to make a recipe's file, unless that has begun. The result waits for the file.
func (build *builder) start(r recipe) func() (content.File, error) {
	build.mu.Lock()
	defer build.mu.Unlock()
	if build.made[r] == nil {
		made := sync.OnceValues(func() (content.File, error) { return r.make(build) })
		build.made[r] = made
		if !isSmallCopy(r) {
			build.work.Go(func() error {
				_, err := made()
				return err
			})
		}
	}
	return build.made[r]
}

// isSmallCopy marks work that is left to whoever needs its result: an include may be too many files for a goroutine each.
func isSmallCopy(r recipe) bool {
	switch r.(type) {
	case *copyRecipe, *takenRecipe:
		return r.inputSize() < 1<<20
	}
	return false
}

// file waits for an item to be made.
func (build *builder) file(planned item) (content.File, error) {
	file, err := build.start(planned.recipe)()
	file.Path, file.Executable = planned.path, planned.executable
	return file, err
}

// files waits for all items to be made.
func (build *builder) files(items []item) ([]content.File, error) {
	for _, planned := range items {
		build.start(planned.recipe)
	}
	files := make([]content.File, len(items))
	for i, planned := range items {
		var err error
		if files[i], err = build.file(planned); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// scratchFile returns a new path that ends in the base of name.
func (build *builder) scratchFile(name string) (string, error) {
	dir, err := os.MkdirTemp(build.staging.Scratch, "")
	return filepath.Join(dir, path.Base(name)), err
}

func (build *builder) note(written manifests.File) {
	build.mu.Lock()
	defer build.mu.Unlock()
	build.written = append(build.written, written)
}
