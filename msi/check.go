package msi

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

const (
	// maxFiles is the most files in an installer, the marker included: the File table counts in 16 bits.
	maxFiles = 32767
	// maxSize bounds the files' total size. It leaves room for the tables under the format's 2 GiB.
	maxSize = 2000 << 20

	maxNameLength = 63
)

var (
	versionSyntax = regexp.MustCompile(`^[0-9]{1,5}(\.[0-9]{1,5}){1,3}$`)
	guidSyntax    = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	schemeSyntax  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]{0,63}$`)
)

// Check reports everything that would keep [Write] from making an installer. It reads
// only each file's Path and Size, so a file that is yet to be made can stand in with a
// Size of 0. The marker is not among the files.
func Check(p Product, files []Input) error {
	return errors.Join(checkVersion(p.Version), checkIdentity(p), checkNames(p), checkFiles(p, files))
}

func checkVersion(version string) error {
	fits := versionSyntax.MatchString(version)
	if fits {
		limits := []int{255, 255, 65535, 65535}
		for i, field := range strings.Split(version, ".") {
			number, _ := strconv.Atoi(field)
			fits = fits && number <= limits[i]
		}
	}
	if !fits {
		return fault.Inputf("an installer cannot hold the version %q: it takes two to four numbers, at most 255.255.65535.65535", version).
			Hintf("set msi_version on the package, for example 1.4.0, or change Common.GameVersion")
	}
	return nil
}

// problems collects independent faults.
type problems []error

func (list *problems) add(hint, format string, args ...any) {
	*list = append(*list, fault.Inputf(format, args...).Hintf("%s", hint))
}

func checkIdentity(p Product) error {
	var found problems
	if !guidSyntax.MatchString(p.UpgradeCode) {
		found.add("make one with uuidgen or New-Guid, and keep it for every release",
			"Packaging.MsiUpgradeCode is %q; an installer needs a GUID of 8-4-4-4-12 hex digits, without braces", p.UpgradeCode)
	}
	if p.platform() == 0 {
		found.add("use one of win32, win64 and arm64", "an installer cannot be made for the arch %q", p.Arch)
	}
	if p.URIScheme != "" && !schemeSyntax.MatchString(p.URIScheme) {
		found.add("write it without ://, or leave it empty to register none",
			"Auth.UriScheme is %q; a scheme is a letter and then up to 63 letters, digits, +, - or .", p.URIScheme)
	}
	if len(p.Icon) > 0 && !bytes.HasPrefix(p.Icon, []byte{0, 0, 1, 0}) {
		found.add("convert the image to .ico; renaming it is not enough", "Packaging.AppIcon is not a Windows icon")
	}
	return errors.Join(found...)
}

func checkNames(p Product) error {
	var found problems
	if err := checkWindowsPath(p.NiceName); err != nil || strings.Contains(p.NiceName, "/") {
		found.add("change nice_name, and FO_NICE_NAME with it", "the nice name %q cannot name a folder on Windows", p.NiceName)
	}
	switch name := p.name(); {
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		found.add("check Common.GameName, and save the .fomain as UTF-8", "the game's name %q is not one line of UTF-8 text", name)
	case windowsLength(name) > maxNameLength:
		found.add("shorten Common.GameName", "the game's name has %d characters; an installer holds %d", windowsLength(name), maxNameLength)
	}
	return errors.Join(found...)
}

func checkFiles(p Product, files []content.File) error {
	var found problems
	if len(files) >= maxFiles {
		found.add("move loose files into a resource pack, or ship this package as Zip",
			"the package has %d files; an installer holds %d", len(files), maxFiles-1)
	}
	if size := content.TotalSize(files); size > maxSize-Marker().Size {
		found.add("ship this package as Zip", "the package has %d MiB; an installer holds less than %d MiB", size>>20, maxSize>>20)
	}
	var paths []string
	for _, f := range files {
		if top, _, _ := strings.Cut(f.Path, "/"); strings.EqualFold(top, postfix.InstalledMarker) {
			found.add("leave it out of the package", "%s: the installer writes its own %s", f.Path, postfix.InstalledMarker)
		}
		found = append(found, safefile.CheckInstalledPath(p.NiceName, f.Path))
		paths = append(paths, f.Path)
	}
	if program := p.MainBase + ".exe"; !slices.Contains(paths, program) {
		found.add("Wix cannot be combined with Lib", "the package has no %s for the installer's shortcuts to start", program)
	}
	return errors.Join(append(found, safefile.CheckNames(paths, safefile.Windows))...)
}

func checkWindowsPath(name string) error { return safefile.CheckName(name, safefile.Windows) }

func windowsLength(text string) int { return len(utf16.Encode([]rune(text))) }
