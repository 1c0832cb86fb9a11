package pack

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/fopack/fopack/internal/archive"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/internal/release"
)

// updateZip writes a shared archive anew, with the members of the other parts and the files of this one.
func (p part) updateZip(shop *workshop, shared *sharedOutput, zipPath string) error {
	own := p.included
	if !p.id.isInclude() {
		filesOf, err := shop.finalFiles()
		if err != nil {
			return err
		}
		own = filesOf(p.packages[0])
	}
	made, err := shop.files(own)
	if err != nil {
		return err
	}
	// An include replaces what lies under its target. A package only adds.
	stays := func(name string) bool { return !p.id.isInclude() || !p.id.owns(name) }
	kept, err := unpack(shop.ctx, zipPath, shop.staging.Scratch, stays)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	merged, err := merge([]contribution{{items: itemsFor(kept, "an earlier part")}, {items: itemsFor(made, p.id.Dir)}})
	if err != nil {
		return err
	}
	files, err := shop.files(itemsOf(merged))
	if err != nil {
		return err
	}
	out, err := shared.replace(zipPath)
	if err != nil {
		return err
	}
	return archive.WriteZip(shop.ctx, out, files, archive.Options{Level: shop.bundleLevel, Jobs: shop.Jobs})
}

// unpack copies the wanted members of an archive or installer into scratch.
func unpack(ctx context.Context, container, scratch string, wanted func(name string) bool) (files []content.File, _ error) {
	source, err := content.Stat("", container)
	if err != nil {
		return nil, err
	}
	copyMember := func(member release.Entry, data io.Reader) error {
		if !wanted(member.Path) {
			return nil
		}
		out, err := os.CreateTemp(scratch, "")
		if err != nil {
			return err
		}
		_, err = io.Copy(out, data)
		if err := errors.Join(err, out.Close()); err != nil {
			return err
		}
		file, err := content.Stat(member.Path, out.Name())
		file.Executable, file.Packed = member.Executable, path.Ext(member.Path) == packaged.PackExtension
		files = append(files, file)
		return err
	}
	err = source.Read(func(r *content.Reader) error {
		_, err := release.Members(ctx, filepath.Base(container), r.SectionReader, copyMember)
		return err
	})
	return files, err
}
