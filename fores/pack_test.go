package fores

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/adler32"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
)

// assemble makes a pack with right hashes around any data and entries.
func assemble(data []byte, entries []Entry, edit func(*Header)) []byte {
	catalog := encodeCatalog(entries)
	body := slices.Concat(data, catalog)
	header := Header{
		PackHash: hashOf(body), ContentHash: contentHash(entries), EntryCount: uint32(len(entries)),
		DataOffset: HeaderSize, DataSize: uint64(len(data)), IndexOffset: HeaderSize + uint64(len(data)),
		IndexStoredSize: uint64(len(catalog)), IndexDecodedSize: uint64(len(catalog)),
	}
	if edit != nil {
		edit(&header)
	}
	return append(seal(Magic, header), body...)
}

func zlibStream(text []byte) []byte {
	return append(deflate.Append([]byte(zlibHeader), text, 6, true), emptyAdler.add(text).trailer()...)
}

func deflatedEntry(text, stream []byte) Entry {
	return Entry{Path: "a", Size: int64(len(text)), Hash: hashOf(text), Codec: Deflate, Offset: HeaderSize, StoredSize: int64(len(stream))}
}

func TestDamagedEntries(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(e *Entry, stream []byte)
		failsAt string
	}{
		"sound":             {func(*Entry, []byte) {}, ""},
		"escaping path":     {func(e *Entry, _ []byte) { e.Path = "../a" }, "mount"},
		"patch source":      {func(e *Entry, _ []byte) { e.Source = FromPatch }, "mount"},
		"unknown codec":     {func(e *Entry, _ []byte) { e.Codec = 2 }, "mount"},
		"in the header":     {func(e *Entry, _ []byte) { e.Offset-- }, "mount"},
		"past the data":     {func(e *Entry, _ []byte) { e.StoredSize++ }, "mount"},
		"wrapping extent":   {func(e *Entry, _ []byte) { e.StoredSize = -1 }, "mount"},
		"impossible size":   {func(e *Entry, _ []byte) { e.Size = e.StoredSize * 2000 }, "mount"},
		"stored sizes":      {func(e *Entry, _ []byte) { e.Codec = Stored }, "mount"},
		"size too small":    {func(e *Entry, _ []byte) { e.Size-- }, "read"},
		"size too large":    {func(e *Entry, _ []byte) { e.Size++ }, "read"},
		"wrong hash":        {func(e *Entry, _ []byte) { e.Hash++ }, "read"},
		"no trailer":        {func(e *Entry, _ []byte) { e.StoredSize -= zlibTrailerSize }, "read"},
		"cut stream":        {func(e *Entry, _ []byte) { e.StoredSize /= 2 }, "read"},
		"wrong trailer":     {func(_ *Entry, s []byte) { s[len(s)-1]++ }, "read"},
		"not zlib":          {func(_ *Entry, s []byte) { s[0]++ }, "read"},
		"preset dictionary": {func(_ *Entry, s []byte) { s[1] = 0xbb }, "read"},
	} {
		for _, text := range [][]byte{prose(1000), prose(deflate.ChunkSize + 1000)} {
			stream := zlibStream(text)
			e := deflatedEntry(text, stream)
			c.edit(&e, stream)
			assert.Equal(t, c.failsAt, failsAt(t, assemble(stream, []Entry{e}, nil)), "%s, %d bytes", name, len(text))
		}
	}
}

func TestEveryChangedByteIsNoticed(t *testing.T) {
	data := mustWrite(t, []content.File{content.Bytes("a", prose(300)), content.Bytes("b/c", noise(1, 70))}, defaults)
	for i := range data {
		damaged := slices.Clone(data)
		damaged[i] ^= 0x10
		assert.NotEmpty(t, failsAt(t, damaged), "byte %d", i)
		assert.Equal(t, "mount", failsAt(t, data[:i]), "cut at %d", i)
	}
}

