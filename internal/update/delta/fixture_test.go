package delta

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing"
)

// listing gives the SHA-256 of the runtime and of every entry.
func (v view) listing() string {
	all := v.files.with(files{"Game.dll": v.runtime})
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(&text, "%s  %s\n", content.Bytes(name, []byte(all[name])).SHA256, name)
	}
	return text.String()
}

// Users keep deltas, so this one must apply for good and is never made again.
// It uses every state of a unit, event of a head, step of a rule and kind of instruction.
func TestVersion1StillApplies(t *testing.T) {
	applyFixture(t, "version1", "update.fodelta")
}

// The client has a signed runtime of an earlier version. The first delta makes the next from its code and
// its embedded resources, in blocks, and the second from its code alone, as machine code.
func TestVersion2StillApplies(t *testing.T) {
	applyFixture(t, "version2", "first.fodelta", "second.fodelta")
}

// A stored delta names the digest of its source, so the bytes that a runtime gives are part of the format.
func TestVersion2SourcesStayTheSame(t *testing.T) {
	fixture := filepath.Join("testdata", "version2")
	var lines []string
	for _, runtime := range treeOf(t, filepath.Join(fixture, "runtimes.zip")).Files {
		var data bytes.Buffer
		require.NoError(t, runtime.Read(func(r *content.Reader) error {
			_, err := data.ReadFrom(r)
			return err
		}))
		for _, from := range []source{codeAlone, codeAndEmbedded} {
			digest, _, err := from.measure(io.NewSectionReader(bytes.NewReader(data.Bytes()), 0, runtime.Size))
			require.NoError(t, err)
			lines = append(lines, fmt.Sprintf("%s  %s, source %d\n", digest, runtime.Path, from))
		}
	}
	require.ElementsMatch(t, slices.Collect(strings.Lines(string(testtool.ReadFile(t, fixture, "sources.txt")))), lines)
}

func applyFixture(t *testing.T, name string, deltas ...string) {
	fixture, dir := filepath.Join("testdata", name), t.TempDir()
	require.NoError(t, treeOf(t, filepath.Join(fixture, "client.zip")).CopyTo(t.Context(), dir))
	key, err := signing.LoadPublicKey(filepath.Join(fixture, "signer.pub"))
	require.NoError(t, err)
	for _, delta := range deltas {
		_, err = made{path: filepath.Join(fixture, delta)}.try(t, dir, ApplyOptions{Key: key})
		require.NoError(t, err)
	}
	require.Equal(t, string(testtool.ReadFile(t, fixture, "result.txt")), viewOf(t, dir, "").listing())
}
