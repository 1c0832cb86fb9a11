package binpatch_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/format/binpatch"
)

// requireReadsBack checks all that a reader gets with no record.
func requireReadsBack(t *testing.T, input []byte, patch binpatch.Patch, what string) {
	t.Helper()
	arrays, data := scan(t, input).Unpatched(), apply(t, input, patch)
	src := bytes.NewReader(data)
	patched, err := scan(t, data).ReadPatched(src)
	require.NoError(t, err, what)
	require.Equal(t, arrays[0].Range, patched.EmbeddedArea, what)
	require.Equal(t, arrays[1].Range, patched.ConfigArea, what)
	require.True(t, bytes.Equal(patch.Config, patched.Config), what)
	require.True(t, bytes.Equal(patch.Embedded, part(data, patched.EmbeddedZip)), what)
	for _, hint := range []string{"Renamed", patch.BuildName[:4], ""} {
		names, err := patched.BuildNames(src, hint)
		require.NoError(t, err, what)
		require.Contains(t, names, patch.BuildName, what)
		require.NotContains(t, names, hint, what)
	}
	names, err := patched.BuildNames(src, patch.BuildName, patch.BuildName[1:])
	require.NoError(t, err, what)
	require.Equal(t, patch.BuildName, names[0], what)
	require.NotContains(t, names, patch.BuildName[1:], what)
}

func TestReadPatchedInEveryFormat(t *testing.T) {
	for _, machine := range machines {
		requireReadsBack(t, standIn(t, machine, sample.Program), goodPatch(t), machine)
	}
}

func TestReadPatchedWithArraysInAnyOrderAndFullness(t *testing.T) {
	embedded, configArray, name := unpatchedArrays(t)
	arrays := [][]byte{embedded, configArray, name}
	fill := func(size int) string { return "A.Long=" + strings.Repeat("x", size-len(config)-8) + "\n" + config }
	// Literals of a real engine, and a nested archive, that look like what is sought.
	decoys := slices.Concat([]byte("\x00[ResourcePack]\nName=\x00PK\x05\x06\x00###InternalConfig###\x00NotPackaged\x00"),
		[]byte("a="+strings.Repeat("#", 80)+"\n\x00"), zipOf(t, nil), []byte{1})
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		for _, gap := range []string{"", "\x00\x00\x00\x00", "\xff?~;"} {
			input := bare(decoys, []byte(gap), arrays[order[0]], []byte(gap), arrays[order[1]], []byte(gap), arrays[order[2]], []byte(gap), decoys)
			for i, text := range []string{config, "#c1\n" + config, "A.A=1\nB.B=2\n", fill(sample.ConfigCapacity), fill(sample.ConfigCapacity - 1)} {
				for _, size := range []int{0, sample.EmbeddedCapacity - 104} {
					stored := bytes.Repeat([]byte(config), size/len(config)+1)[:size]
					patch := binpatch.Patch{Embedded: zipOf(t, stored), Config: []byte(text), BuildName: "My Игра_Steam"}
					requireReadsBack(t, input, patch, fmt.Sprintf("order %v, gap %q, config %d, embedded %d", order, gap, i, size))
				}
			}
		}
	}
}

func TestReadPatchedWithAnOddCapacity(t *testing.T) {
	embedded, configArray, name := unpatchedArrays(t)
	requireReadsBack(t, bare(embedded, name, configArray[:1000], configArray[len(configArray)-15384:]), goodPatch(t), "16384 bytes")
}

func TestBuildNameComesFromThePDBNameBeforeAGuess(t *testing.T) {
	patch := goodPatch(t)
	patch.BuildName, patch.PDBName = "[G]", "[G].dll.pdb"
	data := apply(t, standIn(t, "Windows-win64", sample.Runtime), patch)
	patched, err := scan(t, data).ReadPatched(bytes.NewReader(data))
	require.NoError(t, err)
	names, err := patched.BuildNames(bytes.NewReader(data), "Renamed")
	require.NoError(t, err)
	assert.Equal(t, []string{"[G]"}, names)
}

func TestAHintThatIsAnotherStringOfTheProgramSettlesNothing(t *testing.T) {
	embedded, configArray, name := unpatchedArrays(t)
	loading := append([]byte("Loading"), make([]byte, 249)...)
	for i, parts := range [][][]byte{
		{{1}, name, embedded, loading, configArray},
		{loading, configArray, embedded, name, {1}},
		{{1}, name, make([]byte, 32), configArray, embedded, bytes.Repeat([]byte{1}, 100), loading[:128], {1}},
	} {
		data := apply(t, bare(parts...), goodPatch(t))
		patched, err := scan(t, data).ReadPatched(bytes.NewReader(data))
		require.NoError(t, err)
		names, err := patched.BuildNames(bytes.NewReader(data), "Loading")
		require.NoError(t, err)
		assert.Equal(t, "MyGame_Steam", names[0], i)
		assert.Contains(t, names, "Loading", i)
		names, err = patched.BuildNames(bytes.NewReader(data), "MyGame_Steam")
		require.NoError(t, err)
		assert.Equal(t, []string{"MyGame_Steam"}, names, i)
	}
}

func TestUnpatchedBinariesHaveNothingToRead(t *testing.T) {
	for _, kind := range []sample.Kind{sample.Runtime, sample.Companion} {
		data := standIn(t, "Windows-win64", kind)
		_, err := scan(t, data).ReadPatched(bytes.NewReader(data))
		assert.ErrorIs(t, err, binpatch.ErrNotPatched)
	}
}

func TestSlicesMustAgree(t *testing.T) {
	input := standIn(t, "macOS-universal", sample.Runtime)
	second, other := scan(t, input).Slices[1].Range, goodPatch(t)
	other.Config = []byte("Another.One=1\n" + config)
	for want, source := range map[string][]byte{"only some slices are patched": input, "patched differently": apply(t, input, other)} {
		data := apply(t, input, goodPatch(t))
		copy(part(data, second), part(source, second))
		_, err := scan(t, data).ReadPatched(bytes.NewReader(data))
		assert.ErrorContains(t, err, want)
		assert.NotErrorIs(t, err, binpatch.ErrNotPatched)
	}
}

func TestAFileOfNearMissesIsRefusedQuickly(t *testing.T) {
	data := bare(bytes.Repeat([]byte("PK\x05\x06"), 1<<20))
	_, err := scan(t, data).ReadPatched(bytes.NewReader(data))
	assert.ErrorContains(t, err, "look like a patch area")
}
