package shareddir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/postfix"
)

// UpdateZip writes a shared archive anew. merge adds this part's files to the members of the other parts.
func (s *Dir) UpdateZip(ctx context.Context, zipPath string, merge func(kept []content.File) ([]content.File, error), options archive.Options) error {
	// An include replaces what it added before, all of which lies loose in its target too. A package only adds.
	stays := func(name string) bool { return !s.ID.isInclude() || !s.ID.owns(name) || !s.exists(name) }
	kept, err := unpack(ctx, zipPath, s.Aside.Scratch, stays)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	files, err := merge(kept)
	if err != nil {
		return err
	}
	out, err := s.replace(zipPath)
	if err != nil {
		return err
	}
	return archive.WriteZip(ctx, out, files, options)
}

// unpack copies the wanted members of an archive or installer into scratch.
func unpack(ctx context.Context, container, scratch string, wanted func(name string) bool) (files []content.File, _ error) {
	source, err := content.Stat("", container)
	if err != nil {
		return nil, err
	}
	copyMember := func(member content.File, data io.Reader) error {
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
		file.Executable, file.Packed = member.Executable, postfix.IsPack(member.Path)
		files = append(files, file)
		return err
	}
	err = source.Read(func(r *content.Reader) error {
		_, err := release.Members(ctx, filepath.Base(container), r.SectionReader, copyMember)
		return err
	})
	return files, err
}
