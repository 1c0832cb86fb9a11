// Package appdir is the directory in which a Linux program brings its own loader and libraries, and the AppImage made of one.
// The names are those of the engine's packager.
package appdir

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

// The names of an AppDir and of what it holds.
const (
	Suffix       = ".AppDir"
	Launcher     = "AppRun"
	ConfigFile   = "AppRun.conf"
	ManifestFile = "portable-manifest.json"
	FolderFile   = "user-folder"       // only a flavor has one: the name of its per-user root
	BinDir       = "usr/bin"           // the ELF files at the top of the ordinary package
	DataDir      = "usr/share/fonline" // all the rest of it
	localRoot    = "data"
)

// Variant names a program's AppDir and its image.
func Variant(base string, profiling postfix.Profiling, arch postfix.Arch) string {
	switch profiling {
	case postfix.TotalProfiling:
		base += "-TotalProfiling"
	case postfix.OnDemandProfiling:
		base += "-OnDemandProfiling"
	case postfix.NoProfiling:
	}
	return base + "-" + string(arch)
}

// Config is AppRun.conf. Paths start at the AppDir.
type Config struct {
	Entry, Loader, Libraries, Data, Policy, PreserveCWD, Gconv, CA, CASetting string
}

const (
	localPolicy    = "local"
	externalPolicy = "external"
)

type configLine struct {
	key   string
	value *string
}

func (c *Config) lines() []configLine {
	return []configLine{
		{"entry", &c.Entry}, {"loader", &c.Loader}, {"libraries", &c.Libraries}, {"data", &c.Data}, {"policy", &c.Policy},
		{"preserve_cwd", &c.PreserveCWD}, {"gconv", &c.Gconv}, {"ca", &c.CA}, {"ca_setting", &c.CASetting},
	}
}

func (c Config) encode() (text []byte) {
	for _, line := range c.lines() {
		text = fmt.Appendf(text, "%s=%s\n", line.key, *line.value)
	}
	return text
}

// ReadConfig reads an AppRun.conf, of fopack's or of the engine's packager.
func ReadConfig(file content.File) (c Config, _ error) {
	data, err := file.ReadAtMost(1 << 20)
	if err != nil {
		return c, err
	}
	if strings.Contains(string(data), "\r") {
		return c, fault.Inputf("%s: has CRLF line ends, with which the launcher does not start", file.Where)
	}
	for _, line := range c.lines() {
		_, rest, found := strings.Cut("\n"+string(data), "\n"+line.key+"=")
		if *line.value, _, _ = strings.Cut(rest, "\n"); !found {
			return c, fault.Inputf("%s: has no line for %s", file.Where, line.key)
		}
	}
	if !fs.ValidPath(c.Entry) || !strings.HasPrefix(c.Entry, BinDir+"/") || c.Data != DataDir {
		return c, fault.Inputf("%s: names the program %.80q and the data %.80q, expected %s/ and %s", file.Where, c.Entry, c.Data, BinDir, DataDir)
	}
	return c, nil
}

// LocalRoot returns the writable root that the launcher picks inside the AppDir at dir, or "" if it picks the per-user one.
func (c Config) LocalRoot(dir string) string {
	root := filepath.Join(dir, localRoot)
	if _, err := os.Stat(root); err == nil {
		dir = root
	}
	if c.Policy != localPolicy {
		return ""
	}
	probe, err := os.CreateTemp(dir, postfix.TempPrefix)
	if err != nil {
		return ""
	}
	_, _ = probe.Close(), os.Remove(probe.Name())
	return root
}
