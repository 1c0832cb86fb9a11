package image

import (
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/fopack/fopack/internal/fault"
)

// ParseBase reads the name of a base image as container engines take it, with or without oci:// or docker://.
func ParseBase(text string) (name.Digest, error) {
	const hint = "write HOST/REPOSITORY@sha256:...; 'skopeo inspect' prints the digest of a tag"
	// No message may repeat a password.
	_, digest, pinned := strings.Cut(text, "@")
	if !pinned || !strings.HasPrefix(digest, "sha256:") || strings.ContainsAny(digest, "@/") {
		return name.Digest{}, fault.Usagef("base is not pinned by a digest, so two builds could stand on different images").Hintf(hint)
	}
	parsed, err := name.NewDigest(strings.TrimPrefix(strings.TrimPrefix(text, "oci://"), "docker://"))
	if err != nil {
		return parsed, fault.Usagef("base %q does not name an image", text).Hintf(hint)
	}
	return parsed, nil
}
