package verify

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

// origin is who made a Windows binary.
type origin int

const (
	included  origin = iota // not part of any package
	companion               // a third party; the publisher signs it if they have not
	game
)

// codeAudit gathers the three Authenticode rows.
type codeAudit struct {
	pin                            *manifests.CodeSigner
	signatures, chains, timestamps tally
	signers, thirdParties          []string
	stamped                        int
	unsigned                       []error // of the game, where nothing asked for a signature
}

func isSignable(name string) bool {
	return slices.Contains([]string{".exe", ".dll", ".msi"}, strings.ToLower(path.Ext(name)))
}

func (v *verifier) checkAuthenticode() []Check {
	var audit codeAudit
	if v.release != nil {
		audit.pin = v.release.Manifest.Signers.Authenticode
	}
	origins := v.origins()
	files := v.distinct(isSignable)
	for _, file := range files {
		v.auditFile(&audit, file, origins[file.SHA256])
	}
	// Dropping the pin from release.json does not excuse a stripped signature.
	if v.release != nil && audit.signatures.compared > 0 {
		audit.signatures.fail(errors.Join(audit.unsigned...))
	}
	if len(files) == 0 {
		return []Check{v.lacking("Windows binary").check("Authenticode")}
	}
	return audit.rows()
}

func (v *verifier) origins() map[content.Digest]origin {
	origins := map[content.Digest]origin{}
	note := func(program *contents.Program, from origin) {
		if program.Image != nil && program.Image.Format == binpatch.PE {
			origins[program.File.SHA256] = max(origins[program.File.SHA256], from)
		}
	}
	for _, view := range v.views {
		for _, program := range view.Programs {
			note(program, companion)
		}
		for _, program := range view.gamePrograms() {
			note(program, game)
		}
		for _, payload := range view.payloads {
			note(payload.Program, game)
		}
	}
	for _, file := range v.scanned.tree.Files {
		// No view holds a binary that was changed, and how it is signed now may tell who changed it.
		listed, _ := v.release.Manifest.File(file.Path)
		_, isPatched := v.release.Manifest.Binary(path.Base(file.Path), listed.SHA256)
		if _, opened := v.scanned.members[file.Path]; isPatched || opened && artifact.IsInstaller(file.Path) {
			origins[file.SHA256] = game
		}
	}
	return origins
}

func (v *verifier) auditFile(audit *codeAudit, file content.File, from origin) {
	var signature *signing.CodeSignature
	err := file.Examine(func(r *io.SectionReader) (err error) {
		signature, err = signing.ReadCodeSignature(r, r.Size())
		return err
	})
	pinned := signature != nil && audit.pin != nil && audit.pin.Pins(signature.CertificateSHA256())
	switch {
	case errors.Is(err, signing.ErrNotSigned):
		if audit.pin != nil && (from == game || from == companion && !audit.pin.OwnFilesOnly) || v.Policy.NeedsAuthenticode && from == game {
			audit.signatures.fail(asDamage(err))
		} else if from == game {
			audit.unsigned = append(audit.unsigned, asDamage(err))
		}
	case from != game && !pinned:
		v.noteThirdParty(audit, file, signature, err)
	case err != nil:
		audit.signatures.fail(asDamage(err))
	case audit.pin != nil && !pinned:
		audit.signatures.fail(asDamage(in(file, "is signed by %q with certificate %s, and %s pins %q with certificate %s", signature.Subject(),
			short(signature.CertificateSHA256()), releaseFile, audit.pin.Subject, short(audit.pin.CertificateSHA256))))
	case pinned && signature.Subject() != audit.pin.Subject:
		audit.signatures.failf("%s: names %q as the signer of its code, and that certificate is of %q", releaseFile, audit.pin.Subject, signature.Subject())
	default:
		v.judge(audit, file, signature)
	}
}

func (v *verifier) noteThirdParty(audit *codeAudit, file content.File, signature *signing.CodeSignature, err error) {
	if signature != nil {
		audit.thirdParties = append(audit.thirdParties, fmt.Sprintf("%s by %q", path.Base(file.Path), signature.Subject()))
	}
	if errors.Is(err, signing.ErrChanged) || errors.Is(err, signing.ErrBadSignature) {
		v.Reporter.Warnf("%v; it is a third party's signature", err)
	}
}

func (v *verifier) judge(audit *codeAudit, file content.File, signature *signing.CodeSignature) {
	audit.signatures.compared++
	if signer := fmt.Sprintf("%q", signature.Subject()); !slices.Contains(audit.signers, signer) {
		audit.signers = append(audit.signers, signer)
	}
	if !signature.Timestamp.IsZero() {
		audit.stamped++
	} else if v.Policy.NeedsTimestamps {
		audit.timestamps.fail(in(file, "has no timestamp, and timestamp roots were given"))
	}
	judgement, err := signature.Judge(v.Policy.CodeTrust, v.Now)
	if err != nil {
		audit.chains.fail(fault.In(file.Where, err))
	}
	if judgement.ChainChecked {
		audit.chains.compared++
	}
	if judgement.TimestampChecked {
		audit.timestamps.compared++
	}
}

func (a *codeAudit) rows() []Check {
	var others string
	if len(a.thirdParties) > 0 {
		others = "; not judged: " + strings.Join(a.thirdParties, ", ")
	}
	signed := a.signatures.compared
	detail := fmt.Sprintf("%s signed by %s", count(signed, "distinct file"), strings.Join(a.signers, ", "))
	rows := []Check{a.signatures.result("Authenticode", detail+others, skip{NotApplicable, "the game's binaries are not signed" + others})}
	if signed == 0 {
		return rows
	}
	unstamped := skip{NotChecked, "no trusted root vouches for the timestamp authority"}
	if a.stamped == 0 {
		unstamped = skip{NotApplicable, "the signatures have none"}
	} else if len(a.chains.problems) > 0 {
		unstamped.reason = "a certificate or a timestamp was refused above"
	}
	if a.timestamps.compared < a.stamped {
		a.timestamps.compared = 0
	}
	return append(rows,
		a.chains.result("certificate chains", "lead to the trusted roots", skip{NotChecked, "no Authenticode roots were given"}),
		a.timestamps.result("timestamps", fmt.Sprintf("%d of %s, by a trusted authority", a.stamped, count(signed, "signature")), unstamped))
}
