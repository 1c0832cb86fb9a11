// Package postfix holds the engine's naming rules: the directories that a
// build writes (entries), the binaries made from them (variants), and the
// names under which a server offers runtimes to clients (update targets and
// payloads). Every function is pure.
package postfix

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Target is a program that the engine builds.
type Target string

// The engine's targets. All but Server and Client are tools.
const (
	Server          Target = "Server"
	Client          Target = "Client"
	Mapper          Target = "Mapper"
	Baker           Target = "Baker"
	AnimationViewer Target = "AnimationViewer"
	ParticleViewer  Target = "ParticleViewer"
)

// Targets lists every target.
func Targets() []Target {
	return []Target{Server, Client, Mapper, Baker, AnimationViewer, ParticleViewer}
}

// ParseTarget reads a target's name, in any case.
func ParseTarget(name string) (Target, error) { return oneOf("target", name, Targets()) }

// IsTool reports whether t is one of the four developer tools.
func (t Target) IsTool() bool { return t != Server && t != Client }

// Platform is an operating system, or the browser.
type Platform string

// The engine's platforms.
const (
	Windows Platform = "Windows"
	Linux   Platform = "Linux"
	Android Platform = "Android"
	MacOS   Platform = "macOS"
	IOS     Platform = "iOS"
	Web     Platform = "Web"
)

// Platforms lists every platform.
func Platforms() []Platform { return []Platform{Windows, Linux, Android, MacOS, IOS, Web} }

// ParsePlatform reads a platform's name, in any case.
func ParsePlatform(name string) (Platform, error) { return oneOf("platform", name, Platforms()) }

// IsDesktop reports whether p's clients are a host and a runtime library that
// a server can replace.
func (p Platform) IsDesktop() bool { return p == Windows || p == Linux || p == MacOS }

// ExecutableExt is the extension of p's programs, with its dot, or empty.
func (p Platform) ExecutableExt() string {
	if p == Windows {
		return ".exe"
	}
	return ""
}

// LibraryExt is the extension of p's native libraries, with its dot.
func (p Platform) LibraryExt() string {
	switch p {
	case Windows:
		return ".dll"
	case MacOS, IOS:
		return ".dylib"
	case Web:
		return ".wasm"
	default:
		return ".so"
	}
}

// Arch is an architecture as it is spelled in an entry's name. On Android
// that is the name of the ABI.
type Arch string

// archRow ties the keys that users type to an entry and an update target.
type archRow struct {
	arch    Arch
	update  string // the arch in the update target, where it differs
	aliases []string
}

func archRows(p Platform) []archRow {
	switch p {
	case Windows:
		return []archRow{
			{arch: "win32", aliases: []string{"win32-win7", "win32-clang"}},
			{arch: "win64", aliases: []string{"win64-win7", "win64-clang"}},
			{arch: "arm64"},
		}
	case Linux:
		return []archRow{{arch: "x64"}, {arch: "arm64"}, {arch: "x86"}, {arch: "arm"}}
	case Android:
		return []archRow{
			{arch: "armeabi-v7a", update: "arm32", aliases: []string{"arm", "arm32"}},
			{arch: "arm64-v8a", update: "arm64", aliases: []string{"arm64"}},
			{arch: "x86"},
		}
	case MacOS:
		return []archRow{{arch: "x64"}, {arch: "arm64"}}
	case IOS:
		return []archRow{{arch: "arm64"}, {arch: "simulator"}}
	case Web:
		return []archRow{{arch: "wasm"}}
	}
	return nil
}

// Archs lists the architectures of p that have an update target.
func (p Platform) Archs() []Arch {
	var archs []Arch
	for _, row := range archRows(p) {
		archs = append(archs, row.arch)
	}
	return archs
}

var plainArch = regexp.MustCompile(`^[A-Za-z0-9_]+(-[A-Za-z0-9_]+)*$`)

// ParseArch turns an arch key such as "win32-win7" or "arm32" into the arch of
// its entry. Windows and Linux also take keys that the engine does not list;
// those have no update target.
func ParseArch(p Platform, key string) (Arch, error) {
	key = strings.TrimSpace(key)
	for _, row := range archRows(p) {
		if strings.EqualFold(key, string(row.arch)) || slices.Contains(row.aliases, strings.ToLower(key)) {
			return row.arch, nil
		}
	}
	if (p == Windows || p == Linux) && plainArch.MatchString(key) {
		return Arch(key), nil
	}
	return "", fmt.Errorf("unknown %s arch %q, expected one of %s", p, key, join(p.Archs()))
}

// ParseArchs reads arch keys joined by "+". Keys of one arch collapse.
func ParseArchs(p Platform, keys string) ([]Arch, error) {
	var archs []Arch
	for key := range strings.SplitSeq(keys, "+") {
		arch, err := ParseArch(p, key)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(archs, arch) {
			archs = append(archs, arch)
		}
	}
	return archs, nil
}

// UpdateTarget is what a client tells the server that it runs on, and the name
// of a directory under PlatformBinaries: "Windows-win64", "Android-arm32".
// It reports false for an arch that the engine does not know.
func UpdateTarget(p Platform, arch Arch) (string, bool) {
	for _, row := range archRows(p) {
		switch {
		case row.arch != arch:
		case row.update != "":
			return string(p) + "-" + row.update, true
		default:
			return string(p) + "-" + string(arch), true
		}
	}
	return "", false
}

// ParseUpdateTarget is the inverse of UpdateTarget.
func ParseUpdateTarget(name string) (Platform, Arch, bool) {
	for _, p := range Platforms() {
		for _, arch := range p.Archs() {
			if target, _ := UpdateTarget(p, arch); target == name {
				return p, arch, true
			}
		}
	}
	return "", "", false
}

func oneOf[T ~string](kind, name string, known []T) (T, error) {
	for _, candidate := range known {
		if strings.EqualFold(strings.TrimSpace(name), string(candidate)) {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("unknown %s %q, expected one of %s", kind, name, join(known))
}

func join[T ~string](values []T) string {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = string(value)
	}
	return strings.Join(names, ", ")
}
