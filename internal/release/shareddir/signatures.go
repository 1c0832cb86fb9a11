package shareddir

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/signing"
)

// adoptingSigner takes a program's signed bytes from another part of the same output, if one holds them.
// Timestamps make two signatures differ, and a server's payload must equal the client's runtime.
type adoptingSigner struct {
	signing.CodeSigner
	signed func() map[content.Digest]content.File // by the digest that a signature does not change
}

// AdoptSignatures wraps a signer. programs are the file names of the part's patched programs.
func (s *Dir) AdoptSignatures(ctx context.Context, signer signing.CodeSigner, devName string, programs []string) signing.CodeSigner {
	return adoptingSigner{signer, sync.OnceValue(func() map[content.Digest]content.File {
		signed := map[content.Digest]content.File{}
		for _, file := range s.programsOfOtherParts(ctx, devName, programs) {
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
	counterpart, found := s.signed()[digest]
	if !found {
		return s.CodeSigner.Sign(ctx, diskPath)
	}
	if err := safefile.WriteInPlace(diskPath, func(out *os.File) error { return safefile.Copy(ctx, out, counterpart) }); err != nil {
		return nil, err
	}
	signature, _, err := readSigned(counterpart)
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
func (s *Dir) programsOfOtherParts(ctx context.Context, devName string, programs []string) (found []content.File) {
	wanted := func(name string) bool { return slices.Contains(programs, path.Base(name)) }
	_ = fs.WalkDir(os.DirFS(s.Output), ".", func(name string, entry fs.DirEntry, err error) error {
		diskPath, atTop := s.path(name), !strings.Contains(name, "/")
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			if atTop && (s.ID.owns(name) || !strings.HasPrefix(name, devName+"-")) {
				return fs.SkipDir
			}
		case wanted(name):
			if file, err := content.Stat(name, diskPath); err == nil {
				found = append(found, file)
			}
		case atTop && artifact.IsContainer(name) && !slices.Contains(s.Archives, name):
			members, _ := unpack(ctx, diskPath, s.Aside.Scratch, wanted)
			found = append(found, members...)
		}
		return nil
	})
	return found
}
