package oci

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release/pieces"
	"github.com/fopack/fopack/internal/safefile"
)

// downloadsDir lies among the staged files, which outlive a failed run. It has a file for each blob,
// with the pieces that were fetched at the offsets that they have in the blob.
const downloadsDir = ".fopack-pieces"

// download is the pieces that are wanted of one blob, in its order.
type download struct {
	blob
	pieces  []pieces.Piece
	missing []pieces.Piece // those that no earlier run has left
}

func (d download) name() string { return path.Join(downloadsDir, d.digest.String()) }

// stagePieces makes the lacking files out of the pieces of the old files, and downloads the pieces that none of them has.
func (p *puller) stagePieces(ctx context.Context, old *installed, groups [][]layer, lacking []layer) (err error) {
	p.stock = pieces.Stock{}
	if len(lacking) > 0 {
		if p.stock, err = old.stock(ctx); err != nil {
			return err
		}
	}
	downloads := p.planDownloads(lacking)
	keepDownloads := func() error {
		return p.staging.Prune(func(name string) bool {
			return slices.ContainsFunc(downloads, func(d *download) bool { return d.name() == name })
		})
	}
	if err := keepDownloads(); err != nil {
		return fault.In(old.name, err)
	}
	missing, err := p.findMissing(ctx, downloads)
	if err = cmp.Or(err, p.checkRoom(missing)); err != nil {
		return fault.In(old.name, err)
	}
	if err = p.downloadAll(ctx, downloads, missing); err == nil {
		err = p.placeAll(ctx, groups, p.assemble)
	}
	if err != nil {
		return errors.Join(err, keepDownloads())
	}
	return safefile.RemoveAll(filepath.Join(p.staging.Dir, downloadsDir))
}

// stock cuts the old files as a publisher does. What cannot be read is downloaded.
func (old *installed) stock(ctx context.Context) (pieces.Stock, error) {
	var files []content.File
	seen := map[blob]bool{}
	for _, file := range old.files.Files {
		if listed := (blob{file.SHA256, file.Size}); !file.SHA256.IsZero() && !file.Special && !seen[listed] {
			if onDisk, err := content.Stat(file.Path, filepath.Join(old.dir, file.Path)); err == nil {
				files, seen[listed] = append(files, onDisk), true
			}
		}
	}
	return stockOf(ctx, files), ctx.Err()
}

func (p *puller) planDownloads(lacking []layer) (downloads []*download) {
	index := p.store.index
	wanted := make([]bool, len(index.Pieces))
	for _, l := range lacking {
		for _, r := range p.store.contents[l.blob].Ranges {
			wanted[r.Piece] = true
		}
	}
	for i, ranges := range index.ByBlob() {
		d := &download{blob: blobOfPieces(index.Blobs[i])}
		for _, r := range ranges {
			if piece := index.Pieces[r.Piece]; wanted[r.Piece] && !p.stock.Has(piece.Digest) {
				d.pieces = append(d.pieces, piece)
			}
		}
		if len(d.pieces) > 0 {
			downloads = append(downloads, d)
		}
	}
	return downloads
}

// findMissing sets aside the pieces that an earlier run has fetched, and returns the size of the rest.
func (p *puller) findMissing(ctx context.Context, downloads []*download) (total int64, err error) {
	err = parallel.Each(ctx, 0, len(downloads), func(i int) error {
		d := downloads[i]
		d.missing = slices.Clone(d.pieces)
		begun, err := os.Open(filepath.Join(p.staging.Dir, d.name()))
		if errors.Is(err, os.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		var data []byte
		d.missing = slices.DeleteFunc(d.missing, func(piece pieces.Piece) bool {
			data = slices.Grow(data[:0], int(piece.Size))[:piece.Size]
			_, err := begun.ReadAt(data, piece.Offset)
			piece.Key.Crypt(data, 0)
			return err == nil && blobOf(data).digest == piece.Digest
		})
		return begun.Close()
	})
	for _, d := range downloads {
		for _, piece := range d.missing {
			total += piece.Size
		}
	}
	return total, err
}

// downloadAll adds the downloads to the stock. Their bytes are checked as part of the files that they make.
func (p *puller) downloadAll(ctx context.Context, downloads []*download, size int64) error {
	p.task = p.client.reporter.Start("downloading", size)
	defer p.task.Done()
	if err := eachAtOnce(ctx, downloads, p.downloadPieces); err != nil {
		return fault.In(p.client.ref.String(), err)
	}
	for _, d := range downloads {
		file, err := content.Stat(d.name(), filepath.Join(p.staging.Dir, d.name()))
		if err != nil {
			return err
		}
		p.stock.AddBlob(file, d.pieces)
	}
	return nil
}

func (p *puller) downloadPieces(ctx context.Context, _ int, d *download) (err error) {
	name := filepath.Join(p.staging.Dir, d.name())
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	count := counter(func(n int64) { p.task.Add(n); p.downloaded.Add(n) })
	for rest := d.missing; len(rest) > 0; {
		// Neighbours share a request. If the registry sends whole blobs whatever is asked, all pieces do.
		start, end := rest[0].Offset, rest[0].Offset
		for ; len(rest) > 0 && (rest[0].Offset <= end || p.client.ignoresRanges.Load()); rest = rest[1:] {
			end = max(end, rest[0].Offset+rest[0].Size)
		}
		if err := p.client.download(ctx, d.blob, start, end, io.MultiWriter(io.NewOffsetWriter(file, start), count)); err != nil {
			return err
		}
	}
	return nil
}

// assemble writes a file from the stock, into an empty file.
func (p *puller) assemble(ctx context.Context, f *os.File, b blob) error {
	joined, hash := p.stock.Join(p.store.index, p.store.contents[b].Ranges), sha256.New()
	_, err := copyLarge(io.MultiWriter(f, hash), io.NewSectionReader(content.Cancellable(ctx, joined), 0, b.size))
	if err := cmp.Or(joined.Close(), err); err != nil {
		return err
	}
	if found := content.Digest(hash.Sum(nil)); found != b.digest {
		return b.wrongBytes(found)
	}
	return nil
}
