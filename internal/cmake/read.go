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
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/textfile"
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
	files     int
}

// block is an open if, loop or function.
type block struct {
	heading string
	// before holds the outer value of each variable that the block sets, or nil for an unset one.
	before map[string]*Value
}

func newReader(dir string) *reader {
	r := &reader{project: &Project{Dir: dir}, variables: variables{}}
	for _, name := range []string{"CMAKE_SOURCE_DIR", "CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR", "PROJECT_SOURCE_DIR"} {
		r.variables[name] = Value{Text: filepath.ToSlash(dir)}
	}
	return r
}

func (r *reader) readFile(path string) error {
	if r.files++; r.files > maxFiles {
		return fault.Inputf("%s: more than %d files are included", path, maxFiles).Hintf("look for files that include each other")
	}
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	commands, err := parse(text)
	if err != nil {
		return fault.Inputf("%s: %w", path, err)
	}
	for _, c := range commands {
		args, place := r.variables.evaluate(c.args), fmt.Sprintf("%s:%d", filepath.Base(path), c.line)
		if c.name != "include" {
			r.apply(c, args, place)
		} else if len(args) > 0 {
			if err := r.include(args[0], place); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) include(file Value, place string) error {
	path := filepath.FromSlash(file.Text)
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.project.Dir, path)
	}
	if engine, tool, found := strings.Cut(file.Text, "/BuildTools/"); found {
		if tool == "Init.cmake" && file.Unresolved == "" {
			r.project.Engine = engine
		}
		return nil
	}
	if file.Unresolved == "" && filepath.Ext(path) == "" { // one of CMake's modules
		return nil
	}
	const listDir = "CMAKE_CURRENT_LIST_DIR"
	outer := r.variables[listDir]
	defer func() { r.variables[listDir] = outer }()
	r.variables[listDir] = Value{Text: filepath.ToSlash(filepath.Dir(path))}
	if file.Unresolved == "" {
		if err := r.readFile(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	r.project.Unread = append(r.project.Unread, fmt.Sprintf("%s: include(%s)", place, strings.TrimPrefix(file.Text, filepath.ToSlash(r.project.Dir)+"/")))
	return nil
}

func (r *reader) apply(c command, args []Value, place string) {
	switch c.name {
	case "if", "while":
		r.blocks = append(r.blocks, block{heading(c), map[string]*Value{}})
	case "foreach", "function", "macro":
		r.blocks = append(r.blocks, block{heading(c), map[string]*Value{}})
		if c.name == "foreach" {
			args = args[:min(len(args), 1)]
		}
		r.forget(args)
	case "elseif", "else":
		r.nextBranch(c)
	case "endif", "endwhile", "endforeach", "endfunction", "endmacro":
		r.closeBlock()
	case "definepackage":
		r.project.Packages = append(r.project.Packages, r.definePackage(args, place))
	case "createpackage":
		r.project.UsesCreatePackage = true
	default:
		if len(args) > 0 {
			r.assign(c.name, args)
		}
	}
}

func heading(c command) string {
	words := make([]string, len(c.args))
	for i, arg := range c.args {
		words[i] = arg.text
	}
	return c.name + "(" + strings.Join(words, " ") + ")"
}

// nextBranch starts from the variables as they were before the if.
func (r *reader) nextBranch(c command) {
	if len(r.blocks) == 0 {
		return
	}
	open := &r.blocks[len(r.blocks)-1]
	first, _, _ := strings.Cut(open.heading, " ... ")
	open.heading = first + " ... " + heading(c)
	for name, value := range open.before {
		if delete(r.variables, name); value != nil {
			r.variables[name] = *value
		}
	}
}

// closeBlock makes all that a block set unknown, as it may not have run.
func (r *reader) closeBlock() {
	if len(r.blocks) == 0 {
		return
	}
	r.nextBranch(command{})
	changed := r.blocks[len(r.blocks)-1].before
	r.blocks = r.blocks[:len(r.blocks)-1]
	for name := range changed {
		r.set(name, unknown("${"+name+"}"))
	}
}

func (r *reader) assign(command string, args []Value) {
	name, values := args[0].Text, args[1:]
	switch command {
	case "project":
		r.set("PROJECT_NAME", args[0])
		r.setDefault("CMAKE_PROJECT_NAME", args[0])
	case "set", "setvalue":
		cache := slices.Index(values, Value{Text: "CACHE"})
		switch {
		case cache < 0:
			r.set(name, Join(values, ";"))
		case slices.Contains(values, Value{Text: "FORCE"}):
			r.set(name, Join(values[:cache], ";"))
		default:
			r.setDefault(name, Join(values[:cache], ";"))
		}
	case "setoption":
		r.setDefault(name, Join(values, ";"))
	case "setoptionvalues":
		for pair := range slices.Chunk(args, 2) {
			r.setDefault(pair[0].Text, Join(pair[1:], ""))
		}
	case "appendlist":
		if list := r.variables[name]; list.Text != "" {
			values = append([]Value{list}, values...)
		}
		r.set(name, Join(values, ";"))
	case "list":
		if name == "APPEND" && len(values) > 0 {
			r.assign("appendlist", values)
			return
		}
		r.forget(args)
	case "unset", "string", "math", "file", "cmake_path", "get_filename_component", "execute_process":
		r.forget(args)
	}
}

func (r *reader) set(name string, value Value) {
	if len(r.blocks) > 0 {
		before := r.blocks[len(r.blocks)-1].before
		if _, recorded := before[name]; !recorded {
			before[name] = nil
			if outer, set := r.variables[name]; set {
				before[name] = &outer
			}
		}
	}
	if len(value.Text) > maxValueBytes {
		value = unknown("${" + name + "}")
	}
	r.variables[name] = value
}

func (r *reader) setDefault(name string, value Value) {
	if _, set := r.variables[name]; !set {
		r.set(name, value)
	}
}

// forget makes unknown every variable that a command names, since it may write to it.
func (r *reader) forget(args []Value) {
	for _, arg := range args {
		r.set(arg.Text, unknown("${"+arg.Text+"}"))
	}
}