func TestLimits(t *testing.T) {
	many := func(count int, e Entry) (entries []Entry) {
		for i := range count {
			e.Path = fmt.Sprintf("%06d", i)
			entries = append(entries, e)
		}
		return entries
	}
	data := make([]byte, 1<<20)
	bomb := Entry{Codec: Deflate, Offset: HeaderSize, StoredSize: 1 << 20, Size: 1 << 30}
	for problem, pack := range map[string][]byte{
		"limit of 64 GiB":     assemble(data, many(65, bomb), nil),
		"limit of 1000000":    assemble(nil, nil, func(h *Header) { h.EntryCount = MaxFiles + 1 }),
		"cannot hold 3 files": assemble(nil, nil, func(h *Header) { h.EntryCount = 3 }),
		"limit of 134217728":  assemble(nil, nil, func(h *Header) { h.IndexCodec, h.IndexDecodedSize = Deflate, 1<<32 }),
		"out of order":        assemble(nil, []Entry{{Path: "b", Offset: HeaderSize}, {Path: "a", Offset: HeaderSize}}, nil),
	} {
		_, err := Open(bytes.NewReader(pack), int64(len(pack)))
		assert.ErrorContains(t, err, problem)
	}

	overlapping := many(100, Entry{Size: 1 << 19, StoredSize: 1 << 19})
	for i := range overlapping {
		overlapping[i].Offset = int64(HeaderSize + i)
	}
	assert.ErrorContains(t, mustOpen(t, assemble(data, overlapping, nil)).Verify(t.Context(), ReadOptions{}), "overlap")
}

func TestCompareNamesTheDifference(t *testing.T) {
	small, large := content.Bytes("small", prose(100)), content.Bytes("large", prose(2<<20))
	pack := mustOpen(t, mustWrite(t, []content.File{small, large}, defaults))
	for problem, files := range map[string][]content.File{
		"has 2 files, expected 1": {small},
		`expected "tiny"`:         {small.Named("tiny"), large},
		`"small": it differs`:     {content.Bytes("small", append(prose(99), '!')), large},
		`"large": it differs`:     {small, content.Bytes("large", append(prose(2<<20-1), '!'))},
	} {
		assert.ErrorContains(t, pack.Compare(t.Context(), files, ReadOptions{}), problem)
	}
}

func TestCheckPath(t *testing.T) {
	for _, path := range []string{"a", "a/b.txt", ".hidden", "...", "CON", "q?*\n", "Ёж/😀"} {
		assert.NoError(t, CheckPath(path), "%q", path)
	}
	for _, path := range []string{"", "/a", "a/", "a//b", ".", "a/../b", `a\b`, "c:", "a\x00", "\xff", "\xed\xa0\x80", "\uFFFD"} {
		assert.Error(t, CheckPath(path), "%q", path)
	}
}

func TestChecksumsMatchTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		hashes, jobs, want := make([]Hash, round%11), []hashJob{}, []Hash{}
		for i := range hashes {
			data := noise(byte(round+i), random.IntN(700))
			if i == 0 {
				data = bytes.Repeat([]byte{0xff}, random.IntN(9000))
			}
			clear(data[len(data)/3 : len(data)/2])
			reference := fnv.New64a()
			_, _ = reference.Write(data)
			hashes[i] = emptyHash
			jobs, want = append(jobs, hashJob{&hashes[i], data}), append(want, Hash(reference.Sum64()))
			cut := random.IntN(len(data) + 1)
			require.EqualValues(t, adler32.Checksum(data), emptyAdler.add(data[:cut]).add(data[cut:]))
		}
		hashAll(jobs...)
		require.Equal(t, want, hashes)
	}
}

// FuzzPack mends the checksums that would otherwise stop every mutation at the door.
func FuzzPack(f *testing.F) {
	files := []content.File{content.Bytes("a", prose(300)), content.Bytes("b/c", noise(1, 70)), content.Bytes("d", nil)}
	f.Add(mustWrite(f, files, defaults))
	f.Add(mustWrite(f, files, Options{}))
	stream := zlibStream(prose(500))
	f.Add(assemble(stream, []Entry{deflatedEntry(prose(500), stream)}, nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		if data = slices.Clone(data); len(data) >= HeaderSize {
			binary.LittleEndian.PutUint64(data[8:], uint64(hashOf(data[HeaderSize:])))
			binary.LittleEndian.PutUint64(data[72:], uint64(hashOf(data[:72])))
		}
		assert.NotEqual(t, "pack_hash", failsAt(t, data))
	})
}

func TestLookAlikes(t *testing.T) {
	files := []content.File{{Path: "Ёж"}, {Path: "ёж"}, {Path: "cafe\u0301"}, {Path: "caf\u00e9"}, {Path: "cafe"}}
	pairs := LookAlikes(files)
	require.Equal(t, []LookAlike{{"Ёж", "ёж"}, {"cafe\u0301", "caf\u00e9"}}, pairs)
	assert.Contains(t, pairs[0].String(), "only in case")
	assert.Contains(t, pairs[1].String(), `"caf\u00e9" look alike`)
}
