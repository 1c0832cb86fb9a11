package main

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
)

// input returns the directory of an input, which create fills the first time.
// Suites must leave it as it is.
func (b *bench) input(name string, create func(dir string)) string {
	dir := filepath.Join(b.inputs, name)
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	fmt.Fprintln(os.Stderr, "bench: making the input", name)
	partial := filepath.Join(b.bin, "input-"+name)
	must(os.Mkdir(partial, 0o755))
	create(partial)
	must(os.Rename(partial, dir))
	return dir
}

// mixed is a real game's data: 16,000 files, 188 MB, mostly PNG and Ogg.
func (b *bench) mixed() string {
	return b.input("mixed", func(dir string) {
		b.sh("apt-get download wesnoth-1.16-data; dpkg-deb -x wesnoth*.deb " + quote(dir) + "; rm wesnoth*.deb")
		b.sh("find " + quote(dir) + " -type l -delete")
	})
}

// sprites is every PNG of mixed as raw RGBA, like the engine's baked art: 836 MB.
func (b *bench) sprites() string {
	return b.input("sprites", func(dir string) {
		for _, file := range listFiles(b.mixed(), ".png") {
			decoded, err := png.Decode(bytes.NewReader(readAll(file)))
			if err != nil {
				continue
			}
			pixels := image.NewNRGBA(decoded.Bounds())
			draw.Draw(pixels, pixels.Rect, decoded, pixels.Rect.Min, draw.Src)
			writeFile(filepath.Join(dir, strings.TrimSuffix(file.Path, "png")+"rgba"), pixels.Pix)
		}
	})
}

// huge is sprites as one file, and mixed as another.
func (b *bench) huge() string {
	return b.input("huge", func(dir string) {
		for _, source := range []string{b.sprites(), b.mixed()} {
			b.sh(fmt.Sprintf("tar -c --sort=name -C %s . > %s", quote(source), quote(filepath.Join(dir, filepath.Base(source)+".tar"))))
		}
	})
}

// text is the source of the Go toolchain.
func (b *bench) text() string {
	return b.input("text", func(dir string) {
		for _, file := range listFiles(filepath.Join(strings.TrimSpace(b.sh("go env GOROOT")), "src"), ".go") {
			writeFile(filepath.Join(dir, file.Path), readAll(file))
		}
	})
}

// tiny is count cuts of up to 1,000 bytes from the scripts in mixed, 500 to a directory.
func (b *bench) tiny(count int) string {
	return b.input(fmt.Sprint("tiny-", count), func(dir string) {
		var scripts []byte
		for _, file := range listFiles(b.mixed(), ".cfg") {
			scripts = append(scripts, readAll(file)...)
		}
		random := rand.New(rand.NewPCG(1, 1))
		for i := range count {
			cut := scripts[random.IntN(len(scripts)-1000):][:random.IntN(1000)]
			writeFile(filepath.Join(dir, fmt.Sprintf("maps/area%04d/item%06d.txt", i/500, i)), cut)
		}
	})
}

func listFiles(dir, suffix string) (matching []content.File) {
	files, err := content.List(dir)
	must(err)
	for _, file := range files {
		if strings.HasSuffix(file.Path, suffix) {
			matching = append(matching, file)
		}
	}
	return matching
}

func readAll(file content.File) []byte {
	data, err := file.ReadAll()
	must(err)
	return data
}
