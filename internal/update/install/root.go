package install

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// PerUserRoot, as Options.Root, asks for the per-user root without the marker.
const PerUserRoot = "*"

// writableRoot returns where the client writes, or "" if it is portable.
func (c Client) writableRoot(options Options) (string, error) {
	launched := options.Root == "" && c.launcher.root != nil
	if launched {
		options.Root = c.launcher.root()
	}
	if options.Root != "" && options.Root != PerUserRoot {
		return filepath.Abs(options.Root)
	}
	if options.Root == "" && !exists(filepath.Join(c.Dir, postfix.InstalledMarker)) {
		return "", nil
	}
	base, err := userDataDir(runtime.GOOS, os.Getenv)
	if err != nil {
		return "", fault.Usagef("%s: is an installed client, and %w", c.Dir, err).Hintf("name its writable directory with --root")
	}
	if launched {
		if folder, err := c.launcher.userFolder(); err != nil {
			return "", err
		} else if folder != "" {
			return filepath.Abs(filepath.Join(base, folder))
		}
	}
	if err := c.Host.CheckBuildName(); err != nil {
		return "", fault.Usagef("%s: is an installed client, and fopack %w", c.Dir, err).Hintf("name its writable directory with --root")
	}
	name, found := gameName(c.Host.BuildName, base, layout.DirectoriesOf(c.Host.Config).Client)
	if !found {
		return "", fault.Usagef("%s: is an installed client, and its build name %q does not tell which directory of %s is the game's",
			c.Dir, c.Host.BuildName, base).
			Hintf("name its writable directory with --root")
	}
	if err := safefile.CheckName(name, safefile.Host); err != nil {
		return "", fault.In("the build name", err)
	}
	return filepath.Abs(filepath.Join(base, name))
}

func userDataDir(system string, getenv func(string) string) (string, error) {
	belowHome := func(dir string) string {
		if home := getenv("HOME"); home != "" {
			return filepath.Join(home, dir)
		}
		return ""
	}
	var dir string
	switch system {
	case "windows":
		dir = cmp.Or(getenv("LOCALAPPDATA"), getenv("APPDATA"))
	case "darwin":
		dir = belowHome("Library/Application Support")
	default:
		dir = cmp.Or(getenv("XDG_DATA_HOME"), belowHome(".local/share"))
	}
	if dir == "" {
		return "", errors.New("the environment names no directory for the user's data")
	}
	return dir, nil
}

// gameName finds the name that the engine was compiled with, which starts the
// build name. Underscores may belong to it or to a postfix; then only a
// directory that the game has already made can tell. Its resource directory
// sets it apart from that of another program, which may have the shorter name.
func gameName(buildName, base, resources string) (string, bool) {
	parts := strings.Split(buildName, "_")
	var made []string
	for i := range parts {
		name := strings.Join(parts[:i+1], "_")
		if len(parts) == 1 || i+1 < len(parts) && isVariantWord(parts[i+1]) {
			return name, true
		}
		if exists(filepath.Join(base, name, resources)) {
			made = append(made, name)
		}
	}
	if len(made) != 1 {
		return "", false
	}
	return made[0], true
}

func isVariantWord(word string) bool {
	return word == "Headless" || word == "Profiling" || word == "OpenGL"
}
