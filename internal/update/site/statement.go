package site

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/signing"
)

// StatementFile lies in the history of a version that has deltas.
const StatementFile = "launcher.dsse.json"

const statementType = "application/vnd.fopack.launcher+json"

// Statement is what the release's key says of a release once deltas lead to it. A build could not know it, or only at a cost to every build.
type Statement struct {
	Release content.Digest `json:"release"` // the identity
	// Contents has the delta.PackDigest of each pack, by the digest of its bytes. A patched copy can be compared with it.
	Contents map[content.Digest]content.Digest `json:"contents"`
	Follows  []Earlier                         `json:"follows"`
}

// Earlier is a release of the same profile that came before another, whatever their versions' names suggest.
type Earlier struct {
	Version  string         `json:"version"`
	Identity content.Digest `json:"identity"`
	Packs    []string       `json:"packs"` // the engine's content hashes, which a manifest of schema 1 lacks
}

// envelope is that of DSSE.
type envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     []byte      `json:"payload"`
	Signatures  []signature `json:"signatures"`
}

type signature struct {
	Sig []byte `json:"sig"`
}

func (s *Statement) sign(key *signing.Key) ([]byte, error) {
	payload, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	sig, err := key.SignPayload(statementType, payload)
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{statementType, payload, []signature{{sig}}})
}

// Statement reads from a site's root what one of the keys has said of a release.
// The error matches fs.ErrNotExist if there is none about that release.
func (s Source) Statement(ctx context.Context, version string, identity content.Digest, keys []*signing.PublicKey) (*Statement, error) {
	dir, err := release.VersionDir(version)
	if err != nil {
		return nil, err
	}
	history := s.Sub(History(dir))
	data, err := history.ReadAtMost(ctx, StatementFile, maxJSON)
	if err != nil {
		return nil, err
	}
	statement, err := openStatement(data, keys)
	if err == nil && statement.Release != identity { // the version was retired, and came back as another release
		statement, err = nil, missing()
	}
	return statement, fault.In(history.Sub(StatementFile).String(), err)
}

func openStatement(data []byte, keys []*signing.PublicKey) (*Statement, error) {
	var signed envelope
	signedBy := func(key *signing.PublicKey) bool {
		return key.VerifyPayload(statementType, signed.Payload, signed.Signatures[0].Sig) == nil
	}
	var statement Statement
	if json.Unmarshal(data, &signed) != nil || signed.PayloadType != statementType || len(signed.Signatures) != 1 ||
		!slices.ContainsFunc(keys, signedBy) || json.Unmarshal(signed.Payload, &statement) != nil {
		return nil, fault.Inputf("is damaged, or is not signed by a trusted key")
	}
	return &statement, nil
}
