package sysroot

import (
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
)

// ALSA is the library that brings plugins and a configuration.
const ALSA = "libasound.so.2"

// ManagedLibraries are opened by the class libraries of a game with C# scripts.
func ManagedLibraries() []string { return []string{"libcrypto.so.3", "libssl.so.3"} }

// OpenedAtRunTime returns the libraries for windows, sound and input whose names the files hold as text.
// A program opens those by name, so no table lists them.
func OpenedAtRunTime(own []content.File) (names []string, _ error) {
	known := strings.Fields(`libX11.so.6 libXext.so.6 libXcursor.so.1 libXfixes.so.3 libXi.so.6 libXrandr.so.2 libXss.so.1 libXtst.so.6
		libasound.so.2 libjack.so.0 libpulse.so.0 libpipewire-0.3.so.0 libsndio.so.7 libwayland-client.so.0 libwayland-cursor.so.0
		libwayland-egl.so.1 libxkbcommon.so.0 libdecor-0.so.0 libdrm.so.2 libgbm.so.1 libudev.so.1 libusb-1.0.so.0`)
	const step, longest = 256 << 10, 32
	buffer, mark := make([]byte, step+longest), []byte(".so.")
	for _, file := range own {
		err := file.Examine(func(r *io.SectionReader) error {
			for at := int64(0); at < r.Size(); at += step {
				n, err := r.ReadAt(buffer, at)
				if err != nil && !errors.Is(err, io.EOF) {
					return err
				}
				if !bytes.Contains(buffer[:n], mark) {
					continue
				}
				for _, name := range known {
					if bytes.Contains(buffer[:n], []byte("\x00"+name+"\x00")) {
						names = append(names, name)
					}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// ALSAPlugins returns those that lie beside the system's ALSA library.
func (r *Root) ALSAPlugins() []content.File {
	library := (&closer{Root: r}).find(ALSA, nil)
	if library == nil {
		return nil
	}
	return slices.DeleteFunc(r.Files(path.Join(path.Dir(library.file.Path), "alsa-lib")), func(file content.File) bool { return !IsELF(file) })
}

// Converters returns the directory of the C library's modules for text encodings, or "". A machine's own fit only its own C library.
func (r *Root) Converters() string {
	if module := (&closer{Root: r}).find("gconv/UTF-16.so", nil); module != nil {
		return path.Dir(module.file.Path)
	}
	return ""
}
