package signing

import (
	"context"
	"crypto"
	"encoding/asn1"
	"fmt"
	"os"
	"time"

	"github.com/sassoftware/relic/v8/lib/authenticode"
	"github.com/sassoftware/relic/v8/lib/pkcs7"
	"github.com/sassoftware/relic/v8/lib/pkcs9"
)

// CodeSigner puts Authenticode signatures into PE and MSI files. It is safe for concurrent use.
type CodeSigner interface {
	// Sign signs the file in place, replacing any signature, and returns the new one. The
	// file is a scratch copy, so errors leave it to the caller to name the original.
	Sign(ctx context.Context, path string) (*CodeSignature, error)
}

// Timestamper obtains an RFC 3161 token over the bytes of a signature.
type Timestamper interface {
	// Timestamp returns a token, and which of the Servers gave it.
	Timestamp(ctx context.Context, signature []byte) (token []byte, server string, err error)
	// Servers names the servers. A signature is reused only while its server is among them.
	Servers() []string
}

// Authenticode is the [CodeSigner] that signs in process.
type Authenticode struct {
	// Key supplies the private key when a signature has to be made.
	Key   func() (*Key, error)
	Chain Chain
	// Timestamper is nil for signatures without a timestamp.
	Timestamper Timestamper
	// Description is the program name that Windows shows when it asks for consent.
	Description string
	// Trust must accept every signature, new or reused.
	Trust CodeTrust
	// ReuseDir, if set, keeps finished signatures for later runs.
	ReuseDir string
}

// Sign implements [CodeSigner].
func (a *Authenticode) Sign(ctx context.Context, path string) (signature *CodeSignature, err error) {
	err = withSignable(path, os.O_RDWR, func(file *os.File, parsed signable) error {
		digest, err := parsed.digest(crypto.SHA256)
		if err != nil {
			return err
		}
		if signature = a.reusable(digest); signature == nil {
			if signature, err = a.create(ctx, parsed, digest); err != nil {
				return err
			}
		}
		return parsed.attach(file, signature.raw)
	})
	return signature, err
}

func (a *Authenticode) create(ctx context.Context, file signable, digest []byte) (*CodeSignature, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	subject, err := file.subject(digest)
	if err != nil {
		return nil, err
	}
	message, err := a.signSubject(subject)
	if err != nil {
		return nil, err
	}
	server, err := a.addTimestamp(ctx, &message.Content.SignerInfos[0])
	if err != nil {
		return nil, err
	}
	raw, err := message.Marshal()
	if err != nil {
		return nil, err
	}
	signature, err := a.check(raw)
	if err != nil {
		return nil, fmt.Errorf("the new signature does not verify: %w", err)
	}
	a.keep(signature, server)
	return signature, nil
}

func (a *Authenticode) signSubject(subject []byte) (*pkcs7.ContentInfoSignedData, error) {
	key, err := a.Key()
	if err != nil {
		return nil, err
	}
	if err := a.Chain.checkKey(key); err != nil {
		return nil, err
	}
	builder := pkcs7.NewBuilder(key.signer, a.Chain.embedded(), crypto.SHA256)
	if err := builder.SetContent(authenticode.OidSpcIndirectDataContent, asn1.RawValue{FullBytes: subject}); err != nil {
		return nil, err
	}
	purpose := authenticode.SpcSpStatementType{Type: authenticode.OidSpcIndividualPurpose}
	if err := builder.AddAuthenticatedAttribute(authenticode.OidSpcStatementType, purpose); err != nil {
		return nil, err
	}
	var program authenticode.SpcSpOpusInfo
	if a.Description != "" {
		program.ProgramName = authenticode.NewSpcString(a.Description)
	}
	if err := builder.AddAuthenticatedAttribute(authenticode.OidSpcSpOpusInfo, program); err != nil {
		return nil, err
	}
	return builder.Sign()
}

func (a *Authenticode) addTimestamp(ctx context.Context, signer *pkcs7.SignerInfo) (server string, err error) {
	if a.Timestamper == nil {
		return "", nil
	}
	token, server, err := a.Timestamper.Timestamp(ctx, signer.EncryptedDigest)
	if err != nil {
		return "", err
	}
	return server, signer.UnauthenticatedAttributes.Add(pkcs9.OidSpcTimeStampToken, asn1.RawValue{FullBytes: token})
}

// check holds a signature to what verify will ask of it.
func (a *Authenticode) check(raw []byte) (*CodeSignature, error) {
	signature, err := parseCodeSignature(raw)
	if err != nil {
		return nil, err
	}
	_, err = signature.Judge(a.Trust, time.Now())
	return signature, err
}
