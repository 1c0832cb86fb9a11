package release

import (
	"context"
	"crypto/sha256"
	"io"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

const readSize = 256 << 10

// ReadListed hands a file's bytes to use, which reads them all, and then fails if they are not those that release.json lists.
// So a copy is of the file that was verified, whatever happened to it since.
func ReadListed(ctx context.Context, file content.File, progress func(int64), use func(io.Reader) error) error {
	return file.Examine(func(r *io.SectionReader) error {
		hash := sha256.New()
		if err := use(io.TeeReader(content.Watched(ctx, r, progress), hash)); err != nil {
			return err
		}
		return compareListed(file, content.Digest(hash.Sum(nil)))
	})
}

// CheckListed holds a file that is used in place to release.json, as a copy would be.
func CheckListed(file content.File) error {
	if file.SHA256.IsZero() {
		return nil
	}
	found, err := Hash(file)
	if err != nil {
		return err
	}
	return fault.In(file.Where, compareListed(file, found))
}

func compareListed(file content.File, found content.Digest) error {
	if !file.SHA256.IsZero() && found != file.SHA256 {
		return fault.Inputf("has SHA-256 %s, %s lists %s", found, manifests.ReleaseFile, file.SHA256)
	}
	return nil
}

// CopyListed is ReadListed into a writer.
func CopyListed(ctx context.Context, out io.Writer, file content.File, progress func(int64)) error {
	return ReadListed(ctx, file, progress, func(r io.Reader) error {
		_, err := io.CopyBuffer(struct{ io.Writer }{out}, r, make([]byte, min(readSize, file.Size+1)))
		return err
	})
}

// Listed returns the files of one of a package's artifacts as release.json alone describes them.
// They have sizes and digests, and cannot be opened.
func Listed(manifest *manifests.Release, p manifests.Package, form manifests.Artifact) Tree {
	treeOf := func(listed []manifests.File) Tree {
		tree := Tree{Manifest: manifest}
		for _, file := range listed {
			tree.Files = append(tree.Files, content.File{
				Path: file.Path, Where: file.Path, Size: file.Size, SHA256: file.SHA256, Executable: file.Mode == manifests.ModeExecutable,
			})
		}
		return tree
	}
	r := &Release{Tree: treeOf(manifest.Files)}
	holder := r.Tree
	if form.Kind.IsFile() {
		listed, _ := manifest.File(form.Path)
		holder = treeOf(listed.Members)
	}
	return r.Extract(p, form, holder)
}
