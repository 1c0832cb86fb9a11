package oci

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

func TestParseReference(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("ab", 32)
	for _, text := range []string{"oci://registry.example/team/game:1.4.0", "oci://localhost:5000/game" + digest, "oci://[::1]:5000/game:v1"} {
		ref, err := ParseReference(text, false)
		require.NoError(t, err)
		assert.Equal(t, text, ref.String())
	}
	for _, text := range []string{
		"registry.example/game:1", "oci://", "oci://game:1", "oci://team/game:1", "oci://registry.example/game",
		"oci://registry.example/Game:1", "oci://registry.example/game:1+2", "oci://ci:hunter2@registry.example/game:1",
		"https://ci:hunter2@registry.example/game:1", "oci://registry.example/a/../b:1",
		"oci://ci:hunter2@registry.example/game" + digest, "oci://ci:hunter2@registry.example", "oci://ci:hunter2/@@registry.example/game:1",
	} {
		_, err := ParseReference(text, false)
		require.Error(t, err, text)
		assert.Equal(t, fault.Usage, fault.KindOf(err))
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// answerOK is the network of a test that must not use one.
type answerOK struct{}

func (answerOK) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestPlainHTTPIsForLoopbackUnlessAskedFor(t *testing.T) {
	for _, c := range []struct {
		registry, url string
		allowed       bool
	}{
		{"127.0.0.1:5000", "http://127.0.0.1:5000/v2/", true},
		{"localhost:5000", "http://[::1]:9000/storage", true},
		{"registry.example", "https://storage.example/blob", true},
		{"registry.example", "http://storage.example/blob", false},
		{"registry.example", "http://127.0.0.1/", false},
		{"127.0.0.1:5000", "http://storage.example/blob", false},
		{"192.168.1.5:5000", "http://192.168.1.5:5000/v2/", false},
		{"localhost.example", "http://localhost.example/v2/", false},
	} {
		for _, asked := range []bool{false, true} {
			ref, err := ParseReference("oci://"+c.registry+"/game:1", asked)
			require.NoError(t, err)
			_, err = guard{answerOK{}, ref}.RoundTrip(httptest.NewRequest(http.MethodGet, c.url, nil)) //nolint:bodyclose // NoBody
			assert.Equal(t, c.allowed || asked, err == nil, "%v, asked: %v", c, asked)
		}
	}
}

func TestUnknownCertificateIsRefused(t *testing.T) {
	s := newServer(t)
	listener := httptest.NewUnstartedServer(http.NotFoundHandler())
	listener.Config.ErrorLog = log.New(io.Discard, "", 0)
	listener.StartTLS()
	defer listener.Close()
	s.host = listener.Listener.Addr().String()
	_, err := s.Open(t.Context(), s.ref("1"))
	require.ErrorContains(t, err, "certificate")
	assert.Equal(t, fault.Unavailable, fault.KindOf(err))
}

func TestManifestOver4MiBIsRefused(t *testing.T) {
	layers := make([]layer, 20_000)
	for i := range layers {
		layers[i].path = fmt.Sprintf("Game-Client-PublicGame/Docs/%d.txt", i)
	}
	_, err := encodeArtifact(layers, label{})
	require.ErrorContains(t, err, "20000 files")
	_, err = encodeArtifact(layers[:15_000], label{})
	assert.NoError(t, err)
}

func FuzzDecodeArtifact(f *testing.F) {
	seed, err := encodeArtifact([]layer{{path: manifests.ReleaseFile, blob: blobOf(nil)}, {path: "a/b", blob: blobOf([]byte("b"))}}, label{})
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if a, err := decodeArtifact(data); err == nil && a.label.Layout != piecesLayout {
			for _, l := range a.layers {
				assert.True(t, filepath.IsLocal(l.path) && l.size >= 0, l.path)
			}
		}
	})
}

func FuzzReference(f *testing.F) {
	f.Add("oci://localhost:5000/game:1.4")
	f.Fuzz(func(t *testing.T, a string) {
		if ref, err := ParseReference(a, false); err == nil {
			assert.NotEmpty(t, ref.parsed.Identifier())
		}
	})
}
