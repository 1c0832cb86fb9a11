package msi

import (
	"cmp"
	"strings"

	gomsi "go.digitalxero.dev/go-msi"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/postfix"
)

// Marker returns the file that [Write] adds to an installer. See [Product.HasMarker].
func Marker() Input { return content.Bytes(postfix.InstalledMarker, []byte("installed\n")) }

// Product describes what an installer installs.
type Product struct {
	// GameName is Common.GameName, which players see. Empty means NiceName.
	GameName string
	// NiceName names the folder in %LOCALAPPDATA%.
	NiceName string
	// MainBase is the program that shortcuts start, without ".exe".
	MainBase string
	// Version has two to four decimal fields.
	Version string
	// UpgradeCode is Packaging.MsiUpgradeCode, the same in every release.
	UpgradeCode string
	// Arch is win32, win64 or arm64, with or without a suffix such as -win7.
	Arch string
	// URIScheme is Auth.UriScheme. Empty registers none.
	URIScheme string
	// Icon holds the .ico file for the list of installed programs, if any.
	Icon []byte
	// Flavor is set by [Product.WithFlavor].
	Flavor string

	// alwaysRollsBack is read from an installer of fopack 0.1.0, so that signing it later changes none of its tables.
	alwaysRollsBack bool
}

// FileName returns the installer's name in a release.
func (p Product) FileName() string {
	label := "64"
	switch p.platform() {
	case gomsi.Platform_Intel:
		label = "32"
	case gomsi.Platform_Arm64:
		label = "arm64"
	}
	stem := p.MainBase
	if p.Flavor != "" {
		stem += "-" + p.Flavor
	}
	return stem + "-" + p.Version + "-" + label + ".msi"
}

func (p Product) name() string { return cmp.Or(p.GameName, p.NiceName) }

// platform is zero for an unknown arch.
func (p Product) platform() gomsi.Platform {
	arch, _, _ := strings.Cut(p.Arch, "-")
	platforms := map[string]gomsi.Platform{"win32": gomsi.Platform_Intel, "win64": gomsi.Platform_x64, "arm64": gomsi.Platform_Arm64}
	return platforms[arch]
}

// shortcutName is the game's name as a file name: "FOnline: The Life After" loses its colon.
func (p Product) shortcutName() string {
	words := strings.FieldsFunc(p.name(), func(r rune) bool { return strings.ContainsRune(` \/:*?"<>|`, r) })
	name := strings.TrimRight(strings.Join(words, " "), ". ")
	if checkWindowsPath(name) != nil {
		return p.NiceName
	}
	return name
}

// gameKey is the game's name as one step of a registry path.
func (p Product) gameKey() string { return literal(strings.ReplaceAll(p.name(), `\`, "_")) }

// locationKey is where the install directory is remembered.
func (p Product) locationKey() string { return `Software\` + literal(p.NiceName) }

// literal escapes text for a column in which brackets and braces would be expanded.
func literal(text string) string {
	return strings.NewReplacer("[", `[\[]`, "]", `[\]]`, "{", `[\{]`, "}", `[\}]`).Replace(text)
}
