package safefile

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// setModes gives Dir and all in it their last permissions. It returns the files and the directories.
func (s *Staging) setModes() (files, dirs []string, err error) {
	allowed := map[string]fs.FileMode{"": fs.ModePerm} // for what is new in a directory
	if s.options.Installed {
		allowed[""] = s.allowedByUmask()
	}
	models := map[string]fs.FileInfo{} // for each directory, the old one whose owner it has taken
	set := func(name, parent string, info fs.FileInfo) {
		mode, diskPath := info.Mode().Perm(), filepath.Join(s.Dir, name)
		if info.IsDir() {
			mode, dirs = dirMode, append(dirs, diskPath)
		} else {
			files = append(files, diskPath)
		}
		mode &= allowed[parent]
		// A destination that its owner closed to others stays closed, and stays that owner's.
		// What is new in it becomes that owner's too, who could not read it otherwise.
		var model fs.FileInfo
		if s.options.Installed || name == "." {
			model = models[parent]
			if old, err := os.Stat(filepath.Join(s.dest, name)); err == nil && old.IsDir() == info.IsDir() {
				mode, model = succeeding(old.Mode().Perm(), mode), old
			}
		}
		if model != nil {
			inheritOwner(diskPath, model)
		}
		if info.IsDir() {
			if models[name], allowed[name] = model, allowed[parent]; model != nil {
				mode |= model.Mode() & fs.ModeSetgid
			}
			for _, class := range []fs.FileMode{0o070, 0o007} {
				if s.options.Installed && mode&class == 0 {
					allowed[name] &^= class
				}
			}
		}
		if info.Mode().Perm() != mode {
			_ = os.Chmod(diskPath, mode|info.Mode()&fs.ModeSetgid) // see createExact
		}
	}
	root, err := os.Stat(s.Dir)
	if err != nil {
		return nil, nil, err
	}
	set(".", "", root)
	err = walk(s.Dir, func(name string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if err == nil && info.Mode()&fs.ModeSymlink == 0 {
			set(name, path.Dir(name), info)
		}
		return err
	})
	return files, dirs, err
}

// succeeding returns the old permissions, with the right to run that the new file calls for.
func succeeding(old, wanted fs.FileMode) fs.FileMode {
	switch {
	case old&0o100 == wanted&0o100:
		return old
	case wanted&0o100 != 0:
		return old | old&0o444>>2
	}
	return old &^ 0o111
}

// allowedByUmask looks at a new directory, since the call that reads the umask changes it for every thread.
func (s *Staging) allowedByUmask() fs.FileMode {
	defer os.Remove(s.Scratch)
	_ = os.Mkdir(s.Scratch, fs.ModePerm)
	if info, err := os.Stat(s.Scratch); err == nil {
		return info.Mode().Perm() | 0o700
	}
	return fs.ModePerm
}
