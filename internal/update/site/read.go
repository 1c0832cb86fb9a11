package site

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// ErrWrongBytes marks a file that is not the listed one.
var ErrWrongBytes = errors.New("is damaged or was changed")

// Records opens a manifest with the signatures beside it, as a release that has no other file. Nobody has vouched for it yet.
func (s Source) Records(ctx context.Context, manifestName string) (*release.Release, error) {
	manifest, err := s.ReadAtMost(ctx, manifestName, manifests.MaxSize)
	if err != nil {
		return nil, err
	}
	files := []content.File{content.Bytes(manifests.ReleaseFile, manifest)}
	decoded, err := manifests.Decode(manifest)
	if err != nil {
		return nil, fault.In(s.Sub(manifestName).String(), err)
	}
	for _, name := range []string{manifests.BundleFile, manifests.ProvenanceFile} {
		data, err := s.ReadAtMost(ctx, name, manifests.MaxSize)
		// Some hosts answer "forbidden" for what they lack.
		if err == nil {
			files = append(files, content.Bytes(name, data))
		} else if !errors.Is(err, fs.ErrNotExist) && slices.Contains(decoded.Derived(), name) {
			return nil, err
		}
	}
	return release.FromFiles(s.String(), files, io.NopCloser(nil))
}

// Sums has the digest of each stored file, by its name.
type Sums map[string]content.Digest

// Encode returns them as sha256sum writes them.
func (s Sums) Encode() (out []byte) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		out = fmt.Appendf(out, "%s  %s\n", s[name], name)
	}
	return out
}

// Read copies a file to out, and fails unless it is the listed one. It returns the digests of its parts.
func (s Source) Read(ctx context.Context, file File, partSize int64, out io.Writer, progress func(int64)) (Sums, error) {
	sums, whole := Sums{}, sha256.New()
	parts := file.Parts(partSize)
	for i, name := range parts {
		part := whole
		writers := []io.Writer{out, whole}
		if len(parts) > 1 {
			part = sha256.New()
			writers = append(writers, part)
		}
		if err := s.copyPart(ctx, io.MultiWriter(writers...), name, 0, file.sizeOfPart(i, partSize), progress); err != nil {
			return nil, err
		}
		sums[name] = content.Digest(part.Sum(nil))
	}
	return sums, s.checkDigest(file, whole)
}

func (f File) sizeOfPart(i int, partSize int64) int64 {
	if partSize == 0 {
		return f.Size
	}
	return min(partSize, f.Size-int64(i)*partSize)
}

func (s Source) checkDigest(file File, hash hash.Hash) error {
	if found := content.Digest(hash.Sum(nil)); found != file.SHA256 {
		return fault.Inputf("%s: %w: it has SHA-256 %.12s, expected %.12s", s.Sub(file.Name), ErrWrongBytes, found, file.SHA256)
	}
	return nil
}

// copyPart never takes more than the size that is listed.
func (s Source) copyPart(ctx context.Context, out io.Writer, name string, offset, size int64, progress func(int64)) error {
	where := s.Sub(name).String()
	body, err := s.open(ctx, name, offset)
	if err != nil {
		return fault.In(where, err)
	}
	defer body.Close()
	const bufferSize = 256 << 10
	copied, err := io.CopyBuffer(out, content.Watched(ctx, io.LimitReader(body, size-offset), progress), make([]byte, bufferSize))
	if err != nil {
		return fault.In(where, err)
	}
	if offset+copied < size {
		return fault.Inputf("%s: %w: it has %d bytes, expected %d", where, ErrWrongBytes, offset+copied, size)
	}
	if more, _ := io.ReadFull(body, make([]byte, 1)); more > 0 {
		return fault.Inputf("%s: %w: it has more than the %d bytes that are expected", where, ErrWrongBytes, size)
	}
	return nil
}

// Partial is a file on disk that may hold the start of a download.
type Partial interface {
	io.ReaderAt
	io.WriterAt
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
}

// Resume completes a download, and fails unless it is the listed file. It returns the bytes that it fetched.
// What has arrived is kept for the next call, unless it proves wrong.
func (s Source) Resume(ctx context.Context, file File, partSize int64, into Partial, progress func(int64)) (fetched int64, err error) {
	info, err := into.Stat()
	if err != nil {
		return 0, err
	}
	count := func(n int64) { fetched += n; progress(n) }
	// What an earlier run left may be of another version, so it gets a second try from the start.
	for _, held := range slices.Compact([]int64{min(info.Size(), file.Size), 0}) {
		progress(held)
		before := fetched
		if err = s.resumeAt(ctx, file, partSize, into, held, count); !errors.Is(err, ErrWrongBytes) {
			return fetched, err
		}
		progress(before - fetched - held)
	}
	return fetched, errors.Join(err, into.Truncate(0))
}

func (s Source) resumeAt(ctx context.Context, file File, partSize int64, into Partial, held int64, progress func(int64)) error {
	if err := into.Truncate(held); err != nil {
		return err
	}
	whole := sha256.New()
	if _, err := io.Copy(whole, content.Watched(ctx, io.NewSectionReader(into, 0, held), nil)); err != nil {
		return err
	}
	out := io.MultiWriter(io.NewOffsetWriter(into, held), whole)
	for i, name := range file.Parts(partSize) {
		if offset, size := max(0, held-int64(i)*partSize), file.sizeOfPart(i, partSize); offset < size {
			if err := s.copyPart(ctx, out, name, offset, size, progress); err != nil {
				return err
			}
		}
	}
	return s.checkDigest(file, whole)
}

// Has reports whether the start of a file can be had.
func (s Source) Has(ctx context.Context, file File, partSize int64) bool {
	body, err := s.open(ctx, file.Parts(partSize)[0], 0)
	return err == nil && body.Close() == nil
}
