package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
)

// localPack is a pack as it lies in the install, with its files open. It holds
// its catalog only once Pair is called, so memory does not grow with the number of packs.
type localPack struct {
	opened              sync.Once
	base, patch         *os.File // patch is nil when there is none
	baseSize, patchSize int64
	// What mounting the pair showed.
	packHash, contentHash fores.Hash
	commit                *fores.Commit // nil if the patch has none
	hasMetadata           bool

	pair   func() (*fores.Pair, error)
	err    error
	health Health // unchecked until Health has run
}

func (local *localPack) summarize() error {
	pair, err := local.mount()
	if err != nil {
		return err
	}
	local.packHash, local.contentHash, local.commit = pair.Base.Header.PackHash, pair.Header.ContentHash, nil
	if pair.Commit != nil {
		local.commit = new(*pair.Commit) // a copy, which keeps no catalog alive
	}
	_, local.hasMetadata = pair.Lookup(contents.MetadataFile(fomain.Client))
	return nil
}

// Pair mounts a pack by its file name, such as "Art.fores". The pair can be
// read until that pack is written to, or the install is closed.
func (in *Install) Pair(name string) (*fores.Pair, error) {
	local := in.open(name)
	if local.err != nil {
		return nil, local.err
	}
	return local.pair()
}

func (in *Install) open(name string) *localPack {
	in.opening.Lock()
	local := in.packs[name]
	if local == nil {
		local = &localPack{}
		local.pair = sync.OnceValues(local.mount)
		in.packs[name] = local
	}
	in.opening.Unlock()
	local.opened.Do(func() {
		if local.err = in.openFiles(name, local); local.err == nil {
			local.err = local.summarize()
		}
	})
	return local
}

func (in *Install) openFiles(name string, local *localPack) (err error) {
	if err := CheckPackName(name); err != nil {
		return err
	}
	basePath := filepath.Join(in.packDir, name)
	if !isFile(basePath) {
		basePath = filepath.Join(in.installedDir, name)
	}
	if local.base, local.baseSize, err = openRegular(basePath); err != nil {
		return err
	}
	if local.patch, local.patchSize, err = openRegular(in.patchPath(name)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (local *localPack) mount() (*fores.Pair, error) {
	base, err := fores.Open(local.base, local.baseSize)
	if err != nil {
		return nil, fault.In(local.base.Name(), err)
	}
	pair, err := fores.Mount(base, local.patch, local.patchSize)
	if err != nil {
		return nil, fault.In(local.patch.Name(), err)
	}
	return pair, nil
}

func openRegular(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fault.Inputf("%s: is not a regular file", path)
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

// release closes a pack's files, so that the next use finds them as they are then.
func (in *Install) release(name string) {
	in.opening.Lock()
	defer in.opening.Unlock()
	if local := in.packs[name]; local != nil {
		_, _ = local.base.Close(), local.patch.Close() // either may be nil
		delete(in.packs, name)
	}
}
