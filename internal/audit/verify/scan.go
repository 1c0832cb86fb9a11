package verify

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
)

// scan is the result of reading files once. Every SHA256 in it was computed, none is a claim.
type scan struct {
	tree       release.Tree            // the files that could be read
	members    map[string]release.Tree // of each archive and installer that could be read, by its path
	unreadable map[string]error        // by path
	damaged    map[string]error        // archives and installers, by path
	decoded    map[content.Digest]bool // packs that an earlier run has decoded in full

	release   *release.Release
	packages  []manifests.Package // whose artifacts are opened
	originals originals
	task      progress.Task
	mu        sync.Mutex
}

const bufferSize = 256 << 10

// What a file may be, or an archive may hold, beyond what is listed. The slack lets a change be named, and a bomb is not read.
const (
	slackBytes   = 512 << 20
	slackMembers = 10_000
)

// scanRelease reads the files of a part that are there.
func scanRelease(ctx context.Context, r *release.Release, subset manifests.Subset, reporter progress.Reporter) *scan {
	return scanTree(ctx, r.Filter(func(file content.File) bool { return subset.Has(file.Path) && !file.Special }), r, reporter, subset.Packages...)
}

// scanTree hashes a tree's files in place, on every core. If the tree is a release's,
// the members of those packages' archives and installers are hashed in the same pass.
func scanTree(ctx context.Context, tree release.Tree, of *release.Release, reporter progress.Reporter, packages ...manifests.Package) *scan {
	s := &scan{release: of, packages: packages, members: map[string]release.Tree{}, unreadable: map[string]error{}, damaged: map[string]error{}}
	var total int64
	largestFirst := make([]*content.File, len(tree.Files))
	for i := range tree.Files {
		largestFirst[i] = &tree.Files[i]
		total += tree.Files[i].Size
	}
	slices.SortStableFunc(largestFirst, func(a, b *content.File) int { return cmp.Compare(b.Size, a.Size) })
	s.task = reporter.Start("reading "+tree.Name, total)
	defer s.task.Done()
	// Reading an original again is cheap only on a local disk.
	if of != nil && of.Dir != "" {
		s.originals = originalsIn(ctx, tree.Filter(func(file content.File) bool { return s.checkSize(file) == nil }), s.task)
	}
	// Each fails only when ctx ends, which the caller sees for itself.
	if parallel.Each(ctx, 0, len(largestFirst), func(i int) error {
		file := largestFirst[i]
		var err error
		if file.SHA256, err = s.read(ctx, *file); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.unreadable[file.Path] = err
		}
		return nil
	}) == nil {
		s.tree = tree.Filter(func(file content.File) bool { return s.unreadable[file.Path] == nil })
	}
	return s
}

func (s *scan) checkSize(file content.File) error {
	if listed, _ := s.release.Manifest.File(file.Path); file.Size > listed.Size+slackBytes {
		return compareListed(file, listed)
	}
	return nil
}

func (s *scan) read(ctx context.Context, file content.File) (content.Digest, error) {
	if s.release != nil {
		if err := s.checkSize(file); err != nil {
			return content.Digest{}, err
		}
		if s.isReadable(file.Path) {
			return s.readArtifact(ctx, file)
		}
	}
	return s.originals.hashFile(ctx, file, s.task)
}

func (s *scan) readArtifact(ctx context.Context, file content.File) (content.Digest, error) {
	source, err := s.release.Source(file)
	if err != nil {
		return content.Digest{}, err
	}
	hashing := newHashingReader(ctx, source, s.task)
	listed, _ := s.release.Manifest.File(file.Path)
	members, damage := s.hashMembers(ctx, listed, io.NewSectionReader(hashing, 0, file.Size))
	digest, err := hashing.finish()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
	case damage != nil:
		s.damaged[file.Path] = damage
	default:
		s.members[file.Path] = members
	}
	return digest, fault.In(file.Where, err)
}

func (s *scan) hashMembers(ctx context.Context, listed manifests.File, source *io.SectionReader) (release.Tree, error) {
	bytesLeft, membersLeft := 2*source.Size()+slackBytes, len(listed.Members)+slackMembers
	for _, member := range listed.Members {
		bytesLeft += member.Size
	}
	digests, buffer := map[string]content.Digest{}, make([]byte, bufferSize)
	members, err := release.Members(ctx, listed.Path, source, func(member content.File, data io.Reader) (err error) {
		if bytesLeft, membersLeft = bytesLeft-member.Size, membersLeft-1; bytesLeft < 0 || membersLeft < 0 {
			return fault.Inputf("%s: unpacks to far more than %s lists", member.Path, releaseFile)
		}
		claim, _ := listed.Member(member.Path)
		digests[member.Path], err = s.originals.digestOf(data, member.Size, claim.SHA256, buffer)
		return err
	})
	members.Manifest = s.release.Manifest
	for i, member := range members.Files {
		members.Files[i].SHA256 = digests[member.Path]
	}
	return members, err
}

// isIntact reports whether a file that was read has the bytes that release.json lists.
func (s *scan) isIntact(file content.File) bool {
	listed, _ := s.release.Manifest.File(file.Path)
	return file.SHA256 == listed.SHA256
}

// isReadable reports whether a file is some package's archive or installer, of a kind that is known.
func (s *scan) isReadable(path string) bool {
	return slices.ContainsFunc(s.packages, func(p manifests.Package) bool {
		return slices.ContainsFunc(p.Artifacts, func(shipped manifests.Artifact) bool {
			return shipped.Path == path && shipped.Kind.IsFile() && len(artifact.Readable([]manifests.Artifact{shipped})) > 0
		})
	})
}
