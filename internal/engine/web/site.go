// Package web makes the files of a Web client: a page from the engine's
// template, and the packs bundled by Emscripten's file packager. It also reads
// the packs back out of such bundles.
package web

import (
	"cmp"
	"errors"
	"html"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/toolchain"
	"github.com/fopack/fopack/postfix"
)

// LoaderName is the script that fetches the bundles and mounts their packs.
const LoaderName = "Resources.js"

// Source is what a Web package is made from, besides the client and its packs.
type Source struct {
	Engine    string // the engine's checkout
	Names     postfix.Names
	Settings  toolchain.Settings // the main section
	WebServer bool               // adds web-server.py
}

// Site is a Web package that has been checked and can be built.
type Site struct {
	// Files are those that need no tool: the page, its image and the server script.
	Files []content.File

	packager   packager
	bundleSize int64
}

// Prepare checks the settings, the templates and the tools. It writes nothing.
func Prepare(source Source) (*Site, error) {
	files, pageErr := source.pageFiles()
	packager, packagerErr := findPackager()
	if err := errors.Join(pageErr, packagerErr); err != nil {
		return nil, err
	}
	return &Site{Files: files, packager: packager, bundleSize: MaxBundleSize}, nil
}

// ClientName is the stem of the client's .js and .wasm, in the entry and in
// the package, and its build name.
func ClientName(names postfix.Names) string {
	return postfix.Variant{Target: postfix.Client}.Input(names)
}

func (s Source) pageFiles() ([]content.File, error) {
	color, colorErr := s.backgroundColor()
	image, hasImage, imageErr := s.Settings.File("Web.LoadingImage")
	templates, err := toolchain.Templates(s.Engine, "web")
	if err != nil {
		return nil, errors.Join(err, colorErr, imageErr)
	}
	values := toolchain.Values{
		"TITLE": html.EscapeString(s.Names.Nice), "LOADING": html.EscapeString(s.Names.Nice), "BACKGROUND_COLOR": color,
		"LOADING_IMAGE": "data:,", "LOADING_IMAGE_STYLE": "display:none;",
		"RESOURCESJS": LoaderName, "MAINJS": link(ClientName(s.Names) + ".js"),
	}
	var files []content.File
	if hasImage {
		image = image.Named("web-loading-image" + strings.ToLower(path.Ext(image.Path)))
		values["LOADING_IMAGE"], values["LOADING_IMAGE_STYLE"] = link(image.Path), ""
		files = append(files, image)
	}
	page, pageErr := values.Fill(filepath.Join(templates, "default-index.html"))
	files = append(files, content.Bytes("index.html", []byte(page)))
	if s.WebServer {
		var server content.File
		server, err = content.Stat("web-server.py", filepath.Join(templates, "simple-web-server.py"))
		files = append(files, server)
	}
	return files, errors.Join(colorErr, imageErr, pageErr, err)
}

// link spells a file's name with nothing that HTML, CSS or a URL gives a meaning to.
func link(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

// A colour is a name, hex digits, or a function of plain arguments. Escaping
// would break all three, so anything else is refused.
var cssColor = regexp.MustCompile(`^(#[0-9A-Fa-f]{3,8}|[A-Za-z]+(\([\w\s.,%/+-]+\))?)$`)

var cssHexColor = regexp.MustCompile(`=\s*#([0-9A-Fa-f]{3,4}){1,2}\s*(#|$)`)

func (s Source) backgroundColor() (string, error) {
	const key = "Web.BackgroundColor"
	typed, err := s.Settings.Text(key)
	// In a .fomain, "#" starts a comment unless it is quoted or follows a backslash.
	color := cmp.Or(strings.TrimPrefix(strings.Trim(typed, `"`), `\`), "rgb(0, 0, 0)")
	if err == nil && !cssColor.MatchString(color) {
		err = s.Settings.Problemf(key, "is %s, expected a CSS colour such as black, rgb(16, 32, 48) or \"#102030\"", typed)
	}
	if err == nil && typed == "" && cssHexColor.MatchString(s.Settings.Typed(key)) {
		err = s.Settings.Problemf(key, "is empty, because \"#\" starts a comment").Hintf("put the colour in quotes")
	}
	return color, err
}
