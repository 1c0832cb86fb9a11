package msi

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/abemedia/go-cfb"
)

// templateProperty holds the platform and the language, as in "x64;1033".
const templateProperty = 7

// summary encodes the property set that Windows reads before it opens the database.
func summary(p Product, packageCode string) []byte {
	const (
		minInstaller        = 500
		compressedNoElevate = 2 | 8
		readOnlyRecommended = 2
	)
	name, page := summaryName(p)
	le := binary.LittleEndian
	integer := func(kind, value uint32) []byte { return le.AppendUint32(le.AppendUint32(nil, kind), value) }
	text := func(value string) []byte {
		value = page.encode(value) + "\x00"
		return append(append(integer(30, uint32(len(value))), value...), make([]byte, -len(value)&3)...)
	}
	properties := []struct {
		id    uint32
		value []byte
	}{
		{1, integer(2, uint32(page.id))},
		{2, text("Installation Database")},
		{3, text(name + " " + p.Version + " installer")},
		{4, text(name)},
		{5, text("Installer")},
		{6, text(name + " game client")},
		{templateProperty, text(p.platform().String() + ";1033")},
		{9, text(packageCode)},
		{14, integer(3, minInstaller)},
		{15, integer(3, compressedNoElevate)},
		{18, text("fopack")},
		{19, integer(3, readOnlyRecommended)},
	}
	var index, values []byte
	start := 8 + 8*len(properties)
	for _, property := range properties {
		index = append(index, integer(property.id, uint32(start+len(values)))...)
		values = append(values, property.value...)
	}
	// Byte order, Win32 origin, no class, then one set of the summary format at offset 48.
	data := append(integer(0xFFFE, 0x20005), make([]byte, 16)...)
	data = append(le.AppendUint32(data, 1), "\xE0\x85\x9F\xF2\xF9\x4F\x68\x10\xAB\x91\x08\x00\x2B\x27\xB3\xD9"...)
	data = append(le.AppendUint32(data, 48), integer(uint32(start+len(values)), uint32(len(properties)))...)
	return append(append(data, index...), values...)
}

// summaryName returns the game's name in an ANSI code page, since Windows cannot read a
// summary in UTF-8. Players see it only among the installer file's properties.
func summaryName(p Product) (string, codePage) {
	for _, name := range []string{p.name(), p.NiceName} {
		if page := codePageFor([]string{name}); page.id != utf8CodePage {
			return name, page
		}
	}
	return placeholderName, codePages()[0]
}

func readPlatform(container *cfb.Reader) (string, error) {
	errDamaged := errors.New("the summary information is missing or damaged")
	stream, err := container.OpenStream(summaryStream)
	if err != nil {
		return "", errDamaged
	}
	data, err := io.ReadAll(io.LimitReader(stream.Open(), 64<<10))
	if err != nil {
		return "", err
	}
	end := int64(len(data))
	word := func(at int64) int64 {
		if at+4 > end {
			return 0
		}
		return int64(binary.LittleEndian.Uint32(data[at:]))
	}
	set := word(44)
	for entry := set + 8; entry < min(end, set+8+8*word(set+4)); entry += 8 {
		text := set + word(entry+4) + 8
		if length := word(text - 4); word(entry) == templateProperty && text+length <= end {
			platform, _, _ := strings.Cut(string(data[text:text+length]), ";")
			return platform, nil
		}
	}
	return "", errDamaged
}
