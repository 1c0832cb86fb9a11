package verify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
)

// Below this size, opening a twin costs more than hashing.
const minTwinSize = 1 << 20

// twins spares hashing the copies of a pack that every package and archive holds: comparing bytes is several times faster.
// The keys are the manifest's claims. They only say what to compare with, so a false one changes no digest.
type twins map[content.Digest]*twin

// twin is a loose file that others are compared with. It is hashed once, when first needed.
type twin struct {
	file   release.File
	digest func() (content.Digest, error)
}

// twinsIn takes a tree whose SHA256 fields still hold the claims.
func twinsIn(ctx context.Context, tree release.Tree, task progress.Task) twins {
	found := twins{}
	for _, file := range tree.Files {
		if file.Size >= minTwinSize && found[file.SHA256] == nil && !release.IsContainer(file.Path) {
			found[file.SHA256] = &twin{file, sync.OnceValues(func() (content.Digest, error) { return twins{}.hashFile(ctx, file, task) })}
		}
	}
	return found
}

// digestOf returns the SHA-256 of size bytes of data, which are claimed to have some digest.
func (t twins) digestOf(data io.Reader, size int64, claimed content.Digest, buffer []byte) (content.Digest, error) {
	twin := t[claimed]
	if twin == nil || twin.file.Size != size {
		return hashAll(data, buffer)
	}
	// A twin that cannot be read is reported under its own name.
	digest, err := twin.digest()
	if err != nil {
		return hashAll(data, buffer)
	}
	source, err := twin.file.Open()
	if err != nil {
		return hashAll(data, buffer)
	}
	defer source.Close()
	theirs := make([]byte, len(buffer))
	for offset := int64(0); ; {
		n, err := data.Read(buffer)
		if err != nil && err != io.EOF {
			return content.Digest{}, err
		}
		read, _ := source.ReadAt(theirs[:n], offset)
		if !bytes.Equal(buffer[:n], theirs[:read]) || err == io.EOF && offset+int64(n) != size {
			return hashAll(io.MultiReader(io.NewSectionReader(source, 0, offset), bytes.NewReader(buffer[:n]), data), theirs)
		}
		if offset += int64(n); err == io.EOF {
			return digest, nil
		}
	}
}

func hashAll(data io.Reader, buffer []byte) (content.Digest, error) {
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, data, buffer); err != nil {
		return content.Digest{}, err
	}
	return content.Digest(hash.Sum(nil)), nil
}

// hashFile reads a loose file, by comparing it if it has a twin.
func (t twins) hashFile(ctx context.Context, file release.File, task progress.Task) (digest content.Digest, err error) {
	if twin := t[file.SHA256]; twin != nil && twin.file.Path == file.Path {
		return twin.digest()
	}
	err = file.Read(func(r *io.SectionReader) error {
		digest, err = t.digestOf(watched{ctx, r, task}, file.Size, file.SHA256, make([]byte, min(file.Size+1, bufferSize)))
		return err
	})
	return digest, err
}

// watched is a file that reports its progress, ends with ctx, and must not end early.
type watched struct {
	ctx    context.Context
	source *io.SectionReader
	task   progress.Task
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.source.Read(p)
	w.task.Add(int64(n))
	if offset, _ := w.source.Seek(0, io.SeekCurrent); err == io.EOF && offset < w.source.Size() {
		err = io.ErrUnexpectedEOF
	}
	return n, cmp.Or(w.ctx.Err(), err)
}
