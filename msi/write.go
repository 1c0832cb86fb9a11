package msi

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/abemedia/go-cfb"
	"github.com/google/uuid"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
)

// Input is a file to install.
type Input = content.File

// Inputs lists all below a directory, named as it will be installed.
func Inputs(dir string) ([]Input, error) { return content.List(dir) }

// InputOf is a file in memory.
func InputOf(path string, data []byte) Input { return content.Bytes(path, data) }

// Options tunes [Write].
type Options struct {
	// Level is 0 to 9. Packed files are stored at every level.
	Level int
	// Jobs bounds the cores in use; 0 means all. It never changes the bytes.
	Jobs int
	// Progress, if set, receives the number of input bytes as they are written.
	Progress func(int64)
}

// Write fills the empty file dst with an unsigned installer for the files and the
// [Marker], if the product has it. A file whose SHA256 is already known is read once, any other twice.
func Write(ctx context.Context, dst *os.File, p Product, files []Input, options Options) error {
	if err := errors.Join(Check(p, files), deflate.CheckLevel(options.Level)); err != nil {
		return err
	}
	if files = slices.Clone(files); p.HasMarker() {
		files = append(files, Marker())
	}
	files = inCabinetOrder(files)
	for i, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		var err error
		if files[i], err = f.Hashed(); err != nil {
			return err
		}
	}
	streams, err := databaseStreams(p, files, options.Level)
	if err != nil {
		return err
	}

	container := cfb.NewWriterV3(dst)
	container.CLSID = [16]byte{0x84, 0x10, 0x0C, 0, 0, 0, 0, 0, 0xC0, 0, 0, 0, 0, 0, 0, 0x46} // an installer database
	cabinet, err := newCabinetStream(container)
	if err != nil {
		return err
	}
	if err := writeCabinet(ctx, cabinet, files, options); err != nil {
		return err
	}
	if err := cabinet.close(); err != nil {
		return err
	}
	if err := finishContainer(container, streams); err != nil {
		return err
	}
	return cabinet.patchSize(dst)
}

// inCabinetOrder sorts files by name, with the packs last. A pack that grows would otherwise shift the
// programs after it into other blocks, and a registry would have to store them anew.
func inCabinetOrder(files []Input) []Input {
	content.Sort(files)
	unpacked := slices.DeleteFunc(slices.Clone(files), func(f Input) bool { return f.Packed })
	return append(unpacked, slices.DeleteFunc(files, func(f Input) bool { return !f.Packed })...)
}

// databaseStreams returns every stream of the installer but its cabinet.
func databaseStreams(p Product, files []content.File, level int) ([]stream, error) {
	db, err := authorDatabase(p)
	if err != nil {
		return nil, fmt.Errorf("authoring the installer: %w", err)
	}
	authorTree(db, p, files)
	packageCode := identify(db, p, files, level)
	streams := append(db.encode(), stream{summaryStream, summary(p, packageCode)})
	if len(p.Icon) > 0 {
		streams = append(streams, stream{streamName("Icon." + iconName), p.Icon})
	}
	return streams, nil
}

// identify sets the product and component codes and returns the package code. Each
// depends on everything that decides the installer's bytes: Windows takes two packages
// with one code for the same, and refuses a second package of one product.
func identify(db *database, p Product, files []content.File, level int) string {
	hash := sha256.New()
	fmt.Fprintln(hash, deflate.Identity, level, p.platform(), sha256.Sum256(p.Icon))
	for _, s := range db.encode() {
		fmt.Fprintln(hash, s.name, sha256.Sum256(s.data))
	}
	for _, f := range files {
		fmt.Fprintln(hash, f.SHA256, f.Packed)
	}
	contents := uuid.UUID(hash.Sum(nil))
	derive := func(purpose string) string { return braced(uuid.NewHash(sha256.New(), contents, []byte(purpose), 8)) }

	db.tables["Property"].set("ProductCode", "Value", derive("product"))
	for _, component := range db.tables["Component"].rows {
		component[1] = derive("component " + component[0])
	}
	return derive("package")
}

func finishContainer(container *cfb.Writer, streams []stream) error {
	for _, s := range streams {
		w, err := container.CreateStream(s.name)
		if err != nil {
			return err
		}
		if _, err := w.Write(s.data); err != nil {
			return err
		}
		if err := w.Close(); err != nil {
			return err
		}
	}
	return container.Close()
}
