package pack

import (
	"os"
	"slices"
	"time"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/remote"
)

const hookKey = "Packaging.CodeSigningHook"

// signers holds whatever signs this release. Each is nil when the release is not signed that way.
type signers struct {
	release  *remote.ReleaseSigner
	code     signing.CodeSigner
	codeHook bool // code is a program of the game's
	macOS    *signing.Hook
	date     time.Time // of the SBOM
}

// sign returns the profile's signing settings, which are empty for an unsigned build.
func (p *plan) sign() project.Sign {
	if p.Unsigned || p.Profile.Sign == nil {
		return project.Sign{}
	}
	return *p.Profile.Sign
}

func (p *plan) signsMacOS() bool { return p.sign().MacOS != nil }

func (p *plan) trust() project.Trust {
	if p.Profile.Trust == nil {
		return project.Trust{}
	}
	return *p.Profile.Trust
}

// openReleaseSigner starts to decrypt the key, which takes as long as the rest of planning. The result waits for it.
func (p *planner) openReleaseSigner() (unlocked func() error) {
	var err error
	p.signers.date, err = manifests.SBOMDate(os.Getenv("SOURCE_DATE_EPOCH"))
	p.fail(err)
	sign := p.sign()
	options := remote.ReleaseOptions{Key: sign.Key, Password: p.KeyPassword}
	if sign.Key == "" {
		return func() error { return nil }
	}
	if sign.Sigstore != nil {
		options.Fulcio, options.Rekor = sign.Sigstore.Fulcio, sign.Sigstore.Rekor
	}
	switch trust := p.trust(); {
	case trust.Key != "":
		options.Trust, err = signing.TrustKey(trust.Key)
		p.fail(err)
	case trust.TrustedRoot != "":
		options.Trust, err = signing.TrustIdentity(trust.Identity, trust.Issuer, trust.TrustedRoot)
		p.fail(err)
	case trust.Identity != "":
		options.Trust = signing.TrustName(trust.Identity, trust.Issuer)
	}
	signer, err := remote.OpenReleaseSigner(p.ctx, options)
	if err != nil {
		return func() error { return err }
	}
	p.signers.release = signer
	done := make(chan error, 1)
	go func() { done <- signer.Preflight(p.ctx) }()
	return func() error { return <-done }
}

func (p *planner) openCodeSigners() {
	sign := p.sign()
	if sign.MacOS != nil {
		var err error
		p.signers.macOS, err = signing.NewHook(sign.MacOS.Hook)
		p.fail(err)
	}
	hasPE := slices.ContainsFunc(p.programs, func(r *programRecipe) bool { return r.input.image.Format == binpatch.PE })
	if sign.Authenticode != nil {
		p.openAuthenticode(*sign.Authenticode)
	} else if hook := p.game.file(hookKey); hook != "" && hasPE && !p.Unsigned {
		p.openAuthenticode(project.Authenticode{Hook: hook})
	}
	for _, program := range p.programs {
		if image := program.input.image; image.Format == binpatch.PE && image.Signature != binpatch.Unsigned && !program.foreign && program.shipped == nil {
			p.reportSignedInput(program)
		}
	}
}

func (p *planner) reportSignedInput(program *programRecipe) {
	if p.signers.code != nil {
		p.warnf("%s: is already signed; that signature is stripped, and the file is signed again once it is patched", program.input.file.Disk())
	} else if program.isPatched() {
		p.warnf("%s: is already signed; that signature is stripped, because patching breaks it", program.input.file.Disk())
	}
}

func (p *planner) openAuthenticode(settings project.Authenticode) {
	trust, err := signing.LoadCodeTrust(p.trust().AuthenticodeRoots, p.trust().TimestampRoots)
	p.fail(err)
	options := remote.CodeOptions{
		Hook: settings.Hook, Key: settings.Key, Password: p.CodePassword, Certificate: settings.Certificate, Timestamp: settings.Timestamp,
		Description: p.game.name, Trust: trust, Notify: p.Report.Infof,
	}
	if p.cache != nil && !p.checkOnly {
		options.ReuseDir = p.cache.SignaturesDir()
	}
	signer, warnings, err := remote.OpenCodeSigner(p.ctx, options)
	for _, warning := range warnings {
		p.warnf("%s", warning)
	}
	if !p.fail(fault.In("Authenticode", err)) {
		p.signers.code, p.signers.codeHook = signer, settings.Hook != ""
	}
}

// leavesThirdParties reports that the profile signs only the game's own files.
func (p *plan) leavesThirdParties() bool {
	code := p.sign().Authenticode
	return code != nil && code.ThirdParties == project.LeaveThirdParties
}

// checkTimestamp holds a hook to the rule that a key is held to.
func (p *plan) checkTimestamp(signature *signing.CodeSignature) error {
	code := p.sign().Authenticode
	if !signature.Timestamp.IsZero() || code != nil && slices.Contains(code.Timestamp, project.NoTimestamp) {
		return nil
	}
	return fault.Inputf("the signing hook adds no timestamp, so the signature would stop being valid when the certificate expires").
		Hintf("have the hook ask a timestamp server; to do without, name it in sign.authenticode.hook and write 'timestamp: %s' beside it", project.NoTimestamp)
}

// pinCertificate holds all files of a release to one subject. A service may renew its certificate in the middle of a build.
func (build *builder) pinCertificate(name string, signature *signing.CodeSignature) error {
	build.mu.Lock()
	defer build.mu.Unlock()
	if build.pinned == nil {
		build.pinned = &manifests.CodeSigner{Subject: signature.Subject(), CertificateSHA256: signature.CertificateSHA256(), OwnFilesOnly: build.leavesThirdParties()}
	}
	if build.pinned.Subject != signature.Subject() {
		return fault.Inputf("%s: is signed by %q, but other files of this release by %q", name, signature.Subject(), build.pinned.Subject).
			Hintf("if the signer has just changed, run the command again; a release that lends its binaries needs 'fopack sign' first")
	}
	build.pinned.Add(signature.CertificateSHA256())
	return nil
}
