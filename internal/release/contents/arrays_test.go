package contents_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// arrangement is one binary: where its compiler put the arrays, and what a packager wrote into them.
type arrangement struct {
	machine string
	parts   []string
	patch   binpatch.Patch
}

var orders = [][3]string{
	{sample.NameArray, sample.EmbeddedArray, sample.ConfigArray}, {sample.NameArray, sample.ConfigArray, sample.EmbeddedArray},
	{sample.ConfigArray, sample.EmbeddedArray, sample.NameArray}, {sample.ConfigArray, sample.NameArray, sample.EmbeddedArray},
	{sample.EmbeddedArray, sample.NameArray, sample.ConfigArray}, {sample.EmbeddedArray, sample.ConfigArray, sample.NameArray},
}

func oneOf[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func pointers(random *rand.Rand) (text string) {
	for range 1 + random.IntN(4) {
		text += string(binary.LittleEndian.AppendUint64(nil, oneOf[uint64](random, 0x400000, 0x140000000, 0x555555554000)+random.Uint64N(1<<24)))
	}
	return text
}

// neighbour returns other data of a length that 4 divides. Text is cut to that, so it may touch an array on either side.
func neighbour(random *rand.Rand) (text string) {
	for range random.IntN(4) {
		text += oneOf(random, pointers(random), strings.Repeat("\x00", 4*random.IntN(40)), strings.Repeat("\xff", 4+random.IntN(20)),
			strings.Repeat("#", 1+random.IntN(400)), "###InternalConfig###", "###InternalConfig###\x00", "NotPackaged!", "NotPackaged\x00",
			"Loading"+strings.Repeat("\x00", 249), "Could not open the file", "Data", "Key=Value\n", "[ResourcePack]\nName=\x00", "# comment\n", "Привет")
	}
	return text[len(text)%4:]
}

// bakedConfig returns a config of exactly size bytes, or the shortest one, in the form that one of the layouts patches in.
func bakedConfig(random *rand.Rand, size int) string {
	const packs = "[ResourcePack]\nName=Embedded\n"
	text := oneOf(random, "", postfix.OpenGLLine+"\n", "#00c0ffee00c0ffee\n", "#c1\n", postfix.ResourcesPathKey+"=Resources\n#abcdef\n") +
		oneOf(random, "Account.PlayTime=600\n", "ClientNetwork.A=1\nClientNetwork.B=2\n", "Common.GameName=Игра \"#1\"\n", "DataBase.A=1\nDataBase.B=1\n")
	for i := 0; len(text)+len(packs)+50 < size; i++ {
		text += fmt.Sprintf("Game.Setting%04d=%d\n", i, random.Uint32())
	}
	if rest := size - len(text) - len(packs) - len("View.X=\n"); rest >= 0 {
		text += "View.X=" + strings.Repeat("x", rest) + "\n"
	}
	return text + packs
}

func randomPatch(t *testing.T, random *rand.Rand) binpatch.Patch {
	const configRoom, storedRoom = sample.ArrangedConfigCapacity, sample.ArrangedEmbeddedCapacity - 4 - 100
	var embedded bytes.Buffer
	archive := zip.NewWriter(&embedded)
	if size := uint64(oneOf(random, 0, random.IntN(storedRoom), storedRoom-random.IntN(5), storedRoom)); size > 0 {
		file, err := archive.CreateRaw(&zip.FileHeader{Name: "a", CompressedSize64: size, UncompressedSize64: size})
		require.NoError(t, err)
		_, _ = file.Write([]byte(strings.Repeat(bakedConfig(random, 0)+"####", storedRoom/30)[:size]))
	}
	require.NoError(t, archive.Close())
	return binpatch.Patch{
		Embedded:  embedded.Bytes(),
		Config:    []byte(bakedConfig(random, oneOf(random, 0, random.IntN(configRoom), configRoom-random.IntN(300), configRoom-1, configRoom))),
		BuildName: oneOf(random, "MyGame", "FO", "My_Server", "Игра_Steam", "My Game (beta) #2", "FOnlineTLA_Headless_OpenGL", strings.Repeat("N", 127)),
	}
}

// read patches the binary, and reads it under a file name with and without its record.
func (a arrangement) read(t *testing.T, fileName string) (recorded, unrecorded *contents.Program) {
	standIn, err := sample.StandIn(a.machine, sample.Program, "")
	require.NoError(t, err)
	data, err := sample.Arrange(standIn.Data, a.parts...)
	require.NoError(t, err)
	image, err := binpatch.Scan(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	var patched bytes.Buffer
	require.NoError(t, image.Write(&patched, bytes.NewReader(data), a.patch), "%q", a.parts)
	record := contents.Describe(content.Bytes(fileName, patched.Bytes()), contents.Host, image.Record(a.patch))
	source := io.NewSectionReader(bytes.NewReader(patched.Bytes()), 0, int64(patched.Len()))
	return contents.ReadProgram(fileName, source, contents.Known{Record: &record}), contents.ReadProgram(fileName, source, contents.Known{})
}

func (a arrangement) String() string {
	return fmt.Sprintf("%s %q, %q, config of %d bytes %.60q", a.machine, a.parts, a.patch.BuildName, len(a.patch.Config), a.patch.Config)
}

func (a arrangement) requireExact(t *testing.T, program *contents.Program) {
	t.Helper()
	require.NoError(t, program.Problem, a)
	require.True(t, string(a.patch.Config) == program.ConfigText, "%s: read %d bytes %.60q", a, len(program.ConfigText), program.ConfigText)
	require.Equal(t, content.Bytes("", a.patch.Embedded).SHA256, program.Embedded, a)
	require.Equal(t, []string{a.patch.BuildName}, program.BuildNames, a)
}

var formats = []string{"Linux-x64", "Linux-x86", "Windows-win64", "Windows-win32", "macOS-arm64", "macOS-universal"}

func TestArraysAnywhereAreReadExactlyOrNotAtAll(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	var unsure int
	const rounds = 1500
	for round := range rounds {
		order := orders[round%len(orders)]
		a := arrangement{formats[round/len(orders)%len(formats)], []string{
			strings.Repeat("\x00", 4*(round/36%8)), neighbour(random), order[0], neighbour(random), order[1], neighbour(random), order[2], neighbour(random),
		}, randomPatch(t, random)}
		isEmpty := random.IntN(50) == 0
		if isEmpty {
			a.patch.Config = nil
		}
		recorded, unrecorded := a.read(t, oneOf(random, a.patch.BuildName, "Renamed"))
		a.requireExact(t, recorded)
		assert.Equal(t, contents.Host, recorded.Role, a)

		switch {
		case unrecorded.Problem != nil:
			require.True(t, isEmpty || errors.Is(unrecorded.Problem, binpatch.ErrAmbiguous), "%s: %v", a, unrecorded.Problem)
			unsure++
		case unrecorded.CheckBuildName() != nil:
			require.NoError(t, unrecorded.ChooseBuildName([]string{a.patch.BuildName, "Other"}), a)
			fallthrough
		default:
			a.requireExact(t, unrecorded)
		}
	}
	assert.Less(t, unsure, rounds/8, "a reader that never knows would pass too")
}

func TestTheArraysOfRealCompilersAreReadWithoutARecord(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	const name, embedded, config = sample.NameArray, sample.EmbeddedArray, sample.ConfigArray
	for round := range 600 {
		zeros := strings.Repeat("\x00", 4*random.IntN(16))
		a := arrangement{formats[round/5%len(formats)], [][]string{
			{name, zeros, embedded, zeros, config},                                           // clang
			{pointers(random), name, zeros, config, zeros, embedded, "tail of a string\x00"}, // gcc
			{"\xff\xff\xff\xff", name, embedded, config},                                     // clang with LTO
			{pointers(random), config, embedded, name, pointers(random)},                     // gcc with LTO
			{name, embedded, config, strings.Repeat("#", 1+random.IntN(900)) + oneOf(random, "", "InternalConfig###")},
		}[round%5], randomPatch(t, random)}
		_, program := a.read(t, a.patch.BuildName)
		a.requireExact(t, program)
	}
}

func TestARenamedHostAmongOtherStringsIsNotGuessed(t *testing.T) {
	t.Parallel()
	text := func(word string) string { return word + strings.Repeat("\x00", 256-len(word)) }
	a := arrangement{"Linux-x64", []string{sample.NameArray, sample.EmbeddedArray, text("Loading"), sample.ConfigArray, text("Wait")}, binpatch.Patch{
		Embedded: randomPatch(t, rand.New(rand.NewPCG(5, 6))).Embedded, Config: []byte("Common.A=1\n"), BuildName: "MyGame",
	}}
	_, program := a.read(t, "Renamed")
	assert.Empty(t, program.BuildName)
	assert.Subset(t, program.BuildNames, []string{"MyGame", "Loading", "Wait"})
	assert.ErrorContains(t, program.ChooseBuildName([]string{"MyGame", "Loading"}), "cannot tell its build name")
	require.NoError(t, program.ChooseBuildName([]string{"MyGame", "MyGame_Headless"}))
	assert.Equal(t, "MyGame", program.BuildName)
}
