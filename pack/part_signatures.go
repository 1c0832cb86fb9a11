package pack

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/signing"
)

// adoptingSigner takes a program's signed bytes from another part of the same output, if one holds them.
// Timestamps make two signatures differ, and a server's payload must equal the client's runtime.
type adoptingSigner struct {
	signing.CodeSigner
	signed func() map[content.Digest]content.File // by the digest that a signature does not change
}

func adoptSignatures(ctx context.Context, p part, scratch string) signing.CodeSigner {
	return adoptingSigner{p.signers.code, sync.OnceValue(func() map[content.Digest]content.File {
		signed := map[content.Digest]content.File{}
		for _, file := range p.programsOfOtherParts(ctx, scratch) {
			signature, digest, err := readSigned(file)
			if err == nil {
				// An expired signature would otherwise pass from part to part for good.
				_, err = signature.Judge(signing.CodeTrust{}, time.Now())
			}
			if err == nil {
				signed[digest] = file
			}
		}
		return signed
	})}
}

func (s adoptingSigner) Sign(ctx context.Context, diskPath string) (*signing.CodeSignature, error) {
	unsigned, err := content.Stat("", diskPath)
	if err != nil {
		return nil, err
	}
	digest, err := codeDigest(unsigned)
	if err != nil {
		return nil, err
	}
	twin, found := s.signed()[digest]
	if !found {
		return s.CodeSigner.Sign(ctx, diskPath)
	}
	if err := writeFile(diskPath, func(out *os.File) error { return safefile.Copy(ctx, out, twin) }); err != nil {
		return nil, err
	}
	signature, _, err := readSigned(twin)
	return signature, err
}

func codeDigest(file content.File) (digest content.Digest, err error) {
	err = file.Read(func(r *content.Reader) error {
		digest, err = signing.CodeDigest(r, file.Size)
		return err
	})
	return digest, err
}

func readSigned(file content.File) (signature *signing.CodeSignature, digest content.Digest, err error) {
	err = file.Read(func(r *content.Reader) error {
		signature, err = signing.ReadCodeSignature(r, file.Size)
		return err
	})
	if err == nil {
		digest, err = codeDigest(file)
	}
	return signature, digest, err
}

// programsOfOtherParts finds, loose or archived, the files that are named like one of this part's patched programs.
// What cannot be read offers no signature, and is passed over.
func (p part) programsOfOtherParts(ctx context.Context, scratch string) (found []content.File) {
	wanted := func(name string) bool {
		return slices.ContainsFunc(p.programs, func(r *programRecipe) bool { return r.name == path.Base(name) })
	}
	output := p.Profile.Output
	_ = fs.WalkDir(os.DirFS(output), ".", func(name string, entry fs.DirEntry, err error) error {
		diskPath, atTop := filepath.Join(output, name), !strings.Contains(name, "/")
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			if atTop && (p.id.owns(name) || !strings.HasPrefix(name, p.Project.DevName+"-")) {
				return fs.SkipDir
			}
		case wanted(name):
			if file, err := content.Stat(name, diskPath); err == nil {
				found = append(found, file)
			}
		case atTop && release.IsContainer(name) && !slices.Contains(p.archivePaths(), name):
			members, _ := unpack(ctx, diskPath, scratch, wanted)
			found = append(found, members...)
		}
		return nil
	})
	return found
}
