package oci

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release/pieces"
)

// The one titled layer, which is all that another OCI client will save.
const (
	noticeFile = "STORED-IN-PIECES.txt"
	noticeText = "This release is stored in pieces. Fetch it with \"fopack pull\".\n" +
		"Other OCI clients can fetch a release that was published with \"fopack publish --whole-files\".\n"
)

// inPieces returns the manifest of the release as pieces, and the blobs that no earlier release vouches for.
func (p *publisher) inPieces(ctx context.Context) (manifest []byte, parcels []parcel, err error) {
	sources, stock, err := p.cut(ctx)
	if err != nil {
		return nil, nil, err
	}
	about := p.label
	about.Layout = piecesLayout
	base, err := p.client.findBase(ctx, about)
	if err != nil {
		return nil, nil, err
	}
	about.Generation = base.generation + 1
	index := pieces.Arrange(sources, base.indexes, base.has)
	if parcels, err = sealNewBlobs(ctx, index, stock); err != nil {
		return nil, nil, err
	}
	encoded := index.Encode()
	if len(encoded) > pieces.MaxIndexSize {
		return nil, nil, fault.Inputf("%s would be %d bytes, the limit is %d", indexName, len(encoded), pieces.MaxIndexSize).
			Hintf("pass --whole-files")
	}
	stored, notice := parcelOf(indexName, encoded), parcelOf(noticeFile, []byte(noticeText))
	layers := []layer{{blob: stored.blob}, {path: noticeFile, blob: notice.blob}}
	for _, b := range index.Blobs {
		layers = append(layers, layer{blob: blobOfPieces(b)})
	}
	manifest, err = encodeArtifact(layers, about)
	return manifest, append(parcels, stored, notice), err
}

// cut finds the pieces of each distinct file, and makes sure that it is still the file that was verified.
func (p *publisher) cut(ctx context.Context) ([]pieces.Source, pieces.Stock, error) {
	groups := groupByBlob(p.plan.layers)
	sources, files := make([]pieces.Source, len(groups)), make([]content.File, len(groups))
	var total int64
	for _, group := range groups {
		total += group[0].size
	}
	task := p.client.reporter.Start("cutting into pieces", total)
	defer task.Done()
	err := parallel.Each(ctx, 0, len(groups), func(i int) (err error) {
		first := groups[i][0]
		defer task.Add(first.size)
		sources[i] = pieces.Source{
			Paths: pathsOf(groups[i]), Digest: first.digest,
			Private: !slices.ContainsFunc(groups[i], func(l layer) bool { return !p.private[l.path] }),
		}
		if files[i], err = p.plan.file(p.source, first); err == nil {
			sources[i].Found, err = cutListed(ctx, files[i], first.digest)
		}
		return fault.In(first.path, err)
	})
	stock := pieces.Stock{}
	for i, file := range files {
		stock.Add(file, sources[i].Found)
	}
	// Small files first: the records that every reader needs then lie together, and loose packs lie unbroken.
	slices.Reverse(sources)
	return sources, stock, err
}

func cutListed(ctx context.Context, file content.File, listed content.Digest) ([]pieces.Found, error) {
	found, err := pieces.Cut(ctx, file)
	if err != nil {
		return nil, err
	}
	return found, file.Read(func(r *content.Reader) error {
		hash := sha256.New()
		_, err := copyLarge(hash, content.Watched(ctx, r, nil))
		if err == nil && content.Digest(hash.Sum(nil)) != listed {
			return errChanged()
		}
		return err
	})
}

func errChanged() error {
	return fault.Inputf("has changed since it was verified").Hintf("let whatever writes it finish, then run fopack again")
}

// sealNewBlobs gives each new blob its digest.
func sealNewBlobs(ctx context.Context, index *pieces.Index, stock pieces.Stock) ([]parcel, error) {
	byBlob := index.ByBlob()
	first := slices.IndexFunc(index.Blobs, func(b pieces.Blob) bool { return b.Digest.IsZero() })
	if first < 0 {
		return nil, nil
	}
	parcels := make([]parcel, len(index.Blobs)-first)
	return parcels, parallel.Each(ctx, 0, len(parcels), func(i int) (err error) {
		index.Blobs[first+i].Digest, err = digestOfPieces(index, stock, byBlob[first+i])
		parcels[i] = parcelOfPieces(index, stock, first+i, byBlob[first+i])
		return err
	})
}

// digestOfPieces checks each piece again, or a file that changed now would leave a blob that later releases trust.
func digestOfPieces(index *pieces.Index, stock pieces.Stock, ranges []pieces.Range) (content.Digest, error) {
	joined, hash := stock.Join(index, ranges), sha256.New()
	stream := io.NewSectionReader(joined, 0, joined.Size())
	var data []byte
	var err error
	for i := 0; i < len(ranges) && err == nil; i++ {
		piece := index.Pieces[ranges[i].Piece]
		data = slices.Grow(data[:0], int(piece.Size))[:piece.Size]
		if _, err = io.ReadFull(stream, data); err == nil && blobOf(data).digest != piece.Digest {
			err = fault.In("a file", errChanged())
		}
		piece.Key.Crypt(data, 0)
		hash.Write(data)
	}
	return content.Digest(hash.Sum(nil)), cmp.Or(joined.Close(), err)
}

func parcelOfPieces(index *pieces.Index, stock pieces.Stock, position int, ranges []pieces.Range) parcel {
	what := fmt.Sprintf("blob %d of %d", position+1, len(index.Blobs))
	return parcel{what, blobOfPieces(index.Blobs[position]), func() (readerAtCloser, error) { return stock.JoinEncrypted(index, ranges), nil }}
}

// lostPieces returns the blobs that the registry has lost of this release, which it holds already.
func (p *publisher) lostPieces(ctx context.Context, index *pieces.Index) ([]parcel, error) {
	stock, byBlob := pieces.Stock{}, index.ByBlob()
	parcels, atHand := make([]parcel, len(index.Blobs)), map[blob]int64{}
	for i, ranges := range byBlob {
		parcels[i] = parcelOfPieces(index, stock, i, ranges)
	}
	lost, err := p.client.lacking(ctx, parcels)
	if err != nil || len(lost) == 0 {
		return nil, err
	}
	_, cut, err := p.cut(ctx)
	if err != nil {
		return nil, err
	}
	maps.Copy(stock, cut)
	for _, piece := range index.Pieces {
		if stock.Has(piece.Digest) {
			atHand[parcels[piece.Blob].blob] += piece.Size
		}
	}
	for _, l := range lost {
		if atHand[l.blob] != l.size {
			return nil, fault.Inputf("the registry has lost the blob %s, which an earlier release uploaded", l.name()).
				Hintf("publish that release again, or this one under a new tag")
		}
	}
	return lost, nil
}
