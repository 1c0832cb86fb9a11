// Package sysroot finds what a Linux program needs in the files of a Linux system. It runs nothing, so it works on any host.
package sysroot

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/postfix"
)

// Root is a directory that stands for "/". The Path of each file from it has no leading slash.
type Root struct {
	dir     string
	machine binpatch.Machine
	search  []string // where the loader looks for libraries
}

type architecture struct {
	machine     binpatch.Machine
	goarch      string
	multiarch   string // Debian's directory
	librarySize string // as in "lib64"
}

func architectureOf(arch postfix.Arch) (architecture, bool) {
	found, known := map[postfix.Arch]architecture{
		"x64":   {binpatch.X64, "amd64", "x86_64-linux-gnu", "64"},
		"arm64": {binpatch.ARM64, "arm64", "aarch64-linux-gnu", "64"},
		"x86":   {binpatch.X86, "386", "i386-linux-gnu", "32"},
		"arm":   {binpatch.ARM, "arm", "arm-linux-gnueabihf", "32"},
	}[arch]
	return found, known
}

// Open opens the files of a system for one arch. An empty dir means this machine, which must then be such a system.
func Open(dir string, arch postfix.Arch) (*Root, error) {
	a, known := architectureOf(arch)
	switch {
	case !known:
		return nil, fault.Usagef("no system libraries are known for the arch %s", arch)
	case dir == "" && (runtime.GOOS != "linux" || runtime.GOARCH != a.goarch):
		return nil, fault.Usagef("it takes the libraries of a Linux %s system, and this machine is not one", arch).
			Hintf("unpack the system that the game was built on, and name that directory with linux.sysroot or -linux-sysroot")
	case dir == "":
		dir = "/"
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fault.Inputf("%s: the sysroot is not a directory", dir)
	}
	r := &Root{dir: dir, machine: a.machine}
	r.readLoaderConfig("etc/ld.so.conf", map[string]bool{})
	for _, lib := range []string{"lib/" + a.multiarch, "lib" + a.librarySize, "lib"} {
		r.search = append(r.search, lib, "usr/"+lib)
	}
	return r, nil
}

// inside turns a path of the system into one from its root, which ".." does not leave.
func inside(name string) string { return path.Clean("/" + name)[1:] }

// resolve follows links as the system would: an absolute one starts at the root, and none leaves it.
func (r *Root) resolve(name string) (string, error) {
	const maxLinks = 40
	done, rest := "", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := inside(done + "/" + rest[0])
		rest = rest[1:]
		info, err := os.Lstat(r.disk(next))
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 || next == "" {
			done = next
			continue
		}
		target, err := os.Readlink(r.disk(next))
		if links++; err != nil || links > maxLinks {
			return "", errors.Join(err, fault.Inputf("%s: its links lead nowhere", r.disk(name)))
		}
		if target = filepath.ToSlash(target); path.IsAbs(target) {
			done = ""
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return done, nil
}

func (r *Root) disk(name string) string { return filepath.Join(r.dir, filepath.FromSlash(name)) }

// File returns the file that a path of the system leads to, under that path.
func (r *Root) File(name string) (content.File, error) {
	resolved, err := r.resolve(name)
	if err != nil {
		return content.File{}, err
	}
	return content.Stat(inside(name), r.disk(resolved))
}

// entries lists a directory, which may be absent.
func (r *Root) entries(dir string) []fs.DirEntry {
	resolved, err := r.resolve(dir)
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(r.disk(resolved))
	return entries
}

// Files returns the files below a directory, which may be absent. Links to directories are not followed.
func (r *Root) Files(dir string) (files []content.File) {
	for _, entry := range r.entries(dir) {
		if name := path.Join(dir, entry.Name()); entry.IsDir() {
			files = append(files, r.Files(name)...)
		} else if file, err := r.File(name); err == nil && !content.IsLitter(name) {
			files = append(files, file)
		}
	}
	return files
}

// lines returns those of a text file, which may be absent.
func (r *Root) lines(name string) []string {
	file, err := r.File(name)
	if err != nil {
		return nil
	}
	text, _ := content.ReadText(file.Disk())
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

func (r *Root) readLoaderConfig(name string, read map[string]bool) {
	if read[name] {
		return
	}
	read[name] = true
	for _, line := range r.lines(name) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		switch {
		case len(words) > 1 && words[0] == "include":
			for _, pattern := range words[1:] {
				if !path.IsAbs(pattern) {
					pattern = path.Join(path.Dir(name), pattern)
				}
				for _, entry := range r.entries(path.Dir(pattern)) {
					if matches, _ := path.Match(path.Base(pattern), entry.Name()); matches {
						r.readLoaderConfig(inside(path.Dir(pattern)+"/"+entry.Name()), read)
					}
				}
			}
		case len(words) == 1 && path.IsAbs(words[0]) && !slices.Contains(r.search, inside(words[0])):
			r.search = append(r.search, inside(words[0]))
		}
	}
}
