package msi

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// codePage is the character set of all text in a database.
type codePage struct {
	id uint16
	encoding.Encoding
}

const utf8CodePage = 65001

// codePages is in order of preference. UTF-8 is last because Microsoft supports
// only ANSI code pages in installers, although it reads tables in UTF-8.
func codePages() []codePage {
	return []codePage{
		{1252, charmap.Windows1252}, {1251, charmap.Windows1251}, {1250, charmap.Windows1250},
		{1253, charmap.Windows1253}, {1254, charmap.Windows1254}, {1257, charmap.Windows1257},
		{utf8CodePage, unicode.UTF8},
	}
}

// codePageFor returns the first code page that holds all the texts.
func codePageFor(texts []string) codePage {
	all, pages := strings.Join(texts, ""), codePages()
	for _, page := range pages {
		if _, err := page.NewEncoder().String(all); err == nil {
			return page
		}
	}
	return pages[len(pages)-1]
}

func codePageByID(id uint16) (codePage, error) {
	for _, page := range codePages() {
		if page.id == id || id == 0 { // 0 declares plain ASCII
			return page, nil
		}
	}
	return codePage{}, fmt.Errorf("code page %d is not supported", id)
}

// encode converts text that codePageFor chose the page for.
func (c codePage) encode(text string) string {
	encoded, _ := c.NewEncoder().String(text)
	return encoded
}
