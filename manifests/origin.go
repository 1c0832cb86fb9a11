package manifests

import "slices"

// Origin is the release that another took its binaries from.
type Origin struct {
	Identity Digest `json:"identity"`
	Version  string `json:"version"`
	Profile  string `json:"profile"`
	// BuildHash is that of the binaries themselves, through however many releases they have passed.
	BuildHash string `json:"build_hash"`
}

// AsOrigin describes a release with an identity for one that takes its binaries.
func (r *Release) AsOrigin(identity Digest) *Origin {
	origin := &Origin{Identity: identity, Version: r.Version, Profile: r.Profile, BuildHash: r.BuildHash}
	if r.BinariesFrom != nil {
		origin.BuildHash = r.BinariesFrom.BuildHash
	}
	return origin
}

// WasApprovedAs reports whether the release says that it was signed from the one with an identity.
// Anybody can write that, so it counts only under a trusted signature.
func (r *Release) WasApprovedAs(identity Digest) bool { return slices.Contains(r.Approved, identity) }
