package pack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/secret"
	"github.com/fopack/fopack/postfix"
)

// maxMember is the most of one member of an archive that is unpacked to be searched.
const maxMember = 4 << 30

func serverProblem(file content.File, what string) error {
	return fault.Inputf("%s: is %s, and players would get it", file.Where, what).
		Hintf("narrow the include, or aim it at the directory of the server's package")
}

func checkNoServerConfig(file content.File) error {
	if name := path.Base(file.Path); layout.IsServerFile(name) && fomain.IsConfigFile(name) {
		return serverProblem(file, "a server's config")
	}
	return nil
}

const (
	zipMagic   = "PK\x03\x04"
	gzipMagic  = "\x1f\x8b\x08"
	tarMagicAt = 257
)

func startsWith(head []byte, magics ...string) bool {
	return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
}

func isProgram(head []byte) bool {
	return startsWith(head, "MZ", "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe") && !secret.IsText(head)
}

func isTar(head []byte) bool {
	return len(head) > tarMagicAt && startsWith(head[tarMagicAt:], "ustar\x00", "ustar  \x00")
}

func isContainer(head []byte) bool {
	return startsWith(head, fores.Magic, zipMagic, gzipMagic) || isTar(head)
}

// errNoArchive leaves a file to be searched as it is.
var errNoArchive = errors.New("no archive")

// checkInside refuses a server's program or config, and opens what may hold one. The archives are
// other tools' work, so they are read leniently, and what does not open is searched as the plain file that it is.
func (s *search) checkInside(file content.File, head []byte, rest io.Reader, depth int) error {
	if err := checkNoServerConfig(file); err != nil {
		return err
	}
	withRandomAccess := func(check func(content.File, *io.SectionReader, int) error) error {
		use := func(r *io.SectionReader) error {
			if err := check(file, r, depth-1); !errors.Is(err, errNoArchive) {
				return err
			}
			return s.checkBytes(file, head, io.NewSectionReader(r, int64(len(head)), r.Size()-int64(len(head))))
		}
		if rest == nil {
			return use(io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head))))
		}
		if r, isFile := rest.(*io.SectionReader); isFile {
			return use(io.NewSectionReader(r, 0, r.Size()))
		}
		return spooled(joined(head, rest), use)
	}
	switch {
	case !s.inPack && isProgram(head):
		return withRandomAccess(s.checkProgram)
	case depth == 0:
	case startsWith(head, fores.Magic):
		return withRandomAccess(s.checkPack)
	case startsWith(head, zipMagic):
		return withRandomAccess(s.checkZip)
	case startsWith(head, gzipMagic):
		if inflated, err := gzip.NewReader(joined(head, rest)); err == nil {
			return s.checkData(content.File{Path: strings.TrimSuffix(file.Path, ".gz"), Where: file.Where, Size: maxMember}, inflated, depth-1)
		}
	case isTar(head):
		return s.checkTar(file, tar.NewReader(joined(head, rest)), depth-1)
	}
	return s.checkBytes(file, head, rest)
}

// spooled keeps a member in a temporary file for the time of a call.
func spooled(data io.Reader, use func(*io.SectionReader) error) error {
	spool, err := os.CreateTemp("", "fopack-search-")
	if err != nil {
		return err
	}
	size, err := io.Copy(spool, io.LimitReader(data, maxMember))
	if _, ofDisk := errors.AsType[*os.PathError](err); !ofDisk {
		err = use(io.NewSectionReader(spool, 0, size))
	}
	return errors.Join(err, spool.Close(), os.Remove(spool.Name()))
}

func (s *search) checkMember(holder content.File, name string, size int64, data io.Reader, depth int) error {
	name = strings.ReplaceAll(name, `\`, "/")
	member := content.File{Path: path.Join(holder.Path, name), Where: holder.Where + "/" + name, Size: max(size, 0)}
	return cmp.Or(s.ctx.Err(), s.checkData(member, struct{ io.Reader }{data}, depth))
}

func (s *search) checkProgram(file content.File, r *io.SectionReader, _ int) error {
	program := contents.ReadProgram(path.Base(file.Path), r, contents.Known{DevName: s.devName})
	if program.Patched != nil && (program.Role == contents.Server || contents.ServerSetting(program.Config) != "") {
		return serverProblem(file, "a server, with its config inside")
	}
	return errNoArchive
}

func (s *search) checkZip(file content.File, r *io.SectionReader, depth int) error {
	archive, _ := zip.NewReader(r, r.Size())
	if archive == nil {
		return errNoArchive
	}
	for _, member := range archive.File {
		if data, err := member.Open(); err == nil {
			err = s.checkMember(file, member.Name, member.FileInfo().Size(), data, depth)
			if _ = data.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *search) checkTar(file content.File, archive *tar.Reader, depth int) error {
	for member, _ := archive.Next(); member != nil; member, _ = archive.Next() {
		if err := s.checkMember(file, member.Name, member.Size, archive, depth); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) checkPack(file content.File, r *io.SectionReader, depth int) error {
	pack, _ := fores.Open(r, r.Size())
	if pack == nil {
		return errNoArchive
	}
	name, declared := strings.TrimSuffix(path.Base(file.Path), postfix.PackExtension), s.configs[0]
	if slices.Contains(declared.Packs(fomain.Server), name) && !slices.Contains(declared.Packs(fomain.Client), name) {
		return serverProblem(file, "a pack that the config keeps from clients")
	}
	inner := *s
	inner.inPack = true
	for _, entry := range pack.Entries {
		if layout.IsServerFile(entry.Path) {
			return serverProblem(file, "a server's pack, with "+entry.Path)
		}
		if err := inner.checkMember(file, entry.Path, entry.Size, pack.Open(entry), depth); err != nil {
			return err
		}
	}
	return nil
}
