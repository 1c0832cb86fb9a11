package install

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/appdir"
	"github.com/fopack/fopack/internal/engine/macapp"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
)

// launch is what the launcher of an AppDir or a macOS bundle sets up. It is zero for a client that has none.
type launch struct {
	workingDir string
	root       func() string // as Options.Root
	folderFile string        // names a flavor's per-user root, and is absent otherwise
}

// userFolder returns the name of the per-user root that the launcher picks, or "" if it leaves that to the engine.
func (l launch) userFolder() (string, error) {
	if !isFile(l.folderFile) {
		return "", nil
	}
	text, err := content.ReadText(l.folderFile)
	if err != nil {
		return "", err
	}
	name, _, _ := strings.Cut(text, "\n")
	return name, fault.In(l.folderFile, safefile.CheckName(name, safefile.Host))
}

// findLaunch takes the real path of a host, or of the AppDir, bundle or launcher that starts it, and returns the host's.
func findLaunch(given string) (host string, _ launch, err error) {
	holder := func(inner string) (string, bool) {
		return strings.CutSuffix(filepath.Dir(given), filepath.FromSlash("/"+inner))
	}
	bundle, inside := holder(macapp.CodeDir)
	if !inside {
		bundle = given
	}
	if script := filepath.Join(bundle, macapp.Launcher); isFile(script) {
		var text string
		if !inside || given == script {
			text, err = content.ReadText(script)
			given = filepath.Join(bundle, macapp.CodeDir, macapp.ProgramOf(text))
		}
		return given, launch{filepath.Join(bundle, macapp.DataDir), func() string { return PerUserRoot }, filepath.Join(bundle, macapp.FolderFile)}, err
	}
	dir, isHost := holder(appdir.BinDir)
	if info, err := os.Stat(given); err == nil && info.IsDir() {
		dir, isHost = given, false
	} else if strings.EqualFold(filepath.Ext(given), ".AppImage") {
		return "", launch{}, fault.Inputf("%s: is an AppImage, which hides its program", given).
			Hintf("unpack it with --appimage-extract and name squashfs-root, which has the same writable root")
	} else if filepath.Base(given) == appdir.Launcher {
		dir, isHost = filepath.Dir(given), false
	} else if !isHost {
		return given, launch{}, nil
	}
	file, absent := content.Stat(appdir.ConfigFile, filepath.Join(dir, appdir.ConfigFile))
	if absent != nil {
		return given, launch{}, nil //nolint:nilerr // then it is no AppDir
	}
	config, err := appdir.ReadConfig(file)
	if !isHost {
		given = filepath.Join(dir, config.Entry)
	}
	root := func() string { return cmp.Or(config.LocalRoot(dir), PerUserRoot) }
	return given, launch{filepath.Join(dir, config.Data), root, filepath.Join(dir, appdir.FolderFile)}, err
}
