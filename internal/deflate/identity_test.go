package deflate

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A cache would serve old bytes if the output changed and Identity did not.
// When this test fails, change both.
func TestIdentityNamesTheOutput(t *testing.T) {
	assert.Equal(t, "fopack deflate 4", Identity)

	data := slices.Concat(pixels(ChunkSize/4), prose(ChunkSize*3/4), noise(1, ChunkSize), prose(1000))
	for level, want := range []string{
		"3fd78eb8fadc", "d6d77fec2d69", "17474c73369e", "6212fc5bc55e", "9aa9c01fe0eb", "a9207f3793fb", "82cd2cb627b8", "f44e545c045f", "f812d0b1f7ea", "2904bb93b367",
	} {
		digest := sha256.Sum256(streamOf(t, Options{Level: level}, writing(data)))
		assert.Equal(t, want, fmt.Sprintf("%x", digest[:6]), "level %d", level)
	}
}
