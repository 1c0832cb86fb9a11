package appdir

import (
	_ "embed"
	"errors"
	"image"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/sysroot"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/icon"
)

//go:embed AppRun
var launcher string

const (
	caFile     = "usr/share/fonline-certificates/ca-certificates.crt"
	noticesDir = "usr/share/doc/fonline-portable"
	alsaConfig = "usr/share/alsa"
	entryName  = "fonline"
)

// Source is what an AppDir is made around.
type Source struct {
	System *sysroot.Root
	// Own are the game's ELF files under their packaged names, the program first. Patching does not change what they need.
	Own       []content.File
	Extra     []string // libraries to bundle, by name or by path
	CABundle  string   // a path; "" for the system's
	CASetting string   // the setting that gets the bundle's path, if any

	Sealed   bool // it becomes an image, so the program writes to the user's home
	NoData   bool // the program runs in the directory that it is started from
	Terminal bool // it opens no window

	Name, Version string
	OwnFolder     bool // its per-user root is called Name, and not as the engine calls it
	Icon          image.Image
	Notices       []content.File
}

// Wrap returns all that an AppDir holds besides the game's files and the manifest.
func Wrap(s Source) ([]content.File, error) {
	ca, caErr := s.System.CABundle(s.CABundle)
	files, closure, err := s.libraries()
	if err = errors.Join(err, caErr); err != nil {
		return nil, err
	}
	var gconv string
	if closure.Converts {
		gconv = s.System.Converters()
	}
	if gconv != "" {
		files = append(files, s.System.Files(gconv)...)
	}
	for _, notice := range append(s.System.Copyrights(files), s.Notices...) {
		files = append(files, notice.Named(noticesDir+"/"+notice.Path))
	}
	config := Config{
		Entry: BinDir + "/" + s.Own[0].Path, Loader: closure.Loader.Path, Libraries: "$ORIGIN", Data: DataDir,
		Policy: localPolicy, PreserveCWD: "0", Gconv: gconv, CA: caFile, CASetting: s.CASetting,
	}
	for _, dir := range closure.Dirs() {
		relative, _ := filepath.Rel(BinDir, dir)
		config.Libraries += ":$ORIGIN/" + filepath.ToSlash(relative)
	}
	if s.Sealed {
		config.Policy = externalPolicy
	}
	if s.NoData {
		config.PreserveCWD = "1"
	}
	if s.OwnFolder {
		files = append(files, content.Bytes(FolderFile, []byte(s.Name+"\n")))
	}
	// A checkout on Windows may have changed the script's line ends.
	script := content.Bytes(Launcher, []byte(strings.ReplaceAll(launcher, "\r", "")))
	script.Executable = true
	entry, picture := content.Bytes(entryName+".desktop", s.desktopEntry()), content.Bytes(entryName+".png", icon.PNG(s.Icon, 256))
	return append(files, script, content.Bytes(ConfigFile, config.encode()), ca.Named(caFile),
		entry, entry.Named("usr/share/applications/"+entry.Path),
		picture, picture.Named(".DirIcon"), picture.Named("usr/share/icons/hicolor/256x256/apps/"+picture.Path)), nil
}

func (s Source) libraries() (files []content.File, closure sysroot.Closure, _ error) {
	opened, err := sysroot.OpenedAtRunTime(s.Own)
	if err != nil {
		return nil, closure, err
	}
	// One that is given by its path stands for that name.
	extra := slices.Concat(s.Extra, opened)
	var plugins []content.File
	if slices.ContainsFunc(extra, func(name string) bool { return filepath.Base(name) == sysroot.ALSA }) {
		plugins, files = s.System.ALSAPlugins(), s.System.Files(alsaConfig)
	}
	if closure, err = s.System.Closure(s.Own, extra, plugins...); err != nil {
		return nil, closure, err
	}
	switch loader := path.Base(closure.Loader.Path); {
	case closure.Loader.Path == "":
		return nil, closure, fault.Inputf("%s: is linked statically, so there is no loader to bundle", s.Own[0].Where).
			Hintf("remove Portable and AppImage: it starts anywhere as it is")
	case !strings.HasPrefix(loader, "ld-linux"):
		return nil, closure, fault.Inputf("%s: names the loader %s, and the launcher works with that of glibc only", s.Own[0].Where, loader)
	}
	for _, file := range closure.Beside {
		files = append(files, file.Named(BinDir+"/"+file.Path))
	}
	for _, file := range plugins {
		files = append(files, file.Named(BinDir+"/alsa-lib/"+path.Base(file.Path)))
	}
	return append(append(files, closure.Loader), closure.Libraries...), closure, closure.Fixed
}

// WithoutFlavor returns the files of AppDirs as they would be if they were of no flavor. Other files pass.
func WithoutFlavor(files []content.File, flavor string) (plain []content.File, _ error) {
	for _, file := range files {
		switch _, name, _ := strings.Cut(file.Path, Suffix+"/"); {
		case flavor != "" && name == FolderFile:
			continue
		case flavor != "" && path.Base(name) == entryName+".desktop":
			text, err := file.ReadAtMost(1 << 20)
			if err != nil {
				return nil, err
			}
			where := file.Where
			file = content.Bytes(file.Path, []byte(strings.Replace(string(text), " "+flavor+"\nExec=", "\nExec=", 1)))
			file.Where = where
		}
		plain = append(plain, file)
	}
	return plain, nil
}

func (s Source) desktopEntry() []byte {
	text := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace
	terminal := "false"
	if s.Terminal {
		terminal = "true"
	}
	return []byte("[Desktop Entry]\nType=Application\nName=" + text(s.Name) + "\nExec=" + Launcher + "\nIcon=" + entryName +
		"\nTerminal=" + terminal + "\nCategories=Game;\nX-AppImage-Version=" + text(s.Version) + "\n")
}
