// Package scaffold writes a first fopack.yaml from a game's CMake files.
package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/project/cmake"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// Result describes a written project file.
type Result struct {
	Path   string `json:"path"`
	Engine Engine `json:"engine"`
	// Profiles names those that have something to build.
	Profiles []string `json:"profiles"`
	Marks    []Mark   `json:"marks"`
}

// Mark is a FIX comment: something that could not be resolved or cannot be built.
type Mark struct {
	Line    int    `json:"line"`
	Problem string `json:"problem"`
}

// Write makes the project file at path from a CMakeLists.txt. It never replaces a file.
func Write(path, cmakeLists string) (*Result, error) {
	errExists := fault.Inputf("%s exists already", path).Hintf("init never overwrites it; move it away first")
	if _, err := os.Lstat(path); err == nil {
		return nil, errExists
	}
	game, err := readGame(cmakeLists)
	if err != nil {
		return nil, err
	}
	engine, err := engineOf(game)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	t := &translator{game: game, dir: dir, document: document{marks: []Mark{}}, profiles: []string{}}
	t.file(filepath.Base(cmakeLists))
	if err := safefile.WriteNew(path, t.bytes(), 0o644); errors.Is(err, fs.ErrExist) {
		return nil, errExists
	} else if err != nil {
		return nil, err
	}
	return &Result{Path: path, Engine: engine, Profiles: t.profiles, Marks: t.marks}, nil
}

func readGame(cmakeLists string) (*cmake.Project, error) {
	game, err := cmake.Read(cmakeLists)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Usagef("%s: %w", cmakeLists, fs.ErrNotExist).Hintf("name the game's top-level CMakeLists.txt with --from")
	case err != nil:
		return nil, err
	case len(game.Packages) == 0 && game.UsesCreatePackage:
		return nil, fault.Inputf("the engine is too old: %s uses CreatePackage, which predates the .fores packs that fopack writes", cmakeLists).
			Hintf("update the engine, and declare the packages with DefinePackage")
	case len(game.Packages) == 0 && game.Engine == "" && game.DevName.Unresolved != "":
		return nil, fault.Inputf("%s sets no FO_DEV_NAME and has no DefinePackage call", cmakeLists).
			Hintf("name the game's top-level CMakeLists.txt with --from")
	}
	return game, nil
}

type translator struct {
	document
	game     *cmake.Project
	dir      string // of the project file
	profiles []string
}

func (t *translator) file(source string) {
	t.comment("", "Written by 'fopack init' from %s. Paths start at this file's directory.", source)
	t.comment("", "A FIX comment marks what init could not resolve, or what cannot be built. To bring back")
	t.comment("", "a line that was left out, correct it and remove the # before it.")
	for _, include := range t.game.Unread {
		t.mark("", "%s could not be read; names or packages in it are missing here", include)
	}
	t.line("")
	t.setting("main_config", "FO_MAIN_CONFIG", t.path(t.game.MainConfig), "packs, version and installer identity come from here")
	t.setting("dev_name", "FO_DEV_NAME", t.game.DevName, "starts the names of the build's files")
	t.setting("nice_name", "FO_NICE_NAME", t.game.NiceName, "the client's file name; must stay equal to FO_NICE_NAME")
	t.setting("inputs", "FO_OUTPUT_PATH", t.path(t.game.OutputPath), "the directory that holds Binaries and the bake, or a list of them")
	if slices.ContainsFunc(t.game.Packages, needsTemplates) {
		t.setting("engine", "the engine's directory", t.path(cmake.Value{Text: t.game.Engine}), "has the Web and Android templates")
	}
	t.line("")
	t.line("profiles:")
	if len(t.game.Packages) == 0 {
		t.mark("  ", "there is no DefinePackage call; declare a profile like this one")
		t.line(exampleProfile)
	}
	for i, name := range profileNames(t.game.Packages) {
		if i > 0 {
			t.line("")
		}
		t.profile(name, t.game.Packages[i])
	}
	t.line(signingHelp)
}

const exampleProfile = `  # ` + project.DefaultProfile + `:
  #   config: SubConfigName
  #   packages:
  #     - {target: Client, platform: Windows, arch: win64, pack: Raw+Zip}`

const signingHelp = `
    # These profiles are unsigned. To sign one, run 'fopack keygen keys/release' and add to it:
    # sign: {key: keys/release.key}
    # trust: {key: keys/release.pub}`

// setting leaves an unknown value empty, so that loading the file names its line.
func (t *translator) setting(key, variable string, value cmake.Value, meaning string) {
	switch {
	case value.Unresolved == "${"+variable+"}" || value.Text == "":
		t.mark("", "fill in %s: CMake does not set %s, or sets it under a condition or by a command", key, variable)
	case value.Unresolved != "":
		t.mark("", "fill in %s: %s depends on %s, which is known only when CMake runs", key, variable, value.Unresolved)
	default:
		t.line(key + ": " + scalar(value.Text) + "  # " + meaning)
		return
	}
	t.line(key + ":  # " + meaning)
}

// path turns a path from the source directory into one from the project file's.
func (t *translator) path(value cmake.Value) cmake.Value {
	if value.Unresolved != "" || value.Text == "" {
		return value
	}
	path := filepath.FromSlash(value.Text)
	if !filepath.IsAbs(path) && value.Text[0] != '/' && (len(path) < 2 || path[1] != ':') {
		path = filepath.Join(t.game.Dir, path)
	} else if !strings.HasPrefix(path, t.game.Dir) {
		return value
	}
	if relative, err := filepath.Rel(t.dir, path); err == nil {
		path = relative
	}
	return cmake.Value{Text: filepath.ToSlash(path)}
}

func needsTemplates(p cmake.Package) bool {
	return slices.ContainsFunc(p.Binaries, func(b cmake.Binary) bool {
		platform, _ := postfix.ParsePlatform(b.Platform.Text)
		return platform == postfix.Web || platform == postfix.Android
	})
}
