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
)

// launch is what the launcher of an AppDir or a macOS bundle sets up. It is zero for a client that has none.
type launch struct {
	workingDir string
	root       func() string // as Options.Root
}

// findLaunch takes the real path of a host, or of the AppDir or AppRun that starts it, and returns the host's.
func findLaunch(given string) (host string, _ launch, _ error) {
	holder := func(inner string) (string, bool) {
		return strings.CutSuffix(filepath.Dir(given), filepath.FromSlash("/"+inner))
	}
	if bundle, inside := holder(macapp.CodeDir); inside && isFile(filepath.Join(bundle, macapp.Launcher)) {
		return given, launch{filepath.Join(bundle, macapp.DataDir), func() string { return PerUserRoot }}, nil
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
	return given, launch{filepath.Join(dir, config.Data), func() string { return cmp.Or(config.LocalRoot(dir), PerUserRoot) }}, err
}
