package pack

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
)

// patchedFile is a scratch copy of an input binary that may still be signed.
// Only an input can be patched and only a patchedFile signed, so the order cannot be reversed.
type patchedFile struct {
	diskPath string
	digest   content.Digest // as it was written, if known
}

func (r *programRecipe) make(build *builder) (content.File, error) {
	var patched patchedFile
	var err error
	switch {
	case r.shipped != nil:
		patched.diskPath, err = build.take(r.shipped.file)
		if err == nil && build.changesSignature(r) && r.input.image.Format == binpatch.PE && r.input.image.Signature != binpatch.Unsigned {
			err = r.unsign(patched)
		}
	case !build.signs(r) && !r.isPatched():
		return r.input.file, nil
	default:
		patched, err = build.patch(r)
	}
	if err == nil {
		err = build.signProgram(r, patched)
	}
	if err != nil {
		return content.File{}, err
	}
	made, err := content.Stat(r.name, patched.diskPath)
	if made.SHA256 = patched.digest; err == nil {
		made, err = made.Hashed()
	}
	if err == nil && r.patch.BuildName != "" {
		err = build.noteBinary(made, r)
	}
	if err != nil {
		return content.File{}, err
	}
	return build.moveHome(r, made)
}

// noteBinary records where the patches are, once it has read them back there: a signing hook may do more than sign.
func (build *builder) noteBinary(made content.File, r *programRecipe) error {
	record := r.input.image.Record(r.patch)
	err := made.Read(func(in *content.Reader) error {
		image, err := binpatch.Open(in, made.Size)
		if err == nil {
			_, err = image.ReadRecorded(in, record)
		}
		return err
	})
	if err != nil {
		return fault.Inputf("%s: its patches cannot be read back: %w", r.name, err)
	}
	build.mu.Lock()
	defer build.mu.Unlock()
	build.binaries = append(build.binaries, contents.Describe(made, r.role, record))
	return nil
}

func (build *builder) patch(r *programRecipe) (patched patchedFile, _ error) {
	release, err := build.writing.acquire(build.ctx)
	if err != nil {
		return patched, err
	}
	defer release()
	if patched.diskPath, err = build.scratchFile(r.name); err != nil {
		return patched, err
	}
	build.Report.Debugf("patching %s as %s", r.input.file.Path, r.name)
	err = safefile.WriteInPlace(patched.diskPath, func(file *os.File) error {
		out := io.Writer(file)
		if !build.signs(r) { // signing would change it
			digesting := content.Digesting(file)
			out = digesting
			defer func() { patched.digest = digesting.Digest() }()
		}
		return r.input.file.Read(func(in *content.Reader) error { return fault.In(r.name, r.input.image.Write(out, in, r.patch)) })
	})
	return patched, err
}

// unsign removes a signature, since some signing tools add theirs to one that is there.
func (r *programRecipe) unsign(signed patchedFile) error {
	return restoreInPlace(signed.diskPath, func(file *os.File) error { return fault.In(r.name, r.input.image.Restore(file, file, nil, true)) })
}

// restoreInPlace has restore write a private copy over itself, and cuts off what is left. That is safe because no byte moves.
func restoreInPlace(diskPath string, restore func(*os.File) error) error {
	file, err := os.OpenFile(diskPath, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	err = restore(file)
	size, seekErr := file.Seek(0, io.SeekCurrent)
	return errors.Join(err, seekErr, file.Truncate(size), file.Close())
}

// signs reports whether this build gives a program a new signature.
func (p *plan) signs(r *programRecipe) bool {
	image := r.input.image
	if r.foreign && (image.Signature == binpatch.Certificate || image.Format == binpatch.PE && p.leavesThirdParties()) || r.shipped != nil && r.shipped.keep {
		return false
	}
	return image.Format == binpatch.PE && p.signers.code != nil || image.Format == binpatch.MachO && p.signers.macOS != nil
}

func (p *plan) signsByHook(r *programRecipe) bool {
	return p.signs(r) && (r.input.image.Format == binpatch.MachO || p.signers.codeHook)
}

// changesSignature also reports a third party's file that loses the publisher's signature, since the profile now leaves those unsigned.
func (p *plan) changesSignature(r *programRecipe) bool {
	return p.signs(r) || r.foreign && p.leavesThirdParties() && r.shipped != nil && r.shipped.signature != nil && !r.shipped.keep
}

func (build *builder) signProgram(r *programRecipe, file patchedFile) error {
	switch signs := build.signs(r); {
	case signs && r.input.image.Format == binpatch.PE:
		return build.signCode(file.diskPath)
	case signs:
		return fault.In(r.name, build.signMacOS(file))
	case r.shipped != nil && r.shipped.keep && r.shipped.signature != nil:
		return build.pinCertificate(r.name, r.shipped.signature)
	}
	return nil
}

// signCode puts an Authenticode signature into a program or an installer.
func (build *builder) signCode(diskPath string) error {
	release, err := build.signing.acquire(build.ctx)
	if err != nil {
		return err
	}
	defer release()
	name := filepath.Base(diskPath)
	build.Report.Debugf("signing %s", name)
	signature, err := build.signers.code.Sign(build.ctx, diskPath)
	if err != nil {
		return fault.In("signing "+name, err)
	}
	if err := build.checkTimestamp(signature); err != nil {
		return fault.In("signing "+name, err)
	}
	return build.pinCertificate(name, signature)
}

func (build *builder) signMacOS(file patchedFile) error {
	if err := build.signers.macOS.Run(build.ctx, file.diskPath); err != nil {
		return err
	}
	signed, err := content.Stat("", file.diskPath)
	if err != nil {
		return err
	}
	return signed.Read(func(r *content.Reader) error {
		image, err := binpatch.Open(r, signed.Size)
		if err != nil {
			return err
		}
		if image.Signature != binpatch.Certificate {
			return fault.Inputf("the macOS hook succeeded, but left no signature made with a certificate")
		}
		return image.CheckPageHashes(r)
	})
}
