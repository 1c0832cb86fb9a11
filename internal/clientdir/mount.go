package clientdir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/packaged"
)

// localPack is a pack as it lies in the install, with its files open. It holds
// its catalog only once Pair is called, so memory does not grow with the number of packs.
type localPack struct {
	opened              sync.Once
	base, patch         *os.File // patch is nil when there is none
	baseSize, patchSize int64
	summary             summary
	pair                func() (*fores.Pair, error)
	err                 error
	health              Health // unchecked until Health has run
}

// summary is what mounting a pair showed. It holds for as long as the bytes
// that mounting reads are the same, and comparing those is many times quicker.
type summary struct {
	PackHash    uint64 `json:"pack_hash"`
	ContentHash uint64 `json:"content_hash"`
	CommitHash  uint64 `json:"commit_hash"` // of the catalog of the patch
	HasMetadata bool   `json:"has_metadata"`

	// The offsets of the catalogs. PatchCatalog is zero if the patch has no commit.
	BaseCatalog  int64          `json:"base_catalog"`
	PatchCatalog int64          `json:"patch_catalog"`
	Digest       content.Digest `json:"digest"`
}

func (summary) fileTime() int64 { return 0 }

func (s summary) hasCommit() bool { return s.PatchCatalog > 0 }

func summarize(pair *fores.Pair, base, patch *io.SectionReader) (s summary, err error) {
	header := pair.Base.Header
	s = summary{PackHash: uint64(header.PackHash), ContentHash: uint64(pair.Header.ContentHash), BaseCatalog: int64(header.IndexOffset)}
	if pair.Commit != nil {
		s.CommitHash, s.PatchCatalog = uint64(pair.Commit.IndexHash), int64(pair.Commit.IndexOffset)
	}
	_, s.HasMetadata = pair.Lookup(packaged.MetadataFile(fomain.Client))
	s.Digest, err = s.digestOf(base, patch)
	return s, err
}

// digestOf covers each file's size, its header, and all from its catalog on.
func (s summary) digestOf(base, patch *io.SectionReader) (content.Digest, error) {
	hash := sha256.New()
	add := func(file *io.SectionReader, catalog int64) error {
		_, _ = fmt.Fprintln(hash, file.Size(), catalog)
		_, err := io.Copy(hash, io.MultiReader(io.NewSectionReader(file, 0, fores.HeaderSize), io.NewSectionReader(file, catalog, file.Size())))
		return err
	}
	err := errors.Join(add(base, s.BaseCatalog), add(patch, s.PatchCatalog))
	return content.Digest(hash.Sum(nil)), err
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
			local.summary, local.err = in.summaryOf(name, local)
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

func (in *Install) summaryOf(name string, local *localPack) (summary, error) {
	base, patch := io.NewSectionReader(local.base, 0, local.baseSize), io.NewSectionReader(local.patch, 0, local.patchSize)
	if earlier, known := in.summaries.get(name); known {
		if now, err := earlier.digestOf(base, patch); err == nil && now == earlier.Digest {
			return earlier, nil
		}
	}
	pair, err := local.mount()
	if err != nil {
		return summary{}, err
	}
	found, err := summarize(pair, base, patch)
	if err == nil {
		in.summaries.put(name, found)
	}
	return found, err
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
