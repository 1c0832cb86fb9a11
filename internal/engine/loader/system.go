package loader

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fopack/fopack/internal/format/binpatch"
)

// Expectations are what binaries ask of the machine that they run on.
type Expectations struct {
	Libraries []SystemLibrary `json:"libraries,omitempty"`
	// Versions has the least version of each thing that has them: "GLIBC", "GLIBCXX", "macOS", "Windows", "Linux".
	Versions []Version `json:"versions,omitempty"`
}

// SystemLibrary is a library that is needed and not shipped.
type SystemLibrary struct {
	Name     string `json:"name"`
	NeededBy string `json:"needed_by"`         // the first file that does
	Delayed  bool   `json:"delayed,omitempty"` // all load it at the first call only
}

// Version is the oldest one that will do.
type Version struct {
	Of       string `json:"of"`
	Least    string `json:"least"` // "" for a mark that has no number
	NeededBy string `json:"needed_by"`
	library  string
}

func (v Version) String() string { return strings.TrimSpace(v.Of + " " + v.Least) }

// ExpectationsOf sums up loaded modules.
func ExpectationsOf(modules []*Module) Expectations {
	libraries, versions := map[string]SystemLibrary{}, map[string]Version{}
	raise := func(version Version) {
		if known, found := versions[version.Of]; !found || compareVersions(version.Least, known.Least) > 0 {
			versions[version.Of] = version
		}
	}
	for _, module := range modules {
		if module.MinOS != "" {
			system := map[binpatch.Format]string{binpatch.PE: "Windows", binpatch.ELF: "Linux", binpatch.MachO: "macOS"}[module.Format]
			raise(Version{Of: system, Least: module.MinOS, NeededBy: module.FileName()})
		}
		for _, need := range module.Needs {
			if need.Weak || module.found[need.Name] != nil {
				continue
			}
			library := SystemLibrary{need.Name, module.FileName(), need.Delayed || module.Delayed}
			if module.Format == binpatch.PE {
				library.Name = strings.ToLower(need.Name)
			}
			if known, found := libraries[library.Name]; !found || known.Delayed && !library.Delayed {
				libraries[library.Name] = library
			}
			for _, name := range need.Versions {
				of, least := splitVersion(name)
				raise(Version{of, least, module.FileName(), need.Name})
			}
		}
	}
	return Expectations{sortedValues(libraries), sortedValues(versions)}
}

func sortedValues[V any](byName map[string]V) (values []V) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}

// Expectations sums up all that the programs load.
func (d *Directory) Expectations(programs []Program, machines ...binpatch.Machine) (Expectations, error) {
	var modules []*Module
	for _, program := range programs {
		processes, err := d.Run(program)
		if err != nil {
			return Expectations{}, err
		}
		for _, process := range processes {
			if len(machines) == 0 || slices.Contains(machines, process.machine) {
				modules = append(modules, process.Modules...)
			}
		}
	}
	return ExpectationsOf(modules), nil
}

// Beyond returns what a machine that meets the older expectations may still lack.
func (e Expectations) Beyond(older Expectations) (more Expectations) {
	for _, library := range e.Libraries {
		part := partOf(library.Name)
		if part != everyProcess && !slices.ContainsFunc(older.Libraries, func(had SystemLibrary) bool {
			return partOf(had.Name) == part && (library.Delayed || !had.Delayed)
		}) {
			more.Libraries = append(more.Libraries, library)
		}
	}
	for _, version := range e.Versions {
		ofNewLibrary := slices.ContainsFunc(more.Libraries, func(library SystemLibrary) bool { return library.Name == version.library })
		if version.Of == "GCC" && compareVersions(version.Least, "5") < 0 {
			continue // a libgcc_s from before 2015
		}
		had, found := older.Version(version.Of)
		if found && compareVersions(version.Least, had.Least) > 0 || !found && version.library != "" && !ofNewLibrary {
			more.Versions = append(more.Versions, version)
		}
	}
	return more
}

// Version looks one up by what it is of.
func (e Expectations) Version(of string) (Version, bool) {
	if i := slices.IndexFunc(e.Versions, func(v Version) bool { return v.Of == of }); i >= 0 {
		return e.Versions[i], true
	}
	return Version{}, false
}

const (
	glibc        = "glibc"
	everyProcess = "the system itself"
)

var (
	glibcFile     = regexp.MustCompile(`^(lib(c|m|dl|rt|pthread|util|resolv|anl)\.so\.\d|ld-linux.*)$`)
	numberedLabel = regexp.MustCompile(`^(.+?)_(\d+(?:[._]\d+)*)$`)
)

// partOf names what a library is installed with. Whoever has one part of that has all.
func partOf(library string) string {
	switch {
	case glibcFile.MatchString(library):
		return glibc
	case library == "ucrtbase.dll", strings.HasPrefix(library, "api-ms-win-crt-"):
		return "the Universal C Runtime"
	case library == "kernel32.dll", library == "ntdll.dll", path.Base(library) == "libSystem.B.dylib":
		return everyProcess
	}
	return library
}

// cxxABIs gives each version in libstdc++'s second series the one in its first that came with it.
var cxxABIs = map[string]string{
	"CXXABI_1.3": "3.4", "CXXABI_1.3.1": "3.4.4", "CXXABI_1.3.2": "3.4.10", "CXXABI_1.3.3": "3.4.11", "CXXABI_1.3.4": "3.4.14",
	"CXXABI_1.3.5": "3.4.15", "CXXABI_1.3.6": "3.4.17", "CXXABI_1.3.7": "3.4.18", "CXXABI_1.3.8": "3.4.20", "CXXABI_1.3.9": "3.4.21",
	"CXXABI_1.3.10": "3.4.22", "CXXABI_1.3.11": "3.4.23", "CXXABI_1.3.12": "3.4.26", "CXXABI_1.3.13": "3.4.29", "CXXABI_1.3.14": "3.4.31",
	"CXXABI_1.3.15": "3.4.33",
}

// splitVersion reads a symbol version such as GLIBC_2.34.
func splitVersion(name string) (of, number string) {
	if name == "GLIBC_ABI_DT_RELR" { // packed relocations came with this release
		return "GLIBC", "2.36"
	}
	if came, known := cxxABIs[name]; known {
		return "GLIBCXX", came
	}
	if parts := numberedLabel.FindStringSubmatch(name); parts != nil {
		return parts[1], strings.ReplaceAll(parts[2], "_", ".")
	}
	return name, ""
}

func compareVersions(a, b string) (order int) {
	for order == 0 && a+b != "" {
		var first, second string
		first, a, _ = strings.Cut(a, ".")
		second, b, _ = strings.Cut(b, ".")
		x, _ := strconv.Atoi(first)
		y, _ := strconv.Atoi(second)
		order = cmp.Compare(x, y)
	}
	return order
}

// FileNames names modules of which any one is meant.
func FileNames(modules []*Module) string {
	names := make([]string, len(modules))
	for i, module := range modules {
		names[i] = module.FileName()
	}
	return strings.Join(names, " or ")
}

// Few names the first of some symbols, and counts the rest.
func Few(symbols []string) string {
	const shown = 3
	symbols = slices.Compact(slices.Sorted(slices.Values(symbols)))
	if len(symbols) <= shown {
		return fmt.Sprintf("%.600s", strings.Join(symbols, ", "))
	}
	return fmt.Sprintf("%.600s and %d more", strings.Join(symbols[:shown], ", "), len(symbols)-shown)
}
