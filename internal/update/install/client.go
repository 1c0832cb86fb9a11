package install

import (
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// Client is a packaged program and the place where it is installed.
type Client struct {
	Dir string // absolute
	// Path is the real one of the program that Locate found, which may have been named by its launcher.
	Path string
	// Name is the program's file name up to its last dot. Players may rename
	// the program, so it need not be the build name.
	Name string
	// Host is the program that a player starts. On Web and Android it is the whole client.
	Host *contents.Program
	// Target is what the client tells a server that it runs on.
	Target string

	launcher launch
}

// ClientOf is a player's copy of a package in dir.
func ClientOf(player contents.Player, dir string) Client {
	return Client{Dir: dir, Name: localName(player.Host.File.Path), Host: player.Host, Target: player.Target}
}

// localName drops the last dot and what follows, as the engine does on every system.
func localName(program string) string {
	return strings.TrimSuffix(path.Base(program), path.Ext(program))
}

// Locate reads the client whose executable, launcher, AppDir or bundle is at exePath. The build name of a renamed one may stay open:
// names are tested first, and Host.ChooseBuildName settles it later.
func Locate(exePath string, names ...string) (Client, error) {
	exePath, err := filepath.Abs(exePath)
	if err != nil {
		return Client{}, err
	}
	// Like the host itself, look beside the real file and not beside a link to it.
	if exePath, err = filepath.EvalSymlinks(exePath); err != nil {
		return Client{}, err
	}
	exePath, launcher, err := findLaunch(exePath)
	if err != nil {
		return Client{}, err
	}
	if info, err := os.Stat(exePath); err == nil && info.IsDir() {
		return Client{}, fault.Inputf("%s: is a directory, expected a client's executable", exePath).Hintf("name the program in it that players start")
	}
	host, err := contents.OpenProgram(exePath, contents.Hints{Names: names})
	if err != nil {
		return Client{}, err
	}
	if host.Role != contents.Host {
		return Client{}, fault.Inputf("%s: is a %s, expected a client's executable", exePath, host.Role).
			Hintf("name the program that players start")
	}
	if len(host.UpdateTargets) == 0 {
		return Client{}, fault.Inputf("%s: is built for a processor that the engine does not update", exePath)
	}
	return Client{Dir: filepath.Dir(exePath), Path: exePath, Name: localName(filepath.Base(exePath)), Host: host, Target: runningTarget(host), launcher: launcher}, nil
}

// runningTarget picks this machine's processor, if a universal binary has a slice for it.
func runningTarget(host *contents.Program) string {
	own := "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	return host.UpdateTargets[max(0, slices.IndexFunc(host.UpdateTargets, func(target string) bool { return strings.HasSuffix(target, own) }))]
}

// Platform is the system of Target.
func (c Client) Platform() postfix.Platform {
	platform, _, _ := postfix.ParseUpdateTarget(c.Target)
	return platform
}

// RuntimeName is the file name of the library that the host loads.
func (c Client) RuntimeName() string { return c.Name + c.Platform().LibraryExt() }

// HostSymbolsName is the file name of the host's PDB. An update fetches it when
// it is missing and never replaces it, because it never replaces the host.
func (c Client) HostSymbolsName() string { return c.Name + postfix.SymbolsExtension }

// NativeName returns the name under which the client keeps a native file that a
// server offers, and false if the file is not for this client.
func (c Client) NativeName(offered string) (string, bool) {
	suffix, mine := strings.CutPrefix(path.Base(offered), c.Host.BuildName)
	if !mine || !c.Platform().IsDesktop() || suffix != "" && suffix[0] != '.' {
		return "", false
	}
	// No server may replace the host, or say which library it loads.
	local, lower := c.Name+suffix, strings.ToLower(suffix)
	if lower == c.Platform().ExecutableExt() || strings.Contains(lower, postfix.SelectorSuffix) ||
		strings.HasSuffix(lower, postfix.StagingSuffix) || strings.HasSuffix(lower, postfix.BackupSuffix) {
		return "", false
	}
	return local, true
}
