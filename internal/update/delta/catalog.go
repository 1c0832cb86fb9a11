package delta

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/update/delta/bytediff"
	"github.com/fopack/fopack/internal/update/delta/head"
)

// A file is an entry of a pack with the digest of its content.
type file struct {
	fores.Borrowed
	sum content.Digest
}

func (f *file) content() bytediff.File {
	return bytediff.File{Size: f.Size, Open: func() (io.ReadCloser, error) { return io.NopCloser(f.Pack.Open(f.Entry)), nil }}
}

// A catalog is the decoded content of a pack, sorted by path.
type catalog []file

// Each unit has two catalogs that a head can name.
func oldCatalog(unit int) int { return 2 * unit }
func newCatalog(unit int) int { return 2*unit + 1 }
func isOld(number int) bool   { return number%2 == 0 }

func catalogOf(pack *fores.Pack) catalog {
	files := make(catalog, len(pack.Entries))
	for i, e := range pack.Entries {
		files[i].Borrowed = fores.Borrowed{Entry: e, Pack: pack}
	}
	return files
}

// find reads nothing but paths, so digests can be filled in meanwhile.
func (c catalog) find(path string) (int, bool) {
	return sort.Find(len(c), func(i int) int { return strings.Compare(path, c[i].Path) })
}

// counterparts holds, for each file of a catalog, another one that has the same payload, or nil.
type counterparts []*file

// hash fills in the digests. The files are all of one pack.
func (c catalog) hash(ctx context.Context, options fores.ReadOptions) error {
	same := make(counterparts, len(c))
	defer c.inherit(same)
	return c.hashDistinct(ctx, options, same)
}

// hashDistinct fills in the digest of each file that has no counterpart. It adds those that share an extent to same.
func (c catalog) hashDistinct(ctx context.Context, options fores.ReadOptions, same counterparts) error {
	if len(c) == 0 {
		return nil
	}
	const worthSharing = 4 << 10 // a smaller file is hashed faster than it is looked up
	distinct := *c[0].Pack
	distinct.Entries = make([]fores.Entry, 0, len(c))
	first := map[fores.Entry]*file{}
	for i, f := range c {
		extent := f.Entry
		extent.Path = ""
		if same[i] = cmp.Or(same[i], first[extent]); same[i] == nil {
			if distinct.Entries = append(distinct.Entries, f.Entry); f.Size >= worthSharing {
				first[extent] = &c[i]
			}
		} else if options.Progress != nil {
			options.Progress(f.Size)
		}
	}
	return distinct.Each(ctx, options, func(e fores.Entry, decoded io.Reader) (err error) {
		i, _ := c.find(e.Path)
		c[i].sum, err = content.DigestOf(decoded)
		return err
	})
}

func (c catalog) inherit(same counterparts) {
	for i, counterpart := range same {
		if counterpart != nil {
			c[i].sum = counterpart.sum
		}
	}
}

// counterpartsAmong finds the files whose payload is, byte for byte, that of a known
// one. Comparing is several times faster than decoding.
func (c catalog) counterpartsAmong(ctx context.Context, jobs int, known map[contentKey]*file) (counterparts, error) {
	same := make(counterparts, len(c))
	return same, parallel.Each(ctx, jobs, len(c), func(i int) error {
		if counterpart := known[keyOf(c[i].Entry)]; counterpart != nil && c[i].SamePayload(counterpart.Borrowed) {
			same[i] = counterpart
		}
		return nil
	})
}

// eachUnit is parallel.Each for work that uses every core itself. A second
// unit at a time fills them while one large file, or a runtime, is read.
func eachUnit(ctx context.Context, jobs, count int, work func(i int) error) error {
	return parallel.Each(ctx, min(2, parallel.Jobs(jobs)), count, work)
}

// A contentKey is how the engine tells contents apart. It can be forged.
type contentKey struct {
	hash fores.Hash
	size int64
}

func keyOf(e fores.Entry) contentKey { return contentKey{e.Hash, e.Size} }

// digest names the paths and contents, and nothing of how they are stored.
func (c catalog) digest() content.Digest {
	hash := sha256.New()
	var record []byte
	for i := range c {
		f := &c[i]
		record = append(binary.AppendUvarint(appendCounted(record[:0], f.Path), uint64(f.Size)), f.sum[:]...)
		hash.Write(record)
	}
	return content.Digest(hash.Sum(nil))
}

// outline names the paths and what the catalog says of their contents. It tells versions apart without
// decoding a file, and proves nothing.
func (c catalog) outline() content.Digest {
	hash := sha256.New()
	var record []byte
	for i := range c {
		f := &c[i]
		record = binary.LittleEndian.AppendUint64(binary.AppendUvarint(appendCounted(record[:0], f.Path), uint64(f.Size)), uint64(f.Hash))
		hash.Write(record)
	}
	return content.Digest(hash.Sum(nil))
}

func (c catalog) headEntries() []head.Entry {
	entries := make([]head.Entry, len(c))
	for i, f := range c {
		entries[i] = head.Entry{Path: f.Path, Size: f.Size}
	}
	return entries
}

// catalogsFor returns the catalogs that the head of a unit may name, fetching each at most once.
func catalogsFor(unit, unitCount int, get func(number int) (catalog, error)) head.Catalogs {
	fetched := map[int][]head.Entry{}
	return head.Catalogs{
		Count: 2 * unitCount, Old: oldCatalog(unit), New: newCatalog(unit),
		Get: func(number int) ([]head.Entry, error) {
			if _, found := fetched[number]; !found {
				files, err := get(number)
				if err != nil {
					return nil, err
				}
				fetched[number] = files.headEntries()
			}
			return fetched[number], nil
		},
	}
}

// byKey finds the first file of each contentKey.
func (c catalog) byKey() map[contentKey]*file {
	first := make(map[contentKey]*file, len(c))
	for i := range slices.Backward(c) {
		first[keyOf(c[i].Entry)] = &c[i]
	}
	return first
}

// storedSize is the size of the payloads, with each content counted once.
func storedSize(contents map[contentKey]*file) (size int64) {
	for _, f := range contents {
		size += f.StoredSize
	}
	return size
}

// payloads returns the encoded bytes of some of the files, back to back.
func (c catalog) payloads(entries []fores.Entry) io.Reader {
	readers := make([]io.Reader, len(entries))
	for i, e := range entries {
		at, _ := c.find(e.Path)
		readers[i] = c[at].Pack.Payload(c[at].Entry)
	}
	return io.MultiReader(readers...)
}
