package safefile

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/fopack/fopack/internal/fault"
)

// System is an operating system whose rules a name must meet.
type System string

// The systems. Linux has only the rules that hold everywhere.
const (
	Linux   System = "linux"
	MacOS   System = "darwin"
	Windows System = "windows"
	Host           = System(runtime.GOOS)
)

var (
	driveLetter   = regexp.MustCompile(`^[A-Za-z]:`)
	windowsDevice = regexp.MustCompile(`^(?i:con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)`)
)

// CheckName reports why a relative, slash-separated path could leave its
// directory, or why the system cannot hold it.
func CheckName(name string, system System) error {
	if problem := nameProblem(name, system); problem != "" {
		return fault.Inputf("%.300q: %w", name, errors.New(problem))
	}
	return nil
}

func nameProblem(name string, system System) string {
	switch {
	case !utf8.ValidString(name):
		return "the name is not UTF-8"
	case strings.ContainsFunc(name, unicode.IsControl):
		return "the name holds a control character"
	case strings.Contains(name, `\`):
		return "the name holds a backslash"
	case strings.HasPrefix(name, "/") || driveLetter.MatchString(name):
		return "the path is absolute"
	}
	if length, limit := nameLength(name, system), maxPath(system); length > limit {
		return fmt.Sprintf("the path is %d long, and the limit is %d", length, limit)
	}
	for part := range strings.SplitSeq(name, "/") {
		if problem := partProblem(part, system); problem != "" {
			return problem
		}
	}
	return ""
}

func partProblem(part string, system System) string {
	const maxPart = 255
	switch {
	case part == "..":
		return `the path holds "..", which could leave its directory`
	case part == "" || part == ".":
		return `the path has an empty or "." part`
	case nameLength(part, system) > maxPart:
		return fmt.Sprintf("a part of the path is %d long, and the limit is %d", nameLength(part, system), maxPart)
	case system != Windows:
		return ""
	case strings.ContainsAny(part, `<>:"|?*`):
		return `Windows allows none of < > : " | ? * in a name`
	case strings.HasSuffix(part, ".") || strings.HasSuffix(part, " "):
		return "Windows drops a dot or space at the end of a name"
	case windowsDevice.MatchString(part):
		return fmt.Sprintf("Windows reserves %q for a device", part)
	}
	return ""
}

func maxPath(system System) int {
	switch system {
	case Windows:
		return 259
	case MacOS:
		return 1023
	default:
		return 4095
	}
}

// nameLength counts as the system does: UTF-16 units on Windows, else bytes.
func nameLength(name string, system System) int {
	if system == Windows {
		return len(utf16.Encode([]rune(name)))
	}
	return len(name)
}

// foldName maps names that the system takes for one file to the same string.
func foldName(name string, system System) string {
	switch system {
	case Windows:
		return strings.ToUpper(name)
	case MacOS:
		return strings.ToUpper(norm.NFC.String(name))
	default:
		return name
	}
}

// CheckNames applies CheckName to the files of one tree, and also finds those
// that cannot exist side by side: repeats, names that the system does not tell
// apart, and a file that has the name of a directory.
func CheckNames(names []string, system System) error {
	const maxReported = 50
	var problems []error
	tree := NewNameSet(system)
	for _, name := range names {
		err := tree.Add(name)
		if err == nil {
			continue
		}
		if len(problems) == maxReported {
			return errors.Join(append(problems, fault.Inputf("more names are wrong than these %d", maxReported))...)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// maxNames is the most files and directories that one tree may hold.
const maxNames = 1_000_000

// NameSet is CheckNames for names that arrive one by one.
type NameSet struct {
	system System
	nodes  map[string]nameNode // by folded path
}

// NewNameSet returns an empty set with the rules of system.
func NewNameSet(system System) *NameSet {
	return &NameSet{system: system, nodes: map[string]nameNode{}}
}

type nameNode struct {
	path  string
	isDir bool
}

// Add checks the name of a file, and records it with its parents.
func (t *NameSet) Add(name string) error {
	if err := CheckName(name, t.system); err != nil {
		return err
	}
	// Folding keeps the slashes, so a parent's key is a prefix and costs no memory.
	node, key := nameNode{path: name}, foldName(name, t.system)
	for {
		if known, ok := t.nodes[key]; ok {
			return clash(name, node, known)
		}
		if len(t.nodes) == maxNames {
			return fault.Inputf("%q: more than %d files and directories", name, maxNames)
		}
		t.nodes[key] = node
		slash := strings.LastIndexByte(node.path, '/')
		if slash < 0 {
			return nil
		}
		node, key = nameNode{path: node.path[:slash], isDir: true}, key[:strings.LastIndexByte(key, '/')]
	}
}

func clash(name string, node, known nameNode) error {
	switch {
	case node.isDir != known.isDir:
		return fault.Inputf("%q: %q is both a file and a directory", name, known.path)
	case node.path != known.path:
		return fault.Inputf("%q and %q differ only in case or Unicode form, so they would be one on disk", node.path, known.path)
	case !node.isDir:
		return fault.Inputf("%q: the name is repeated", name)
	}
	return nil
}

// maxInstalledPath leaves 59 of Windows' 259 characters to C:\Users\<user>\AppData\Local\, or wherever a player unpacks.
const maxInstalledPath = 200

// CheckInstalledPath refuses a path that would be too long for Windows once its folder lies in a player's own.
func CheckInstalledPath(folder, name string) error {
	if length := nameLength(folder+"/"+name, Windows); length > maxInstalledPath {
		return fault.Inputf("%s: with the game's folder the path has %d characters; Windows has room for %d below a player's own folders",
			name, length, maxInstalledPath).Hintf("shorten it, or move the file into a resource pack")
	}
	return nil
}
