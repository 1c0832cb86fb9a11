package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/fopack/fopack/internal/fault"
)

// Format is a kind of archive.
type Format int

// The formats. An Apk is a ZIP that may have bytes between its members, where
// Android's tools put alignment and signatures.
const (
	Zip Format = iota + 1
	Apk
	Tar
	TarGz
)

// Member is a regular file in an archive or, if Mode says so, a directory. Unless it is Deflated or in a TarGz,
// io.NewSectionReader(archive, Offset, Size) reads it in place.
type Member struct {
	Path string // in full, with any top directory
	Size int64
	Mode fs.FileMode
	// Offset is where the data starts in the archive; for TarGz, in the inflated tar.
	Offset         int64
	CompressedSize int64
	Deflated       bool // a ZIP member that is a raw deflate stream

	crc uint32
}

// IsDir reports a directory's own entry, which has no data.
func (m Member) IsDir() bool { return m.Mode.IsDir() }

// List returns the members in the order in which they lie. It reads only their
// headers, except in a TarGz.
func List(ctx context.Context, r io.ReaderAt, size int64, format Format) ([]Member, error) {
	if format == Zip || format == Apk {
		return listZip(ctx, r, size, format)
	}
	var members []Member
	err := Walk(ctx, r, size, format, func(member Member, _ io.Reader) error {
		members = append(members, member)
		return nil
	})
	return members, err
}

// Walk gives each member and its data to visit, in one pass. It checks every CRC,
// also of data that visit leaves unread. Errors do not name the archive.
func Walk(ctx context.Context, r io.ReaderAt, size int64, format Format, visit func(Member, io.Reader) error) error {
	switch format {
	case Zip, Apk:
		return walkZip(ctx, r, size, format, visit)
	case Tar:
		return walkTar(ctx, r, size, visit)
	default:
		return walkTarGz(ctx, r, size, visit)
	}
}

// expansionLimit is the most that an archive of the given size may unpack to.
func expansionLimit(size int64) int64 { return 16<<30 + 20*size }

func tooLarge(size int64) error {
	return fault.Inputf("the archive unpacks to more than %d GiB, the limit for one of %d bytes", expansionLimit(size)>>30, size)
}

func checkMode(name string, mode uint32) error {
	const setUserOrGroup = 0o6000
	if mode&setUserOrGroup != 0 {
		return fault.Inputf("%q: has mode %o, which runs it as another user or group", name, mode&0o7777)
	}
	return nil
}

func notRegular(name string) error {
	return fault.Inputf("%q: found a link or special file, expected a regular file", name)
}

// damaged explains an error from reading an archive, and keeps it in the chain:
// it may have come from the disk or the network.
func damaged(what string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Inputf("%s is cut short", what)
	}
	return fmt.Errorf("cannot read %s: %w", what, err)
}

const readBufferSize = 256 << 10

// CheckExpansion refuses an archive of some size whose members add up to more than a reader accepts.
func CheckExpansion(size, unpacked int64) error {
	if unpacked > expansionLimit(size) {
		return tooLarge(size)
	}
	return nil
}
