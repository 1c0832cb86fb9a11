package pack

import (
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/binpatch"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/manifests"
)

// patchedFile is a scratch copy of an input binary that may still be signed.
// Only an input can be patched and only a patchedFile signed, so the order cannot be reversed.
type patchedFile struct{ diskPath string }

func (r *programRecipe) make(shop *workshop) (content.File, error) {
	sign := shop.signerFor(r)
	if sign == nil && !r.isPatched() {
		return r.input.file, nil
	}
	patched, err := shop.patch(r.input, r.name, r.patch)
	if err == nil && sign != nil {
		err = sign(patched)
	}
	if err != nil {
		return content.File{}, err
	}
	made, err := hashedFile(r.name, patched.diskPath)
	if err == nil && r.patch.BuildName != "" {
		err = shop.noteBinary(made, r)
	}
	return made, err
}

// noteBinary records where the patches are, once it has read them back there: a signing hook may do more than sign.
func (shop *workshop) noteBinary(made content.File, r *programRecipe) error {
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
	shop.mu.Lock()
	defer shop.mu.Unlock()
	shop.binaries = append(shop.binaries, packaged.Describe(made, r.role, record))
	return nil
}

func (shop *workshop) patch(input *binary, name string, patch binpatch.Patch) (patchedFile, error) {
	release, err := shop.writing.acquire(shop.ctx)
	if err != nil {
		return patchedFile{}, err
	}
	defer release()
	diskPath, err := shop.scratchFile(name)
	if err != nil {
		return patchedFile{}, err
	}
	shop.Report.Debugf("patching %s as %s", input.file.Path, name)
	return patchedFile{diskPath}, writeFile(diskPath, func(out *os.File) error {
		return input.file.Read(func(in *content.Reader) error { return fault.In(name, input.image.Write(out, in, patch)) })
	})
}

// signerFor returns how a program is signed, or nil if it is not.
func (shop *workshop) signerFor(r *programRecipe) func(patchedFile) error {
	switch image := r.input.image; {
	case r.foreign && image.Signature == binpatch.Certificate:
	case image.Format == binpatch.PE && shop.signers.code != nil:
		return func(file patchedFile) error { return shop.signCode(file.diskPath) }
	case image.Format == binpatch.MachO && shop.signers.macOS != nil:
		return func(file patchedFile) error { return fault.In(r.name, shop.signMacOS(file)) }
	}
	return nil
}

// signCode puts an Authenticode signature into a program or an installer.
func (shop *workshop) signCode(diskPath string) error {
	release, err := shop.signing.acquire(shop.ctx)
	if err != nil {
		return err
	}
	defer release()
	name := filepath.Base(diskPath)
	shop.Report.Debugf("signing %s", name)
	signature, err := shop.signers.code.Sign(shop.ctx, diskPath)
	if err != nil {
		return fault.In("signing "+name, err)
	}
	if shop.signers.codeHook && signature.Timestamp.IsZero() {
		shop.untimed.Do(func() {
			shop.Report.Warnf("the signing hook adds no timestamp, so its signatures stop being valid when the certificate expires")
		})
	}
	return shop.pinSigner(name, manifests.CodeSigner{Subject: signature.Subject(), CertificateSHA256: signature.CertificateSHA256()})
}

// pinSigner holds all files of a release to one certificate.
func (shop *workshop) pinSigner(name string, signer manifests.CodeSigner) error {
	shop.mu.Lock()
	defer shop.mu.Unlock()
	if shop.pinned != nil && *shop.pinned != signer {
		return fault.Inputf("%s: signed with the certificate %s (%s), but other files of this release with %s (%s)",
			name, signer.CertificateSHA256, signer.Subject, shop.pinned.CertificateSHA256, shop.pinned.Subject)
	}
	shop.pinned = &signer
	return nil
}

func (shop *workshop) signMacOS(file patchedFile) error {
	if err := shop.signers.macOS.Run(shop.ctx, file.diskPath); err != nil {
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
