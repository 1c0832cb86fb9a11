// Package macapp lays a macOS client out as an application bundle.
package macapp

import (
	"image"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/format/icon"
)

// The names of a bundle and of what it holds.
const (
	Suffix   = ".app"
	CodeDir  = "Contents/MacOS"
	DataDir  = "Contents/Resources"
	Launcher = CodeDir + "/start-game"
	InfoFile = "Contents/Info.plist"
	SealFile = "Contents/_CodeSignature/CodeResources"
	// FolderFile names the per-user root of a flavor. Other bundles have none.
	FolderFile = DataDir + "/user-folder"

	iconFile = DataDir + "/AppBundle.icns"
)

// Bundle describes one.
type Bundle struct {
	Name, ID, Version string
	Program           string // the file name of the host
	OwnFolder         bool   // its per-user root is called Name, and not as the engine calls it
	Icon              image.Image
}

// Own returns the paths that a bundle takes for itself, as those of a package's files would be.
func Own() []string { return []string{path.Base(Launcher), path.Base(iconFile), path.Base(FolderFile)} }

// Arrange turns a package's files into the bundle's, with paths that start at "<name>.app".
// Only code lies beside the host, since anything else there gets in the way of signing.
// A library in a subdirectory goes with it if it is linked to, as run paths start at the code.
func (b Bundle) Arrange(files []content.File) ([]content.File, error) {
	directory := loader.NewDirectory(files)
	nested, err := directory.Nested(b.Program)
	if err != nil {
		return nil, err
	}
	var arranged []content.File
	var host []binpatch.Linkage
	for _, file := range files {
		dir := DataDir
		if !strings.Contains(file.Path, "/") || slices.Contains(nested, file.Path) {
			if binary, _ := directory.Binary(file.Path); binary != nil && binary.Format == binpatch.MachO { // Nested has read it
				if dir = CodeDir; file.Path == b.Program {
					host = binary.Slices
				}
			}
		}
		arranged = append(arranged, file.Named(dir+"/"+file.Path))
	}
	script := content.Bytes(Launcher, b.launcher())
	script.Executable = true
	arranged = append(arranged, script, content.Bytes(InfoFile, b.info(host)), content.Bytes(iconFile, icon.ICNS(b.Icon)))
	if b.OwnFolder {
		arranged = append(arranged, content.Bytes(FolderFile, []byte(b.Name+"\n")))
	}
	for i := range arranged {
		arranged[i].Path = b.Name + Suffix + "/" + arranged[i].Path
	}
	content.Sort(arranged)
	return arranged, nil
}

func (b Bundle) launcher() []byte {
	return []byte(`#!/bin/sh
# Finder starts a bundle in "/", and the game finds its packs from the working directory.
program='` + strings.ReplaceAll(b.Program, "'", `'\''`) + `'

self=$0
case $self in /*) ;; *) self=./$self ;; esac
while [ -L "$self" ]; do
    link=$(readlink "$self") || exit 125
    case $link in /*) self=$link ;; *) self=${self%/*}/$link ;; esac
done
here=$(cd -P "${self%/*}/" && pwd) && cd "$here/../Resources" || exit 125

# A write inside the bundle would break its seal. The star asks for the user's Application Support.
for argument; do
    case $argument in -Common.UserWritablePath | --Common.UserWritablePath) exec "$here/$program" "$@" ;; esac
done
root='*'
if [ -f user-folder ]; then
    IFS= read -r folder <user-folder || exit 125
    root="${HOME:?}/Library/Application Support/$folder"
fi
exec "$here/$program" "$@" --Common.UserWritablePath "$root"
`)
}

// ProgramOf returns the file name of the host that a launcher starts, or "" if the text is no launcher.
func ProgramOf(launcher string) string {
	_, rest, _ := strings.Cut(launcher, "\nprogram='")
	quoted, _, _ := strings.Cut(rest, "'\n")
	return strings.ReplaceAll(quoted, `'\''`, "'")
}

// IsSeal reports whether a path in a bundle is one that signing or stapling adds.
func IsSeal(name string) bool {
	return name == "Contents/CodeResources" || path.Dir(name) == path.Dir(SealFile) && strings.HasPrefix(path.Base(name), "Code")
}

// Unwrap undoes Arrange, with or without the bundle's own directory. It reports false for files that are no bundle.
// One that has no place in a bundle keeps its path.
func Unwrap(files []content.File) (plain []content.File, isBundle bool) {
	top := ""
	if i := slices.IndexFunc(files, func(file content.File) bool { return strings.HasSuffix("/"+file.Path, "/"+Launcher) }); i >= 0 {
		top, isBundle = strings.TrimSuffix(files[i].Path, Launcher), true
	}
	for _, file := range files {
		name, inside := strings.CutPrefix(file.Path, top)
		if !isBundle || !inside && !content.IsLitter(file.Path) {
			return files, false
		}
		if file.Special || !IsSeal(name) && !slices.Contains([]string{Launcher, InfoFile, iconFile, FolderFile}, name) {
			name, isData := strings.CutPrefix(name, DataDir+"/")
			if !isData {
				name = strings.TrimPrefix(name, CodeDir+"/")
			}
			plain = append(plain, file.Named(name))
		}
	}
	content.Sort(plain)
	return plain, isBundle
}
