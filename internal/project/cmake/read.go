// Package cmake finds a game's names and its DefinePackage calls in a CMakeLists.txt,
// without running CMake.
//
// It follows plain assignments and included files. It evaluates no condition, loop or
// function: a value that depends on one, on the environment or on the build directory
// is reported as unresolved.
package cmake

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// maxFiles ends a circle of includes.
const maxFiles = 200

// Project is what a game's CMake files say about packaging.
type Project struct {
	// Dir is the absolute source directory, at which relative paths start.
	Dir                                       string
	MainConfig, DevName, NiceName, OutputPath Value
	// Engine is the checkout whose BuildTools/Init.cmake is included, if any.
	Engine   string
	Packages []Package
	// Unread lists the included files that could not be followed, with their places.
	Unread []string
	// UsesCreatePackage reports the calls that older engines have in place of DefinePackage.
	UsesCreatePackage bool
}

// Read reads a top-level CMakeLists.txt and the game's files that it includes.
func Read(path string) (*Project, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	r := newReader(dir)
	if err := r.readFile(path); err != nil {
		return nil, err
	}
	p := r.project
	p.MainConfig, p.OutputPath = r.variables.get("FO_MAIN_CONFIG"), r.variables.get("FO_OUTPUT_PATH")
	p.DevName, p.NiceName = r.variables.get("FO_DEV_NAME"), r.variables.get("FO_NICE_NAME")
	return p, nil
}

type reader struct {
	project   *Project
	variables variables
	blocks    []block
	// routines holds, for each function and macro, the variables that a call may change.
	routines map[string][]string
	guarded  map[string]bool // files that have called include_guard
	files    int
}

func newReader(dir string) *reader {
	return &reader{
		project: &Project{Dir: dir}, variables: builtinVariables(dir),
		routines: map[string][]string{}, guarded: map[string]bool{},
	}
}

func builtinVariables(dir string) variables {
	source := Value{Text: filepath.ToSlash(dir)}
	return variables{"CMAKE_SOURCE_DIR": source, "CMAKE_CURRENT_SOURCE_DIR": source, "PROJECT_SOURCE_DIR": source}
}

func (r *reader) readFile(path string) error {
	if r.files++; r.files > maxFiles {
		return fault.Inputf("%s: more than %d files are included", path, maxFiles).Hintf("look for files that include each other")
	}
	text, err := content.ReadText(path)
	if err != nil {
		return err
	}
	commands, err := parse(text)
	if err != nil {
		return fault.Inputf("%s: %w", path, err)
	}
	return r.run(path, commands)
}

func (r *reader) run(path string, commands []command) error {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	depth := len(r.blocks)
	for _, c := range commands {
		r.variables["CMAKE_CURRENT_LIST_DIR"] = Value{Text: filepath.ToSlash(dir)}
		args, place := r.variables.evaluate(c.args), fmt.Sprintf("%s:%d", filepath.Base(path), c.line)
		switch {
		case c.name == "return" && len(r.blocks) == depth:
			return nil
		case c.name == "include_guard":
			r.guarded[path] = true
		case c.name == "include" && len(args) > 0:
			if err := r.include(args[0], place); err != nil {
				return err
			}
		default:
			r.apply(c, args, place)
		}
	}
	return nil
}

func (r *reader) include(file Value, place string) error {
	sourceDir := filepath.ToSlash(r.project.Dir)
	if engine, tool, found := strings.Cut(file.Text, "/BuildTools/"); found && (engine != sourceDir || tool == "Init.cmake") {
		if tool == "Init.cmake" && file.Unresolved == "" {
			r.project.Engine = engine
		}
		return nil
	}
	if file.Unresolved == "" {
		path := r.locate(file.Text)
		if path == "" || r.guarded[path] {
			return nil
		}
		if err := r.readFile(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	r.project.Unread = append(r.project.Unread, fmt.Sprintf("%s: include(%s)", place, strings.TrimPrefix(file.Text, sourceDir+"/")))
	return nil
}

// locate returns the file that an include names, or "" for one of CMake's own modules.
func (r *reader) locate(name string) string {
	if filepath.Ext(name) != "" {
		return r.absolute(name)
	}
	for dir := range strings.SplitSeq(r.variables["CMAKE_MODULE_PATH"].Text, ";") {
		path := filepath.Join(r.absolute(dir), name+".cmake")
		if _, err := os.Stat(path); err == nil && dir != "" {
			return path
		}
	}
	return ""
}

func (r *reader) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.project.Dir, path)
}

func (r *reader) apply(c command, args []Value, place string) {
	switch c.name {
	case "if", "while", "block", "foreach", "function", "macro":
		r.openBlock(c, args)
	case "elseif", "else":
		r.nextBranch(c)
	case "endif", "endwhile", "endblock", "endforeach", "endfunction", "endmacro":
		r.closeBlock()
	case "definepackage":
		r.project.Packages = append(r.project.Packages, r.definePackage(args, place))
	case "createpackage":
		r.project.UsesCreatePackage = true
	default:
		for _, name := range r.routines[c.name] {
			r.set(name, unknownVariable(name))
		}
		if len(args) > 0 {
			r.assign(c.name, args)
		}
	}
}
