package clientdir

import (
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/postfix"
)

// Client is a packaged program and the place where it is installed.
type Client struct {
	Dir string // absolute
	// Name is the program's file name without its extension. Players may rename
	// the program, so it need not be the build name.
	Name string
	// Host is the program that a player starts. On Web and Android it is the whole client.
	Host *packaged.Program
}

// Locate reads the client whose executable is at exePath. The build name of a renamed one may stay open:
// names are tested first, and Host.ChooseBuildName settles it later.
func Locate(exePath string, names ...string) (Client, error) {
	return LocateCached(exePath, "", names...)
}

// LocateCached is Locate with the help of Options.CacheDir. Its Host may have
// no more than a role, update targets, a build name and a config.
func LocateCached(exePath, cacheDir string, names ...string) (Client, error) {
	exePath, err := filepath.Abs(exePath)
	if err != nil {
		return Client{}, err
	}
	// Like the host itself, look beside the real file and not beside a link to it.
	if exePath, err = filepath.EvalSymlinks(exePath); err != nil {
		return Client{}, err
	}
	host, err := openProgram(exePath, cacheDir, names...)
	if err != nil {
		return Client{}, err
	}
	if host.Role != packaged.Host {
		return Client{}, fault.Inputf("%s: is a %s, expected a client's executable", exePath, host.Role).
			Hintf("name the program that players start")
	}
	if len(host.UpdateTargets) == 0 {
		return Client{}, fault.Inputf("%s: is built for a processor that the engine does not update", exePath)
	}
	return Client{Dir: filepath.Dir(exePath), Name: packaged.Stem(filepath.Base(exePath)), Host: host}, nil
}

// Target is what the client tells a server that it runs on. A universal binary
// runs on this machine's processor if it can.
func (c Client) Target() string {
	own := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	chosen := ""
	for _, target := range c.Host.UpdateTargets {
		if chosen == "" || strings.HasSuffix(target, "-"+own) {
			chosen = target
		}
	}
	return chosen
}

// Platform is the system of Target.
func (c Client) Platform() postfix.Platform {
	platform, _, _ := postfix.ParseUpdateTarget(c.Target())
	return platform
}

// RuntimeName is the file name of the library that the host loads.
func (c Client) RuntimeName() string { return c.Name + c.Platform().LibraryExt() }

// HostSymbolsName is the file name of the host's PDB. An update fetches it when
// it is missing and never replaces it, because it never replaces the host.
func (c Client) HostSymbolsName() string { return c.Name + ".pdb" }

// NativeName returns the name under which the client keeps a native file that a
// server offers, and false if the file is not for this client.
func (c Client) NativeName(offered string) (string, bool) {
	suffix, mine := strings.CutPrefix(path.Base(offered), c.Host.BuildName)
	if !mine || !c.Platform().IsDesktop() || suffix != "" && suffix[0] != '.' {
		return "", false
	}
	// No server may replace the host, or say which library it loads.
	local, lower := c.Name+suffix, strings.ToLower(suffix)
	if lower == c.Platform().ExecutableExt() || strings.Contains(lower, selectorSuffix) ||
		strings.HasSuffix(lower, packaged.StagingSuffix) || strings.HasSuffix(lower, backupSuffix) {
		return "", false
	}
	return local, true
}
