package codediff

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/update/delta/bytediff"
)

func fileOf(data []byte) bytediff.File {
	return bytediff.File{Size: int64(len(data)), Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

func roundTrip(t *testing.T, old, updated []byte) (difference []byte) {
	difference, err := Encode(t.Context(), bytediff.Change{Old: fileOf(old), New: fileOf(updated)})
	require.NoError(t, err)
	decoded, err := Decode(t.Context(), difference, fileOf(old), int64(len(updated)))
	require.NoError(t, err)
	require.True(t, bytes.Equal(updated, decoded))
	return difference
}

// stored returns the old program, the new one, and the difference that format 2 first made of them.
func stored(t testing.TB, flavour string) (old, updated, difference []byte) {
	archive, err := zip.OpenReader(filepath.Join("testdata", "version2.zip"))
	require.NoError(t, err)
	defer func() { require.NoError(t, archive.Close()) }()
	read := func(name string) []byte {
		data, err := fs.ReadFile(archive, flavour+"."+name)
		require.NoError(t, err)
		return data
	}
	return read("old"), read("new"), read("difference")
}

// Users keep deltas, so the fixture is never made again. Its programs were compiled from sourceOf.
func TestStoredDifferencesStillDecode(t *testing.T) {
	for flavour := range flavours {
		old, updated, difference := stored(t, flavour)
		decoded, err := Decode(t.Context(), difference, fileOf(old), int64(len(updated)))
		require.NoError(t, err)
		require.True(t, bytes.Equal(updated, decoded), flavour)
		require.Less(t, len(roundTrip(t, old, updated)), len(difference)*11/10)
	}
}

func TestMovedAddressesCostNothing(t *testing.T) {
	const functions, line = 150, `if (n == 77) { said = "an added line"; sink = f9(sink) + f3(n); }`
	for name, flags := range flavours {
		if name == "elf" {
			flags += " -g0"
		}
		old, updated := compile(t, flags, sourceOf(functions, "", none)), compile(t, flags, sourceOf(functions, line, none))
		moved := 0
		for i := range min(len(old), len(updated)) {
			moved += int(oneIf(old[i] != updated[i]))
		}
		require.Greater(t, moved, 10_000, name)
		require.Less(t, len(roundTrip(t, old, updated)), moved/30, name)
	}
}

func TestInstructionsEndWhereObjdumpSays(t *testing.T) {
	const vectors = `void scale(float *a, const short *b, long *c, int n) {
		for (int i = 0; i < n; i++) { a[i] = a[i] * 1.5f + b[2*i]; c[i] = c[i] >> 3 ^ 0x123456789abcd; } }`
	for _, processor := range []string{"x86-64", "haswell", "skylake-avx512"} {
		file := compile(t, flavours["elf"]+" -march="+processor, sourceOf(20, "", none)+vectors)
		dir := t.TempDir()
		testtool.WriteFile(t, dir, "p", string(file))
		listing, err := exec.CommandContext(t.Context(), testtool.Need(t, "llvm-objdump"), "-d", "-j", ".text", filepath.Join(dir, "p")).Output()
		require.NoError(t, err)
		var want, got []uint32
		for _, match := range regexp.MustCompile(`(?m)^ +([0-9a-f]+):`).FindAllSubmatch(listing, -1) {
			address, _ := strconv.ParseUint(string(match[1]), 16, 32)
			want = append(want, uint32(address))
		}
		sections := parse(file).sections
		text := sections[slices.IndexFunc(sections, func(s section) bool { return s.name == ".text" })]
		for at := text.offset; at < text.end(); at += uint32(decodeStart(file[at:]).length) {
			got = append(got, text.addressOf(at))
		}
		require.Equal(t, want, got, processor)
	}
}

func TestOtherFilesAreUnsuited(t *testing.T) {
	program, _, _ := stored(t, "elf")
	riscV := slices.Clone(program)
	riscV[18] = 243
	for _, other := range []bytediff.File{fileOf(nil), fileOf([]byte("MZ")), fileOf(program[:200]), fileOf(riscV), {Size: MaxSize + 1}} {
		for _, change := range []bytediff.Change{{Old: other, New: fileOf(program)}, {Old: fileOf(program), New: other}} {
			_, err := Encode(t.Context(), change)
			require.ErrorIs(t, err, ErrUnsuited)
		}
	}
}

func TestOneKindOfProgramBecomesAnother(t *testing.T) {
	elf, _, _ := stored(t, "elf")
	pe, _, _ := stored(t, "pe")
	roundTrip(t, elf, pe)
	roundTrip(t, pe, elf)
	arm, _, _ := stored(t, "elf-arm64")
	roundTrip(t, elf, arm)
	roundTrip(t, arm, elf)
}

// FuzzPrograms damages both programs and the difference. What is still a program has to be encoded exactly.
func FuzzPrograms(f *testing.F) {
	var sets [][3][]byte
	for _, flavour := range []string{"elf", "elf-fixed", "pe", "elf-arm64"} {
		old, updated, difference := stored(f, flavour)
		sets = append(sets, [3][]byte{old, updated, difference})
		f.Add(uint8(len(sets)), uint32(400), []byte{0xff, 0xff, 0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, set uint8, at uint32, overwrite []byte) {
		var damaged [3][]byte
		sound := sets[int(set)%len(sets)]
		for i, data := range sound {
			damaged[i] = slices.Clone(data)
			copy(damaged[i][at%uint32(len(data)):], overwrite)
		}
		_, _ = Decode(t.Context(), damaged[2], fileOf(sound[0]), int64(len(sound[1])))
		if parse(damaged[0]) != nil && parse(damaged[1]) != nil {
			roundTrip(t, damaged[0], damaged[1])
		}
	})
}
