package artifact

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/msi"
)

func planInstaller(_ Kind, source Source) (Writer, error) {
	const iconKey = "Packaging.AppIcon"
	settings := source.Settings
	product := msi.Product{
		GameName: source.Title(fomain.GameNameKey), Version: source.Title(fomain.GameVersionKey),
		NiceName: source.Names.Nice, MainBase: source.Program, Arch: string(source.Arch),
		UpgradeCode: settings.Section.Get("Packaging.MsiUpgradeCode"), URIScheme: settings.Section.Get("Auth.UriScheme"),
	}
	var err error
	if typed := settings.Section.Get(iconKey); typed != "" {
		if product.Icon, err = readIcon(fomain.PathFrom(filepath.Dir(settings.Path), typed)); err != nil {
			err = fault.In(settings.Path, settings.Section.Problemf(iconKey, "cannot be read: %w", err))
		}
	}
	return installerWriter(product.WithFlavor(source.Flavor)), err
}

func installerWriter(product msi.Product) Writer {
	writer := named(product.FileName())
	writer.Check = func(files []content.File) error { return msi.Check(product, files) }
	writer.Make = func(ctx context.Context, scratch string, files []content.File, options archive.Options) (string, error) {
		out, err := os.Create(filepath.Join(scratch, writer.Path))
		if err != nil {
			return "", err
		}
		err = msi.Write(ctx, out, product, files, msi.Options{Level: options.Level, Jobs: options.Jobs, Progress: options.Progress})
		return out.Name(), errors.Join(err, out.Close())
	}
	return writer
}

func readIcon(path string) ([]byte, error) {
	file, err := content.Stat("", path)
	if err == nil {
		err = content.CheckNoPointers(context.Background(), []content.File{file})
	}
	if err != nil {
		return nil, err
	}
	return file.ReadAll()
}

func readInstaller(_ context.Context, source *io.SectionReader, members *Members) error {
	installer, err := msi.Open(source, source.Size())
	if err != nil {
		return err
	}
	return installer.Walk(func(listed msi.File, data io.Reader) error {
		return members.add(content.Stored(members, listed.Path, listed.Size), data, func() (io.ReaderAt, error) { return listed.Open(), nil })
	})
}
