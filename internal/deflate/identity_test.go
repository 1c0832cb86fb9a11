package deflate

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// A cache would serve old bytes if the output changed and Identity did not.
// When this test fails, change both.
func TestIdentityNamesTheOutput(t *testing.T) {
	module := regexp.MustCompile(`klauspost/compress v\S+`).Find(testtool.ReadFile(t, "..", "..", "go.mod"))
	assert.Equal(t, string(module)+", fopack chunks 2", Identity)

	data := slices.Concat(pixels(ChunkSize/4), prose(ChunkSize*3/4), noise(1, ChunkSize), prose(1000))
	for level, want := range []string{
		"3fd78eb8fadc", "666275c04508", "1dfab47b94af", "fb9729132437", "2b7e829c71a1", "404f9fd3c8f7", "b94e4e4bfe50", "d0ac90c71d3c", "799a1ff564fd", "a251a4268d2f",
	} {
		digest := sha256.Sum256(streamOf(t, Options{Level: level}, writing(data)))
		assert.Equal(t, want, fmt.Sprintf("%x", digest[:6]), "level %d", level)
	}
}
