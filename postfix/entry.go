package postfix

import (
	"errors"
	"fmt"
	"strings"
)

// Profiling is the kind of profiler built into a binary.
type Profiling string

// The profiling kinds, spelled as in an entry's name.
const (
	NoProfiling       Profiling = ""
	TotalProfiling    Profiling = "Profiling_Total"
	OnDemandProfiling Profiling = "Profiling_OnDemand"
)

// Configuration is a build configuration other than a release, less its
// profiling part: Debug, Release_Debugging or a sanitizer.
type Configuration string

// The two configurations that a package can ask for.
const (
	Release Configuration = ""
	Debug   Configuration = "Debug"
)

// Entry is a directory under Binaries: the output of one build of one target.
type Entry struct {
	Target        Target
	Platform      Platform
	Arch          Arch
	Profiling     Profiling
	Configuration Configuration
	Postfix       string
}

// Errors of ParseEntry.
var (
	// ErrNotEntry marks a directory that is something else, to be passed over.
	ErrNotEntry = errors.New("not the name of a binary entry")
	// ErrMalformedEntry marks a name that starts like an entry's and then goes wrong.
	ErrMalformedEntry = errors.New("malformed binary entry name")
)

// spelling is one way that a configuration is written in an entry's name.
type spelling struct {
	text          string
	profiling     Profiling
	configuration Configuration
}

// spellings lists them so that none comes after one of its own prefixes, and
// what CMake writes comes first.
func spellings() []spelling {
	var all []spelling
	for _, kind := range []Profiling{TotalProfiling, OnDemandProfiling} {
		all = append(all,
			spelling{"Debug_" + string(kind), kind, Debug},
			spelling{string(kind) + "-Debug", kind, Debug},
			spelling{string(kind), kind, Release})
	}
	for _, name := range []string{
		"Debug", "Release_Debugging", "Debug_San_Address", "San_Address", "San_Address_Undefined",
		"San_Memory", "San_MemoryWithOrigins", "San_Undefined", "San_Thread", "San_DataFlow",
	} {
		all = append(all, spelling{name, NoProfiling, Configuration(name)})
	}
	return all
}

// ParseEntry reads the name of a directory under Binaries, of any target.
func ParseEntry(name string) (Entry, error) {
	entry, rest, ok := cutMachine(name)
	if !ok {
		return Entry{}, fmt.Errorf("%s: %w", name, ErrNotEntry)
	}
	if strings.HasSuffix(name, "-") || strings.Contains(name, "--") {
		return Entry{}, fmt.Errorf("%s: %w: it has a trailing or doubled \"-\"", name, ErrMalformedEntry)
	}
	for _, s := range spellings() {
		if after, ok := cutPiece(rest, s.text); ok {
			entry.Profiling, entry.Configuration, rest = s.profiling, s.configuration, after
			break
		}
	}
	if misspelledConfiguration(rest) {
		return Entry{}, fmt.Errorf("%s: %w: %q is not a build configuration", name, ErrMalformedEntry, rest)
	}
	entry.Postfix = rest
	return entry, nil
}

// ParseClientEntry is ParseEntry for a server that collects client runtimes:
// the entries of other targets give ErrNotEntry.
func ParseClientEntry(name string) (Entry, error) {
	if !strings.HasPrefix(name, string(Client)+"-") {
		return Entry{}, fmt.Errorf("%s: %w", name, ErrNotEntry)
	}
	return ParseEntry(name)
}

func cutMachine(name string) (entry Entry, rest string, ok bool) {
	for _, target := range Targets() {
		for _, platform := range Platforms() {
			for _, arch := range platform.Archs() {
				entry = Entry{Target: target, Platform: platform, Arch: arch}
				if rest, ok = cutPiece(name, entry.machine()); ok {
					return entry, rest, true
				}
			}
		}
	}
	return Entry{}, "", false
}

// cutPiece removes a leading piece that is followed by "-" or the end.
func cutPiece(text, piece string) (string, bool) {
	if text == piece {
		return "", true
	}
	return strings.CutPrefix(text, piece+"-")
}

func misspelledConfiguration(postfix string) bool {
	for _, s := range spellings() {
		if strings.HasPrefix(postfix, s.text+"_") {
			return true
		}
	}
	return false
}

func (e Entry) machine() string {
	return string(e.Target) + "-" + string(e.Platform) + "-" + string(e.Arch)
}

// Directories lists the names that the entry may have on disk, CMake's first.
// Only a debug build with profiling has two.
func (e Entry) Directories() []string {
	var names []string
	for _, s := range spellings() {
		if s.profiling == e.Profiling && s.configuration == e.Configuration {
			names = append(names, joinParts("-", e.machine(), s.text, e.Postfix))
		}
	}
	if names == nil {
		return []string{joinParts("-", e.machine(), string(e.Profiling), string(e.Configuration), e.Postfix)}
	}
	return names
}

// String is the directory name that CMake gives the entry.
func (e Entry) String() string { return e.Directories()[0] }

// UpdateTarget is the entry's directory under PlatformBinaries. It is empty
// for an arch that the engine does not know, which ParseEntry never returns.
func (e Entry) UpdateTarget() string {
	target, _ := UpdateTarget(e.Platform, e.Arch)
	return target
}

// Check refuses a postfix that cannot be part of a file name, or that a server
// would read back from the entry's name as something else.
func Check(postfix string) error {
	if postfix == "" {
		return nil
	}
	if strings.ContainsFunc(postfix, func(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"/\|?*`, r) }) {
		return fmt.Errorf("postfix %q has a character that a file name cannot hold", postfix)
	}
	want := Entry{Target: Client, Platform: Linux, Arch: "x64", Postfix: postfix}
	if got, err := ParseEntry(want.String()); err != nil || got != want {
		return fmt.Errorf("postfix %q must not start with a build configuration's name, or have a leading, trailing or doubled \"-\"", postfix)
	}
	return nil
}

// joinParts joins the parts that are not empty.
func joinParts(separator string, first string, parts ...string) string {
	for _, part := range parts {
		if part != "" {
			first += separator + part
		}
	}
	return first
}
