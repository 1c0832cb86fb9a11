package diff

import (
	"strings"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

func (c *comparison) checkSigners() error {
	if c.old.Manifest == nil || c.new.Manifest == nil {
		return nil
	}
	old, updated := c.old.Manifest.Signers, c.new.Manifest.Signers
	// A candidate is signed after the gate, and nothing ships one without being told to.
	if old.Release != nil && updated.Release == nil && updated.Authenticode == nil {
		c.note("the new release is not signed yet, so its signers are not compared: run diff again after 'fopack sign'")
		return nil
	}
	// Windows goes by the subject, so a renewed certificate is the same signer.
	if before, after := codeSigner(old.Authenticode), codeSigner(updated.Authenticode); old.Authenticode != nil && before != after {
		c.find(finding.CodeSigner, "", "players on Windows",
			"the Authenticode signer changed from %s to %s, so Windows and rules that trust the old one treat the game as new", before, after)
	}
	before, after := releaseSigner(old.Release), releaseSigner(updated.Release)
	if old.Release == nil || before == after {
		return nil
	}
	rotated, err := c.trustsBoth(old.Release, updated.Release)
	if rotated {
		c.note("the release key was rotated from %s to %s: whoever verifies needs the trust file that has both", before, after)
	} else {
		c.find(finding.ReleaseSigner, "", "whoever verifies, pulls or applies releases",
			"the release signer changed from %s to %s, so whoever trusts the old one refuses the new release", before, after)
	}
	return err
}

func (c *comparison) trustsBoth(old, updated *manifests.ReleaseSigner) (bool, error) {
	if updated == nil || c.options.Trust == nil {
		return false, nil
	}
	trust, err := c.options.Trust()
	accepts := func(s *manifests.ReleaseSigner) bool {
		return trust.Accept(signing.Identity{Key: s.Key, Subject: s.Identity, Issuer: s.Issuer}) == nil
	}
	return trust != nil && accepts(old) && accepts(updated), err
}

func releaseSigner(s *manifests.ReleaseSigner) string {
	switch {
	case s == nil:
		return "none"
	case s.Key != "":
		return "key " + s.Key
	}
	// A workflow that runs for each tag signs under a new name every time.
	workflow, _, _ := strings.Cut(s.Identity, "@refs/tags/")
	return workflow + " at " + s.Issuer
}

func codeSigner(s *manifests.CodeSigner) string {
	if s == nil {
		return "none"
	}
	return s.Subject
}
