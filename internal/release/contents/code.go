package contents

import (
	"io"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release"
)

// Code is the digest of a program without its config, its embedded resources and its signature.
// That of a file which no packager filled in is the digest of all of it.
func (p *Program) Code() (digest content.Digest, err error) {
	if p.Patched == nil {
		return release.Hash(p.File)
	}
	err = p.File.Examine(func(r *io.SectionReader) (err error) {
		digest, err = p.Patched.CodeDigest(r)
		return err
	})
	return digest, err
}
