package deploy

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/server"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// run is the same for every version, so that the link alone decides what starts.
// It follows the link once: the server never sees "current", and keeps its files when that changes.
const run = `#!/bin/sh
# Starts the server that "current" leads to. Arguments go to the server. Written by fopack deploy.
set -eu
self=$0
[ ! -L "$self" ] || self=$(readlink -f -- "$self")
case $self in /*) ;; *) self=./$self ;; esac
site=$(CDPATH='' cd -P -- "${self%/*}/" && pwd -P)
while :; do
    package=$(cd -P -- "$site/current" && pwd -P)
    # The server inherits this lock, which tells fopack that the version is in use.
    exec 9<"$package"
    if command -v flock >/dev/null; then flock -s 9 || :; fi
    [ ! -d "$package" ] || break
done
state=$site/state
if [ ! -w "$state" ]; then
    printf '%s\n' "$state: is missing, or this user cannot write to it; give it to the server's user with chown" >&2
    exit 1
fi
cd -- "$state"
# The loader splits its path at : and ; and expands $ in it, and nothing can quote them.
case $package in *[:\;\$]*) libraries=/proc/self/fd/9 ;; *) libraries=$package ;; esac
export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
. "$site/.fopack/${package##*/}.sh"
`

// prepare makes what every version needs, unless it is there.
func (s *site) prepare() error {
	if err := os.Mkdir(s.path(stateDir), 0o750); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	text, err := os.ReadFile(s.path(runScript))
	if errors.Is(err, fs.ErrNotExist) {
		return safefile.WriteFile(s.path(runScript), []byte(run), 0o755)
	}
	if err == nil && string(text) != run {
		s.report.Warnf("%s: differs from the script that fopack writes, and stays as it is; remove it to get a new one", s.path(runScript))
	}
	return err
}

// No setting and no path holds a NUL, so these can stand for the script's variables.
const packageMark, stateMark = "\x00package\x00", "\x00state\x00"

// startScript is the end of run for one version.
func startScript(p *contents.Package, program string) []byte {
	has := func(name string) bool {
		_, found := p.Tree.Find(name)
		return found
	}
	quoter := strings.NewReplacer("'", `'\''`, packageMark, `'"$package"'`, stateMark, `'"$state"'`)
	quote := func(word string) string {
		return strings.TrimSuffix(strings.TrimPrefix("'"+quoter.Replace(word)+"'", "''"), "''")
	}
	script := "exec " + quote(packageMark+"/"+program)
	for pair := range slices.Chunk(server.Arguments(p.Config, has, packageMark, stateMark), 2) {
		script += " \\\n    " + quote(pair[0]) + " " + quote(pair[1])
	}
	return []byte(script + " \\\n    \"$@\"\n")
}

// headlessProgram finds the server that needs no window, and is no profiling build.
func headlessProgram(p *contents.Package) (string, error) {
	if p.Wrapped {
		return "", notPortable(p.Tree.Name)
	}
	suffix := postfix.Variant{Target: postfix.Server, Role: postfix.Headless}.Input(postfix.Names{})
	for _, program := range p.WithRole(contents.Server) {
		if name := program.File.Path; program.Patched != nil && strings.HasSuffix(path.Base(name), suffix) {
			return name, nil
		}
	}
	return "", needsHeadless(p.Tree.Name)
}

func notPortable(name string) error {
	return fault.Inputf("%s: is a Portable package, whose launcher runs the server inside it", name).
		Hintf("deploy a package without Portable and AppImage; the Image token also bundles the system's libraries")
}

func needsHeadless(name string) error {
	return fault.Inputf("%s: has no headless Linux server with its resources, and only that runs unattended", name).
		Hintf("give the server package the Headless token, and not NoRes")
}
