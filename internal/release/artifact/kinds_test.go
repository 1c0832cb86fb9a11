package artifact

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fopack/fopack/manifests"
)

func TestAnArtifactIsNamedAsItsKindSays(t *testing.T) {
	check := func(kind manifests.ArtifactKind) error {
		return CheckNames(&manifests.Release{Packages: []manifests.Package{{Artifacts: []manifests.Artifact{{Kind: kind, Path: "Game.zip"}}}}})
	}
	assert.ErrorContains(t, check("apk"), "does not end in .apk")
	assert.NoError(t, check("zip"))
	assert.NoError(t, check("of-a-later-version"))
}
