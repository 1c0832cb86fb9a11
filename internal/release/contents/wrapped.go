package contents

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/appdir"
	"github.com/fopack/fopack/internal/engine/macapp"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
)

// unwrap gives the game's files in a macOS bundle, or in AppDirs, the paths that they have in an ordinary package.
func (p *Package) unwrap() error {
	if plain, isBundle := macapp.Unwrap(p.Tree.Files); isBundle {
		p.Tree.Files, p.Wrapped = plain, true
		return nil
	}
	dirs := appDirs(p.Tree)
	if dirs == nil {
		return nil
	}
	var (
		files    []content.File
		problems []error
	)
	data := dirs[0].Sub(appdir.DataDir)
	for _, dir := range dirs {
		own, err := p.unwrapAppDir(dir)
		files, problems = append(files, own...), append(problems, err)
		if !slices.Equal(dir.Sub(appdir.DataDir).Paths(), data.Paths()) {
			problems = append(problems, fault.Inputf("%s: holds other files than %s", fault.Path(dir.Where(appdir.DataDir)), fault.Path(dirs[0].Where(appdir.DataDir))))
		}
	}
	slices.SortStableFunc(files, func(a, b content.File) int { return strings.Compare(a.Path, b.Path) })
	// Missing files are named as the packs of the first AppDir would be.
	p.Tree, p.Wrapped = data, true
	p.Tree.Files = slices.CompactFunc(files, func(a, b content.File) bool {
		if a.Path == b.Path && (a.Size != b.Size || a.SHA256 != b.SHA256) {
			problems = append(problems, fault.Inputf("%s: differs from %s", fault.Path(a.Where), fault.Path(b.Where)))
		}
		return a.Path == b.Path
	})
	return errors.Join(problems...)
}

// appDirs returns the tree if it is an AppDir, or else those that it consists of.
func appDirs(tree release.Tree) (dirs []release.Tree) {
	if _, found := tree.Find(appdir.Launcher); found && len(tree.Sub(appdir.BinDir).Files) > 0 {
		return []release.Tree{tree}
	}
	last := ""
	for _, file := range tree.Files {
		top, _, nested := strings.Cut(file.Path, "/")
		switch {
		case content.IsLitter(file.Path):
		case !nested || !strings.HasSuffix(top, appdir.Suffix):
			return nil
		case top != last:
			dirs, last = append(dirs, tree.Sub(top)), top
		}
	}
	return dirs
}

// unwrapAppDir keeps what is not the game's below "<program>.AppDir", where it is compared like any other file.
func (p *Package) unwrapAppDir(dir release.Tree) (files []content.File, _ error) {
	if err := needFiles(dir, appdir.Launcher, appdir.ConfigFile, appdir.ManifestFile); err != nil {
		return nil, err
	}
	configFile, _ := dir.Find(appdir.ConfigFile)
	manifestFile, _ := dir.Find(appdir.ManifestFile)
	config, configErr := appdir.ReadConfig(configFile)
	own, ownErr := appdir.OwnFiles(manifestFile)
	if err := errors.Join(configErr, ownErr); err != nil {
		return nil, err
	}
	// The manifest cannot pass the program or its runtime off as the system's.
	isOwn := func(name string) bool {
		_, listed := own[name]
		return listed || Stem(name) == Stem(path.Base(config.Entry))
	}
	for _, file := range dir.Files {
		name, isData := strings.CutPrefix(file.Path, appdir.DataDir+"/")
		switch {
		case isData:
		case file.Path == appdir.ManifestFile:
			continue // it only repeats the others
		case path.Dir(file.Path) == appdir.BinDir && isOwn(path.Base(name)):
			name = path.Base(name)
		default:
			if name = path.Base(config.Entry) + appdir.Suffix + "/" + name; IsLibraryName(path.Base(name)) {
				p.Bundled = append(p.Bundled, file.Named(name))
			}
		}
		files = append(files, file.Named(name))
	}
	return files, needFiles(dir, config.Entry, config.Loader)
}

func needFiles(dir release.Tree, names ...string) (err error) {
	for _, name := range names {
		if _, found := dir.Find(name); !found {
			err = errors.Join(err, fault.Inputf("%s: is missing from the AppDir", fault.Path(dir.Where(name))))
		}
	}
	return err
}
