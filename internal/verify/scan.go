package verify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"slices"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// scan is the result of reading files once. Every SHA256 in it was computed, none is a claim.
type scan struct {
	tree       release.Tree            // the files that could be read
	members    map[string]release.Tree // of each archive and installer that could be read, by its path
	unreadable map[string]error        // by path
	damaged    map[string]error        // archives and installers, by path

	release *release.Release
	mu      sync.Mutex
}

// scanRelease reads the files of a part that are there.
func scanRelease(ctx context.Context, r *release.Release, part manifests.Part, reporter progress.Reporter) *scan {
	wanted := map[string]bool{}
	for _, file := range part.Files {
		wanted[file.Path] = true
	}
	return scanTree(ctx, r.Filter(func(file release.File) bool { return wanted[file.Path] && !file.Special }), r, reporter)
}

// scanTree hashes a tree's files in place, on every core. If the tree is a release's,
// the members of its archives and installers are hashed in the same pass.
func scanTree(ctx context.Context, tree release.Tree, of *release.Release, reporter progress.Reporter) *scan {
	s := &scan{release: of, members: map[string]release.Tree{}, unreadable: map[string]error{}, damaged: map[string]error{}}
	var total int64
	largestFirst := make([]*release.File, len(tree.Files))
	for i := range tree.Files {
		tree.Files[i].SHA256 = content.Digest{}
		largestFirst[i] = &tree.Files[i]
		total += tree.Files[i].Size
	}
	slices.SortStableFunc(largestFirst, func(a, b *release.File) int { return cmp.Compare(b.Size, a.Size) })
	task := reporter.Start("reading "+tree.Name, total)
	defer task.Done()
	// Each fails only when ctx ends, which the caller sees for itself.
	_ = parallel.Each(ctx, 0, len(largestFirst), func(i int) error {
		if err := s.read(ctx, largestFirst[i], task); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.unreadable[largestFirst[i].Path] = err
		}
		return nil
	})
	s.tree = tree.Filter(func(file release.File) bool { return !file.SHA256.IsZero() })
	return s
}

func (s *scan) read(ctx context.Context, file *release.File, task progress.Task) error {
	if s.release == nil || !s.release.Manifest.IsArtifact(file.Path) {
		return file.Read(func(r *io.SectionReader) (err error) {
			file.SHA256, err = newHashingReader(ctx, r, task).finish()
			return err
		})
	}
	source, err := s.release.Source(*file)
	if err != nil {
		return err
	}
	hashing := newHashingReader(ctx, source, task)
	listed, _ := s.release.Manifest.File(file.Path)
	members, damage := hashMembers(ctx, listed, io.NewSectionReader(hashing, 0, file.Size))
	if file.SHA256, err = hashing.finish(); err != nil {
		return fault.In(file.Where, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if damage != nil {
		s.damaged[file.Path] = damage
	} else {
		s.members[file.Path] = members
	}
	return nil
}

const bufferSize = 256 << 10

func hashMembers(ctx context.Context, listed manifests.File, source *io.SectionReader) (release.Tree, error) {
	// The slack lets a changed member be named. A bomb is refused before it is inflated.
	allowance := 2*source.Size() + 512<<20
	for _, member := range listed.Members {
		allowance += member.Size
	}
	digests, buffer := map[string]content.Digest{}, make([]byte, bufferSize)
	members, err := release.Members(ctx, listed.Path, source, func(member release.Entry, data io.Reader) error {
		if allowance -= member.Size; allowance < 0 {
			return fault.Inputf("%s: unpacks to far more than %s lists", member.Path, manifests.ReleaseFile)
		}
		hash := sha256.New()
		_, err := io.CopyBuffer(hash, data, buffer)
		digests[member.Path] = content.Digest(hash.Sum(nil))
		return err
	})
	for i, member := range members.Files {
		members.Files[i].SHA256 = digests[member.Path]
	}
	return members, err
}

// hashingReader hashes a file from the reads that someone else makes, so that it is fetched once.
// What they skip, it reads itself.
type hashingReader struct {
	ctx    context.Context
	source *io.SectionReader
	task   progress.Task

	mu     sync.Mutex
	hash   hash.Hash
	hashed int64
}

func newHashingReader(ctx context.Context, source *io.SectionReader, task progress.Task) *hashingReader {
	return &hashingReader{ctx: ctx, source: source, task: task, hash: sha256.New()}
}

func (h *hashingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := h.source.ReadAt(p, offset)
	h.mu.Lock()
	defer h.mu.Unlock()
	// A long jump for a short read is for a directory or a header, and the reader will come back.
	if offset+int64(n) <= h.hashed || offset-h.hashed > 16*int64(n) {
		return n, cmp.Or(h.ctx.Err(), err)
	}
	if gapErr := h.catchUp(offset); gapErr != nil {
		return 0, gapErr
	}
	h.add(p[h.hashed-offset : n])
	return n, cmp.Or(h.ctx.Err(), err)
}

func (h *hashingReader) add(data []byte) {
	h.hash.Write(data)
	h.hashed += int64(len(data))
	h.task.Add(int64(len(data)))
}

func (h *hashingReader) catchUp(end int64) error {
	buffer := make([]byte, min(bufferSize, max(0, end-h.hashed)))
	for h.hashed < end {
		chunk := buffer[:min(int64(len(buffer)), end-h.hashed)]
		if n, err := h.source.ReadAt(chunk, h.hashed); n < len(chunk) {
			return err
		}
		if err := h.ctx.Err(); err != nil {
			return err
		}
		h.add(chunk)
	}
	return nil
}

// finish reads what is left, and returns the zero digest on an error.
func (h *hashingReader) finish() (content.Digest, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.catchUp(h.source.Size()); err != nil {
		return content.Digest{}, err
	}
	return content.Digest(h.hash.Sum(nil)), nil
}
