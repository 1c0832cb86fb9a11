package layout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// What a bake must look like is tested through whole builds, in the package pack.

func TestOnlyTheMainSectionsResourcesPathMoves(t *testing.T) {
	const line = "Common.ResourcesPath=R"
	assert.Equal(t, line+"\n#c\nA=1\n"+line+"2\n", resourcesPathFirst("#c\nA=1\n"+line+"\n"+line+"2\n"))
	for _, unmoved := range []string{"#c\n " + line, "#c\n[S]\n" + line, ""} {
		assert.Equal(t, unmoved, resourcesPathFirst(unmoved))
	}
}

func TestCompatibility(t *testing.T) {
	assert.Equal(t, "c1", Compatibility("#c1\r\nA=1"))
	assert.Equal(t, "c1", Compatibility("Common.ResourcesPath=R\n#c1\n"))
	assert.Equal(t, "forced", Compatibility("#c1\nNetwork.ForceCompatibilityVersion=forced"))
	assert.Empty(t, Compatibility("# a comment\n"))
}

func TestDeepNestingIsRefused(t *testing.T) {
	_, err := parseUsage(`{"Reasons":` + strings.Repeat("[", 1_000_000))
	assert.ErrorContains(t, err, "nested")
}

func FuzzParseUsage(f *testing.F) {
	f.Add(`{"Version":1,"BuildHash":"h","BakingConfigHash":"k","Packs":{"A":["a"],"B":[]},"Reasons":{"a":[1,{"b":null}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := parseUsage(text); err == nil {
			require.NotEmpty(t, parsed.buildHash)
			require.NotNil(t, parsed.packs)
		}
	})
}
