package oci

import (
	"context"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// Judge applies the user's trust policy. Each method fails unless its checks ran and passed.
type Judge interface {
	// Authenticate checks release.json and the bundles over it, and reads nothing else.
	Authenticate(ctx context.Context, r *release.Release) error
	// Verify runs every check on a part of the release.
	Verify(ctx context.Context, r *release.Release, selection manifests.Selection) error
}

// Result says what Publish, Pull or Promote did.
type Result struct {
	Reference string `json:"reference"`
	Digest    string `json:"digest"` // of the OCI manifest
	// Pinned is the reference by digest, which always names these bytes.
	Pinned   string         `json:"pinned"`
	Game     string         `json:"game"`
	Version  string         `json:"version"`
	Profile  string         `json:"profile"`
	Identity content.Digest `json:"identity"`
	Packages []string       `json:"packages"`
	Partial  bool           `json:"partial"`
	// Unchanged reports that the tag or the directory held this release already.
	Unchanged bool `json:"unchanged"`
	// Replaced is the pinned reference that a promoted tag had before.
	Replaced string `json:"replaced,omitempty"`
	// Image names the container image that was pushed, by its digest and as container engines take it.
	Image string `json:"image,omitempty"`

	Bytes            int64 `json:"bytes"` // of all files, equal ones counted each time
	TransferredBytes int64 `json:"transferred_bytes"`
}

func newResult(ref Reference, manifest []byte, r *release.Release, subset manifests.Subset) *Result {
	digest := manifestDigest(manifest)
	result := &Result{
		Reference: ref.String(), Digest: digest, Pinned: ref.withDigest(digest).String(),
		Game: r.Manifest.Game, Version: r.Manifest.Version, Profile: r.Manifest.Profile, Identity: r.Identity, Partial: subset.Partial,
	}
	for _, p := range subset.Packages {
		result.Packages = append(result.Packages, p.Name)
	}
	for _, file := range subset.Files {
		result.Bytes += file.Size
	}
	for _, path := range r.Manifest.Derived() {
		file, _ := r.Find(path)
		result.Bytes += file.Size
	}
	return result
}
