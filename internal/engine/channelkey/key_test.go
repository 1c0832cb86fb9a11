package channelkey

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	publishedSecret = "4a3acbfdb163dec651dfa3194dece676d437029c62a408b4c5ea9114246e4893"
	publishedPublic = "31e0303fd6418d2f8c0e78b91f22e8caed0fbe48656dcf4767e4834f701b8f62"
)

func TestPublicKeyMatchesThePublishedPair(t *testing.T) {
	secret, err := ParseSecret(" " + strings.ToUpper(publishedSecret) + "\r\n")
	require.NoError(t, err)
	assert.Equal(t, publishedSecret+"\n", string(secret.Text()))
	assert.Equal(t, publishedPublic+"\n", string(secret.Public().Text()))
}

func TestGeneratedKeysDiffer(t *testing.T) {
	assert.NotEqual(t, Generate(), Generate())
}

func TestSecretIsNeverPrinted(t *testing.T) {
	assert.Equal(t, "(secret)", fmt.Sprint(Generate()))
	for _, text := range []string{publishedSecret[:63], publishedSecret[:63] + "z"} {
		_, err := ParseSecret(text)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), publishedSecret[:8])
	}
}

func TestPinsAreOneToFourKeys(t *testing.T) {
	pins, err := ParsePins(strings.Repeat(publishedPublic+" ", MaxPins))
	require.NoError(t, err)
	assert.Len(t, pins, MaxPins)

	for list, want := range map[string]string{
		"":                                     "found 0 server keys",
		strings.Repeat(publishedPublic+" ", 5): "found 5 server keys",
		publishedPublic + " abc":               "server key 2: found 3 characters",
	} {
		_, err := ParsePins(list)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParsePublic(f *testing.F) {
	f.Add(publishedPublic)
	f.Add("-----BEGIN PUBLIC KEY-----")
	f.Fuzz(func(t *testing.T, text string) {
		if key, err := ParsePublic(text); err == nil {
			assert.Equal(t, strings.ToLower(strings.TrimSpace(text)), key.String())
		}
	})
}
