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
	assert.Equal(t, string(module)+", fopack chunks 1", Identity)

	data := slices.Concat(pixels(ChunkSize/4), prose(ChunkSize*3/4), noise(1, ChunkSize), prose(1000))
	for level, want := range []string{
		"3fd78eb8fadc", "666275c04508", "1dfab47b94af", "fb9729132437", "5573571aaff4", "2b7e829c71a1", "2b7e829c71a1", "e7bdea601c67", "ac9635155dd9", "0cbdfc04d64f",
	} {
		digest := sha256.Sum256(streamOf(t, Options{Level: level}, writing(data)))
		assert.Equal(t, want, fmt.Sprintf("%x", digest[:6]), "level %d", level)
	}
}
