package msi

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/fopack/fopack/internal/safefile"
)

// maxPathBytes is the most that Windows' 260 characters take in UTF-8.
const maxPathBytes = 3 * 260

// Installer is an opened MSI.
type Installer struct {
	Properties
	// Files is in the order that is fastest to read.
	Files []File

	db *databaseReader
}

// Properties identify an installer's product.
type Properties struct {
	Name         string `json:"name"`
	Manufacturer string `json:"manufacturer"`
	Version      string `json:"version"`
	ProductCode  string `json:"product_code"`
	UpgradeCode  string `json:"upgrade_code"`
	// Platform is Intel, x64 or Arm64.
	Platform string `json:"platform"`
}

// File is one installed file.
type File struct {
	// Path is slash-separated and relative to the install directory.
	Path string
	Size int64

	member member
}

// Open returns the file's bytes. Any number of files may be read at once, at any offset.
func (f File) Open() *io.SectionReader {
	return io.NewSectionReader(f.member.folder, f.member.offset, f.Size)
}

// Walk hands each file's bytes to visit, in one pass over the installer.
func (in *Installer) Walk(visit func(File, io.Reader) error) error {
	for _, f := range in.Files {
		if err := visit(f, f.Open()); err != nil {
			return err
		}
	}
	return nil
}

// Open reads an installer that fopack or the engine's packager wrote. It refuses
// one whose tables and cabinet disagree, or that installs a file twice or outside
// its directory.
func Open(r io.ReaderAt, size int64) (*Installer, error) {
	db, err := newDatabaseReader(r, size)
	if err != nil {
		return nil, err
	}
	properties, err := readProperties(db)
	if err != nil {
		return nil, err
	}
	listed, err := readFileTable(db)
	if err != nil {
		return nil, err
	}
	members, err := readMedia(db, len(listed) > 0)
	if err != nil {
		return nil, err
	}
	files, err := matchMembers(listed, members)
	if err != nil {
		return nil, err
	}
	return &Installer{Properties: properties, Files: files, db: db}, nil
}

func readProperties(db *databaseReader) (Properties, error) {
	values, err := lookupTable(db, "Property", "Property", "Value")
	if err != nil {
		return Properties{}, err
	}
	platform, err := readPlatform(db.container)
	return Properties{
		Name: values["ProductName"], Manufacturer: values["Manufacturer"], Version: values["ProductVersion"],
		ProductCode: values["ProductCode"], UpgradeCode: values["UpgradeCode"], Platform: platform,
	}, err
}

// lookupTable maps one column of a table to another.
func lookupTable(db *databaseReader, name, keyColumn, valueColumn string) (map[string]string, error) {
	rows, err := db.query(name, keyColumn, valueColumn)
	if err != nil {
		return nil, err
	}
	values := make(map[string]string, len(rows))
	for _, r := range rows {
		values[r[0]] = r[1]
	}
	if len(values) != len(rows) {
		return nil, fmt.Errorf("table %s repeats a key", name)
	}
	return values, nil
}

// readFileTable returns the files by their keys.
func readFileTable(db *databaseReader) (map[string]File, error) {
	rows, err := db.query("File", "File", "Component_", "FileName", "FileSize")
	if err != nil {
		return nil, err
	}
	if len(rows) > maxFiles {
		return nil, fmt.Errorf("the installer lists %d files; the limit is %d", len(rows), maxFiles)
	}
	components, err := lookupTable(db, "Component", "Component", "Directory_")
	if err != nil {
		return nil, err
	}
	var tree directoryTree
	if tree.parents, err = lookupTable(db, "Directory", "Directory", "Directory_Parent"); err != nil {
		return nil, err
	}
	if tree.names, err = lookupTable(db, "Directory", "Directory", "DefaultDir"); err != nil {
		return nil, err
	}
	files, names := make(map[string]File, len(rows)), safefile.NewNameSet(safefile.Windows)
	for _, r := range rows {
		installed, err := tree.installPath(components[r[1]], r[2])
		if err != nil {
			return nil, fmt.Errorf("file %.80q: %w", longName(r[2]), err)
		}
		if err := names.Add(installed); err != nil {
			return nil, err
		}
		if _, repeated := files[r[0]]; repeated {
			return nil, errors.New("table File repeats a key")
		}
		size, _ := strconv.ParseInt(r[3], 10, 64) // held against the cabinet later
		files[r[0]] = File{Path: installed, Size: size}
	}
	return files, nil
}

type directoryTree struct{ parents, names map[string]string }

func (t directoryTree) installPath(directory, fileName string) (string, error) {
	errLong := errors.New("its path is too long")
	if len(fileName) > maxPathBytes {
		return "", errLong
	}
	installed := longName(fileName)
	for depth := 0; directory != installDir; depth++ {
		names, known := t.names[directory]
		if !known {
			return "", errors.New("it is installed outside the game's directory")
		}
		if depth+len(names)+len(installed) > 2*maxPathBytes {
			return "", errLong
		}
		if target, _, _ := strings.Cut(names, ":"); target != "." { // after the colon comes the source's name
			installed = longName(target) + "/" + installed
		}
		directory = t.parents[directory]
	}
	return installed, nil
}

// longName drops the alias from "ALIAS|name".
func longName(name string) string { return name[strings.IndexByte(name, '|')+1:] }

func readMedia(db *databaseReader, hasFiles bool) ([]member, error) {
	media, err := db.query("Media", "Cabinet")
	if err != nil {
		return nil, err
	}
	embedded := len(media) == 1 && strings.HasPrefix(media[0][0], "#")
	if !embedded && !hasFiles {
		return nil, nil
	}
	if !embedded {
		return nil, errors.New("the installer does not keep its files in one embedded cabinet")
	}
	name := media[0][0][1:]
	cabinet, err := db.container.OpenStream(streamName(name))
	if err != nil && !hasFiles {
		return nil, nil //nolint:nilerr // tools write no cabinet for no files
	}
	if err != nil {
		return nil, fmt.Errorf("cabinet %.80q: %w", name, err)
	}
	members, err := readCabinet(io.NewSectionReader(cabinet, 0, cabinet.Size))
	if err != nil {
		return nil, fmt.Errorf("cabinet %q: %w", name, endsEarly(err))
	}
	return members, nil
}

func matchMembers(listed map[string]File, members []member) ([]File, error) {
	if len(members) != len(listed) {
		return nil, fmt.Errorf("the installer lists %d files and its cabinet holds %d", len(listed), len(members))
	}
	files := make([]File, len(members))
	for i, m := range members {
		f, found := listed[m.key]
		if !found {
			return nil, fmt.Errorf("the cabinet holds %q, which the installer does not list", m.key)
		}
		if f.Size != m.size {
			return nil, fmt.Errorf("%q is listed with %d bytes and has %d in the cabinet", f.Path, f.Size, m.size)
		}
		delete(listed, m.key)
		f.member = m
		files[i] = f
	}
	return files, nil
}
