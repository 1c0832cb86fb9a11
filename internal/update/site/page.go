package site

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/release/artifact"
)

//go:embed page.html
var pageTemplate string

type pageChannel struct {
	*Index
	Platforms []pagePlatform
}

type pagePlatform struct {
	Name  string
	Links []pageLink
}

type pageLink struct {
	Download
	Label, Detail, Size string
}

// addPage writes the page anew, unless someone has made it their own.
func (e *exporter) addPage(channels map[string]*Index) error {
	switch old, err := os.ReadFile(e.out.Path(pageFile)); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !isOurPage(old):
		e.Reporter.Warnf("%s was edited or is not fopack's, so it is left as it is; delete it to get a new one", e.root.Sub(pageFile))
		return nil
	}
	var shown []pageChannel
	for _, name := range slices.Sorted(maps.Keys(channels)) {
		channel := pageChannel{channels[name], platformsOf(channels[name].Downloads)}
		if name == DefaultChannel {
			shown = slices.Insert(shown, 0, channel)
		} else {
			shown = append(shown, channel)
		}
	}
	parsed, err := template.New(pageFile).Parse(pageTemplate)
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := parsed.Execute(&page, shown); err != nil {
		return err
	}
	return e.out.AddBytes(pageFile, sealed(page.Bytes()))
}

const sealStart = "<!-- fopack rewrites this page until it is edited: "

// sealed ends a page with its digest. Line ends do not count, as Git may change them.
func sealed(page []byte) []byte {
	page = bytes.ReplaceAll(page, []byte("\r\n"), []byte("\n"))
	return fmt.Appendf(page, "%s%x -->\n", sealStart, sha256.Sum256(page))
}

func isOurPage(page []byte) bool {
	page = bytes.ReplaceAll(page, []byte("\r\n"), []byte("\n"))
	body, _, found := bytes.Cut(page, []byte(sealStart))
	return found && bytes.Equal(sealed(body), page)
}

var (
	kindLabels = map[string]string{".msi": "Installer", ".zip": "ZIP", ".tar": "tar", ".gz": "tar.gz", ".apk": "APK", ".AppImage": "AppImage"}
	archLabels = map[string]string{"win64": "64-bit", "win32": "32-bit", "x64": "64-bit", "x86": "32-bit", "arm64": "ARM64", "arm32": "ARM", "arm": "ARM"}
)

func platformsOf(downloads []Download) (platforms []pagePlatform) {
	for _, download := range downloads {
		for _, system := range download.Systems {
			name, rest, _ := strings.Cut(system, " ")
			words := strings.Fields(rest)
			for i, word := range words {
				words[i] = cmp.Or(archLabels[word], word)
			}
			link := pageLink{download, cmp.Or(kindLabels[path.Ext(download.Name)], string(download.Kind)), strings.Join(words, ", "), humanize.Bytes(uint64(download.Size))}
			if download.Kind == "app" {
				link.Label = "Application"
			}
			at := slices.IndexFunc(platforms, func(p pagePlatform) bool { return p.Name == name })
			if at < 0 {
				at, platforms = len(platforms), append(platforms, pagePlatform{Name: name})
			}
			// Most players want the installer, or on a Mac the bundle.
			if links := &platforms[at].Links; artifact.IsInstaller(download.Name) || download.Kind == "app" {
				*links = slices.Insert(*links, 0, link)
			} else {
				*links = append(*links, link)
			}
		}
	}
	return platforms
}
