package fores

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
)

// PatchMagic is the first bytes of a patch.
const PatchMagic = "FORP"

// A patch is a header and then commits, each of new payloads, a catalog of
// every file and a footer. Only the last valid commit counts.
const (
	footerMagic     = "FORT"
	patchHeaderSize = 32
	footerSize      = 80
)

type patchHeader struct {
	BasePackHash Hash
	Reserved     uint64
}

func patchHeaderFor(base *Pack) []byte {
	return seal(PatchMagic, patchHeader{BasePackHash: base.Header.PackHash})
}

// A Commit is a patch's footer, in the order of the file.
type Commit struct {
	BasePackHash     Hash   `json:"base_pack_hash"`
	ContentHash      Hash   `json:"content_hash"`
	IndexOffset      uint64 `json:"index_offset"`
	IndexStoredSize  uint64 `json:"index_stored_size"`
	IndexDecodedSize uint64 `json:"index_decoded_size"`
	// CommittedSize is where the commit ends. Any bytes after it are ignored.
	CommittedSize uint64 `json:"committed_size"`
	IndexCodec    Codec  `json:"index_codec"`
	EntryCount    uint32 `json:"entry_count"`
	IndexHash     Hash   `json:"index_hash"` // of the encoded catalog
}

// A Pair is a base and its patch, as the engine mounts them.
type Pair struct {
	// Pack holds the files that the pair reads as. Its Header is the base's,
	// but for ContentHash and EntryCount, which describe those files.
	*Pack
	Base *Pack
	// Bound reports that the patch was made for this base. Any other is ignored.
	Bound bool
	// Commit is the one in force, or nil if the base stands alone.
	Commit *Commit

	patchSize int64
}

// Mount lays the size bytes of patch over base. An absent patch has size 0.
// A stale, torn or truncated patch is no error: the pair then reads as the last
// whole commit, or as the base. Payloads play no part in that choice.
func Mount(base *Pack, patch io.ReaderAt, size int64) (*Pair, error) {
	pair := &Pair{Pack: base, Base: base, patchSize: size}
	if size < patchHeaderSize {
		return pair, nil
	}
	header := make([]byte, patchHeaderSize)
	if err := readAt(patch, header, 0); err != nil {
		return nil, err
	}
	if pair.Bound = bytes.Equal(header, patchHeaderFor(base)); !pair.Bound {
		return pair, nil
	}
	commit, entries, err := lastCommit(patch, size, base.Header.PackHash, base.Header.dataRegion())
	if err != nil || commit == nil {
		return pair, err
	}
	pair.Commit = commit
	pair.Pack = &Pack{Header: base.Header, Entries: entries, sources: [2]io.ReaderAt{base.sources[FromBase], patch}}
	pair.Header.ContentHash, pair.Header.EntryCount = commit.ContentHash, commit.EntryCount
	return pair, nil
}

// VerifyPatch decodes and checks each payload of the patch that the commit in force uses.
func (p *Pair) VerifyPatch(ctx context.Context, options ReadOptions) error {
	own := slices.DeleteFunc(slices.Clone(p.Entries), func(e Entry) bool { return e.Source != FromPatch })
	return p.subset(own).Each(ctx, options, nil)
}

func (p *Pack) subset(entries []Entry) *Pack { return &Pack{Entries: entries, sources: p.sources} }

// A Patch is what a patch tells without its base.
type Patch struct {
	BasePackHash Hash    `json:"base_pack_hash"`
	Commit       *Commit `json:"commit"` // the last, or nil
	Entries      []Entry `json:"-"`
}

// ReadPatch describes a patch alone. It cannot check the extents that lie in the base.
func ReadPatch(patch io.ReaderAt, size int64) (*Patch, error) {
	start := make([]byte, patchHeaderSize)
	if err := readAt(patch, start, 0); err != nil {
		return nil, err
	}
	header, err := unseal[patchHeader](PatchMagic, start)
	if err != nil {
		return nil, err
	}
	commit, entries, err := lastCommit(patch, size, header.BasePackHash, region{HeaderSize, 1 << 61})
	return &Patch{header.BasePackHash, commit, entries}, err
}

// lastCommit tries every offset as the start of a footer, from the end back.
func lastCommit(patch io.ReaderAt, size int64, base Hash, baseData region) (*Commit, []Entry, error) {
	const windowSize = 64 << 10
	search := commitSearch{patch: patch, base: base, baseData: baseData, budget: 2 * (size + MaxCatalogSize)}
	buffer := make([]byte, windowSize)
	for end := size; end-footerSize >= patchHeaderSize; {
		start := max(patchHeaderSize, end-windowSize)
		window := buffer[:end-start]
		if err := readAt(patch, window, start); err != nil {
			return nil, nil, err
		}
		for limit := len(window) - footerSize + len(footerMagic); ; {
			at := bytes.LastIndex(window[:limit], []byte(footerMagic))
			if at < 0 {
				break
			}
			if commit, entries := search.try(window[at:][:footerSize], start+int64(at)); commit != nil || search.err != nil {
				return commit, entries, search.err
			}
			limit = at
		}
		end = start + footerSize - 1
	}
	return nil, nil, nil
}

type commitSearch struct {
	patch    io.ReaderAt
	base     Hash
	baseData region
	budget   int64 // catalog bytes that may still be tried
	err      error
}

// ReadAt keeps a failure to read apart from a damaged catalog, which alone may bring back an earlier commit.
func (s *commitSearch) ReadAt(p []byte, offset int64) (int, error) {
	if s.err = readAt(s.patch, p, offset); s.err != nil {
		return 0, s.err
	}
	return len(p), nil
}

// try returns nil unless footer, found at offset, ends a valid commit.
func (s *commitSearch) try(footer []byte, offset int64) (*Commit, []Entry) {
	c, err := unseal[Commit](footerMagic, footer)
	if at := uint64(offset); err != nil || c.BasePackHash != s.base || c.CommittedSize != at+footerSize ||
		c.IndexOffset < patchHeaderSize || c.IndexOffset > at || c.IndexStoredSize != at-c.IndexOffset {
		return nil, nil
	}
	if s.budget -= int64(c.IndexStoredSize + min(c.IndexDecodedSize, MaxCatalogSize)); s.budget < 0 {
		s.err = errors.New("the patch has too many damaged commits")
		return nil, nil
	}
	found := emptyHash
	err = consume(io.NewSectionReader(s, int64(c.IndexOffset), int64(c.IndexStoredSize)), func(piece []byte) error {
		found = found.add(piece)
		return nil
	})
	if err != nil || found != c.IndexHash {
		return nil, nil
	}
	ref := catalogRef{c.IndexOffset, c.IndexStoredSize, c.IndexDecodedSize, c.IndexCodec, c.EntryCount, c.ContentHash}
	entries, err := readCatalog(s, ref, s.baseData, region{patchHeaderSize, int64(c.IndexOffset)})
	if err != nil {
		return nil, nil
	}
	return &c, entries
}
