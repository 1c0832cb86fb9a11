package binpatch_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/postfix"
)

func TestPatchFillsEveryArrayOfEverySlice(t *testing.T) {
	patch := goodPatch(t)
	padded := func(data []byte, size int, fill string) []byte {
		return append(bytes.Clone(data), strings.Repeat(fill, size-len(data))...)
	}
	want := [][]byte{
		padded(append(binary.LittleEndian.AppendUint32(nil, uint32(len(patch.Embedded))), patch.Embedded...), sample.EmbeddedCapacity, "#"),
		padded(patch.Config, sample.ConfigCapacity, "#"),
		padded([]byte(patch.BuildName), 128, "\x00"),
	}
	for _, machine := range machines {
		input := standIn(t, machine, sample.Program)
		image, output := scan(t, input), apply(t, input, patch)
		require.Len(t, output, len(input), machine)
		require.Len(t, image.Unpatched(), 3*len(image.Slices), machine)
		for i, array := range image.Unpatched() {
			assert.True(t, bytes.Equal(want[i%3], part(output, array.Range)), "%s: %s", machine, array.Name)
			copy(part(input, array.Range), want[i%3])
		}
		if image.Format == binpatch.ELF || image.Format == binpatch.Wasm {
			assert.True(t, bytes.Equal(input, output), "%s: other bytes changed", machine)
		}
		assert.Empty(t, scan(t, output).Unpatched(), machine)
		assert.NoError(t, scan(t, output).CheckPageHashes(bytes.NewReader(output)), machine)
	}
}

func TestPatchedLinuxProgramPrintsItsConfig(t *testing.T) {
	machine, ok := map[string]string{"linux/amd64": "Linux-x64", "linux/arm64": "Linux-arm64"}[runtime.GOOS+"/"+runtime.GOARCH]
	if !ok {
		t.Skip("no stand-in runs on this host")
	}
	input := standIn(t, machine, sample.Program)
	out, err := exec.Command(saved(t, "game", apply(t, input, goodPatch(t)))).Output()
	require.NoError(t, err)
	assert.Equal(t, "build name: MyGame_Steam\n"+config, string(out))
	out, err = exec.Command(saved(t, "game", input)).Output()
	assert.EqualError(t, err, "exit status 3")
	assert.Equal(t, "not packaged\n", string(out))
}

func TestImageDescribesTheBinary(t *testing.T) {
	for _, machine := range machines[:len(machines)-1] {
		for _, kind := range []sample.Kind{sample.Program, sample.Runtime, sample.Library, sample.Companion} {
			data := standIn(t, machine, kind)
			image, what := scan(t, data), machine+" "+string(kind)
			assert.Equal(t, kind != sample.Program, image.Library, what)
			assert.Equal(t, kind == sample.Companion, image.Unpatched() == nil, what)
			for symbol, want := range map[string]bool{postfix.RuntimeExport: kind == sample.Runtime, "FO_Query": false, "RuntimeExports": false} {
				got, err := image.Exports(bytes.NewReader(data), symbol)
				require.NoError(t, err)
				assert.Equal(t, want, got, "%s: %s", what, symbol)
			}
			if platform, arch, ok := postfix.ParseUpdateTarget(machine); ok {
				assert.Equal(t, platform, image.Platform())
				assert.Equal(t, []postfix.Arch{arch}, image.Archs())
			}
		}
	}
}

func TestRunsOn(t *testing.T) {
	arm, universal := scan(t, standIn(t, "Linux-arm", sample.Library)), scan(t, standIn(t, "macOS-universal", sample.Library))
	assert.True(t, arm.RunsOn(postfix.Android, "armeabi-v7a"))
	assert.True(t, arm.RunsOn(postfix.Linux, "armhf"), "an arch that the engine does not list")
	assert.False(t, arm.RunsOn(postfix.Android, "arm64-v8a"))
	assert.False(t, arm.RunsOn(postfix.Windows, "arm"))
	assert.True(t, universal.RunsOn(postfix.MacOS, "x64") && universal.RunsOn(postfix.MacOS, "arm64"))
}

func TestCheckReportsEveryProblemWithSizes(t *testing.T) {
	data := standIn(t, "Windows-win64", sample.Runtime)
	patch := binpatch.Patch{
		Embedded: make([]byte, sample.EmbeddedCapacity-3), Config: bytes.Repeat([]byte("a"), sample.ConfigCapacity+1),
		BuildName: strings.Repeat("NotPackaged", 12), PDBName: strings.Repeat("p", 200),
	}
	err := scan(t, data).Check(patch)
	assert.Len(t, fault.Split(err), 5)
	assert.ErrorIs(t, err, binpatch.ErrConfigTooLarge)
	for _, text := range []string{
		"embedded resources are too large: 50001 bytes, the patch area holds 50000",
		"config is too large: 20001 bytes, the patch area holds 20000",
		"is 132 bytes, the patch area holds 127", "not packaged", "is 200 bytes, the RSDS record holds",
	} {
		assert.ErrorContains(t, err, text)
	}
	var out bytes.Buffer
	assert.Error(t, scan(t, data).Write(&out, bytes.NewReader(data), patch))
	assert.Zero(t, out.Len())
}

