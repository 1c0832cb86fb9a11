package verify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
)

// Below this size, opening an original costs more than hashing.
const minOriginalSize = 1 << 20

// originals spares hashing the copies of a pack that every package and archive holds: comparing bytes is several times faster.
// The keys are the manifest's claims. They only say what to compare with, so a false one changes no digest.
type originals map[content.Digest]*original

// original is a loose file that others are compared with. It is hashed once, when first needed.
type original struct {
	file   content.File
	digest func() (content.Digest, error)
}

// originalsIn takes a tree whose SHA256 fields still hold the claims.
func originalsIn(ctx context.Context, tree release.Tree, task progress.Task) originals {
	found := originals{}
	for _, file := range tree.Files {
		if file.Size >= minOriginalSize && found[file.SHA256] == nil && !artifact.IsContainer(file.Path) {
			found[file.SHA256] = &original{file, sync.OnceValues(func() (content.Digest, error) { return originals{}.hashFile(ctx, file, task) })}
		}
	}
	return found
}

// digestOf returns the SHA-256 of size bytes of data, which are claimed to have some digest.
func (t originals) digestOf(data io.Reader, size int64, claimed content.Digest, buffer []byte) (content.Digest, error) {
	original := t[claimed]
	if original == nil || original.file.Size != size {
		return hashAll(data, buffer)
	}
	// An original that cannot be read is reported under its own name.
	digest, err := original.digest()
	if err != nil {
		return hashAll(data, buffer)
	}
	source, err := original.file.Open()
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

// hashFile reads a loose file, by comparing it if it has an original.
func (t originals) hashFile(ctx context.Context, file content.File, task progress.Task) (digest content.Digest, err error) {
	if original := t[file.SHA256]; original != nil && original.file.Path == file.Path {
		return original.digest()
	}
	err = file.Examine(func(r *io.SectionReader) error {
		digest, err = t.digestOf(content.Watched(ctx, r, task.Add), file.Size, file.SHA256, make([]byte, min(file.Size+1, bufferSize)))
		if read, _ := r.Seek(0, io.SeekCurrent); err == nil && read < file.Size {
			return io.ErrUnexpectedEOF
		}
		return err
	})
	return digest, err
}
