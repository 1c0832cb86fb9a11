package macapp

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/format/binpatch"
)

// IsID reports whether text can identify a bundle.
func IsID(text string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+$`).MatchString(text)
}

// DefaultID is made from a client's build name. Names that an identifier cannot spell stay apart by their checksum.
func DefaultID(buildName string) string {
	spelt := regexp.MustCompile(`[^A-Za-z0-9-]+`).ReplaceAllString(buildName, "-")
	if strings.ContainsFunc(buildName, func(r rune) bool { return r > '~' }) {
		spelt = fmt.Sprintf("%s%08x", strings.TrimLeft(spelt, "-"), crc32.ChecksumIEEE([]byte(buildName)))
	}
	return "org.fonline." + spelt
}

func (b Bundle) info(host []binpatch.Linkage) []byte {
	var out bytes.Buffer
	out.WriteString(xml.Header + `<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">` +
		"\n<plist version=\"1.0\">\n<dict>\n")
	raw := func(key, value string) { fmt.Fprintf(&out, "\t<key>%s</key>\n\t%s\n", key, value) }
	text := func(key, value string) {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(value)) // a Builder does not fail
		raw(key, "<string>"+escaped.String()+"</string>")
	}
	// macOS takes up to three numbers for a version.
	numbers := cmp.Or(regexp.MustCompile(`\d+(\.\d+){0,2}`).FindString(b.Version), "0.0.0")
	text("CFBundleDisplayName", b.Name)
	text("CFBundleExecutable", path.Base(Launcher))
	text("CFBundleIconFile", path.Base(iconFile))
	text("CFBundleIdentifier", b.ID)
	text("CFBundleInfoDictionaryVersion", "6.0")
	text("CFBundleName", b.Name)
	text("CFBundlePackageType", "APPL")
	text("CFBundleShortVersionString", numbers)
	text("CFBundleVersion", numbers)
	text("LSApplicationCategoryType", "public.app-category.games")
	// A script does not tell its processor, and macOS would start it as Intel code.
	if slices.ContainsFunc(host, func(slice binpatch.Linkage) bool { return slice.Machine == binpatch.ARM64 }) {
		raw("LSArchitecturePriority", "<array><string>arm64</string><string>x86_64</string></array>")
		raw("LSRequiresNativeExecution", "<true/>")
	}
	// Each slice of a universal file has its own minimum, which the loader checks.
	if len(host) == 1 && host[0].MinOS != "" {
		text("LSMinimumSystemVersion", host[0].MinOS)
	}
	raw("NSHighResolutionCapable", "<true/>")
	out.WriteString("</dict>\n</plist>\n")
	return out.Bytes()
}