func TestCheckDemandsExactlyOneWholeArrayOfEachKind(t *testing.T) {
	embedded, config, name := unpatchedArrays(t)
	gap := []byte{0}
	for want, data := range map[string][]byte{
		"no embedded resources marker":        bare(embedded[:9999], gap, config, name),
		"no internal config marker":           bare(embedded, []byte("###InternalConfig###\x00"), name),
		"no build name marker":                bare(embedded, config, []byte("NotPackaged\x00")),
		"expected one embedded resources":     bare(embedded, gap, embedded, config, name),
		"expected one internal config marker": bare(embedded, config[:24], gap, config, name),
		"expected one build name marker":      bare(name, embedded, config, name),
		"internal config marker, at offset":   bare(embedded, name, config[:len(config)-1]),
		"build name marker, at offset":        bare(embedded, config, name[:127]),
		"is cut off":                          bare(name[:18], embedded, config),
	} {
		err := scan(t, data).Check(goodPatch(t))
		assert.ErrorContains(t, err, want)
		assert.Len(t, fault.Split(err), 1, want)
	}
	packaged := apply(t, bare(embedded, config, name), goodPatch(t))
	assert.ErrorIs(t, scan(t, packaged).Check(goodPatch(t)), binpatch.ErrNoMarker)
}

func TestConfigThatTheEngineWouldMisreadIsRefused(t *testing.T) {
	image := scan(t, standIn(t, "Linux-x64", sample.Program))
	for text, want := range map[string]string{
		"###InternalConfig###\nA=1": "patch markers", "A=###NotPackaged###": "patch markers", "A=1\nB=\x00": "line 2 of the config",
	} {
		assert.ErrorContains(t, image.Check(binpatch.Patch{Config: []byte(text), BuildName: "G"}), want)
	}
}

func TestMarkersAcrossChunkBoundaries(t *testing.T) {
	embedded, config, name := unpatchedArrays(t)
	const boundary = 256 << 10
	for _, arrays := range [][]byte{bytes.Join([][]byte{embedded, config, name}, nil), bytes.Join([][]byte{name, config, embedded}, nil)} {
		for _, before := range []int{-13, -12, -5, 0, 1, 9, 130, 9990, 10001} {
			image := scan(t, bare(make([]byte, boundary-13-before), arrays))
			require.NoError(t, image.Check(goodPatch(t)), before)
			assert.EqualValues(t, sample.EmbeddedCapacity, image.Unpatched()[0].Size)
		}
	}
}

func TestOnlyThePDBNameCanBePatched(t *testing.T) {
	input := standIn(t, "Windows-win32", sample.Program)
	before, after := scan(t, input), scan(t, apply(t, input, binpatch.Patch{PDBName: "Моя игра.pdb"}))
	assert.Equal(t, "Моя игра.pdb", after.CodeView.Path)
	assert.Equal(t, before.CodeView.ID, after.CodeView.ID)
	assert.Len(t, after.Unpatched(), 3)
	assert.NotContains(t, string(apply(t, input, binpatch.Patch{PDBName: "a.pdb"})), "workspace")
	assert.Equal(t, input, apply(t, input, binpatch.Patch{}))
	assert.ErrorContains(t, scan(t, standIn(t, "Linux-x64", sample.Program)).Check(binpatch.Patch{PDBName: "a.pdb"}), "no RSDS record")
}

func TestZeroChecksumStaysZero(t *testing.T) {
	input := standIn(t, "Windows-win64", sample.Program)
	at := binary.LittleEndian.Uint32(input[0x3c:]) + 88
	clear(input[at : at+4])
	assert.Equal(t, make([]byte, 4), apply(t, input, goodPatch(t))[at:at+4])
}

func TestOtherFilesAreNotBinaries(t *testing.T) {
	for _, text := range []string{"", "MZ", "MZ" + strings.Repeat("\x00", 100), "#!/bin/sh\nexit\n", "\xca\xfe\xba\xbe\x00\x00\x00\x34 a Java class"} {
		_, err := binpatch.Open(strings.NewReader(text), int64(len(text)))
		assert.ErrorIs(t, err, binpatch.ErrNotBinary, text)
	}
}

func TestTruncatedBinariesAreDamaged(t *testing.T) {
	for _, machine := range machines {
		data := standIn(t, machine, sample.Program)
		_, err := binpatch.Scan(bytes.NewReader(data), int64(len(data)/2))
		assert.ErrorContains(t, err, "damaged", machine)
	}
}

func FuzzBinary(f *testing.F) {
	patch := goodPatch(f)
	for _, machine := range []string{"Windows-win32", "Linux-x86", "Linux-x64", "macOS-x64", "macOS-universal"} {
		f.Add(standIn(f, machine, sample.Companion))
	}
	f.Add(standIn(f, "Windows-win64", sample.Runtime))
	f.Add(apply(f, standIn(f, "Web-wasm", sample.Program), patch))
	f.Fuzz(func(t *testing.T, data []byte) {
		src := bytes.NewReader(data)
		image, err := binpatch.Scan(src, src.Size())
		if err != nil {
			return
		}
		for _, slice := range image.Slices {
			for _, section := range slice.Sections {
				require.LessOrEqual(t, section.End(), src.Size())
			}
		}
		_, _ = image.Exports(src, postfix.RuntimeExport)
		_ = image.CheckPageHashes(src)
		if patched, err := image.ReadPatched(src); err == nil {
			_, _ = patched.BuildNames(src, "Game")
		}
		require.Equal(t, image.Check(patch) == nil, image.Write(io.Discard, src, patch) == nil)
	})
}

func BenchmarkScan(b *testing.B) {
	embedded, config, name := unpatchedArrays(b)
	data := bare(sample.Noise("code", 64<<20), embedded, config, name)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		scan(b, data)
	}
}
