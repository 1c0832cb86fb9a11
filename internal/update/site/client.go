package site

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/appdir"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/macapp"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Client is what an update can replace in a desktop package, as release.json tells it. Its files cannot be opened.
type Client struct {
	manifests.Package
	Targets  []string
	PackDir  string         // from the programs' directory
	Packs    []content.File // by their paths in PackDir
	Programs []Program
}

// Program is a host, with the files that an update brings it.
type Program struct {
	BuildName string
	Host      content.File
	// Natives has the symbols that there are, and last the runtime, by their bare names.
	Natives []content.File
}

// Runtime is the library that the host loads.
func (p Program) Runtime() content.File { return p.Natives[len(p.Natives)-1] }

// Clients lists the packages of a release that a launcher can update.
func Clients(manifest *manifests.Release) (clients []Client) {
	for _, p := range playersPackages(manifest) {
		platform := postfix.Platform(p.Platform)
		if !platform.IsDesktop() {
			continue
		}
		c, tree := Client{Package: p}, plainFiles(manifest, p)
		for _, arch := range p.Archs {
			if target, known := postfix.UpdateTarget(platform, postfix.Arch(arch)); known {
				c.Targets = append(c.Targets, target)
			}
		}
		for _, file := range tree.Files {
			if program, found := programOf(tree, file, platform); found {
				c.Programs = append(c.Programs, program)
			}
		}
		if c.findPacks(tree); c.Programs != nil && c.Packs != nil {
			clients = append(clients, c)
		}
	}
	return clients
}

// cheapestForms returns the artifacts of the kind that is the cheapest to read. A package has an AppImage for each program.
func cheapestForms(artifacts []manifests.Artifact) []manifests.Artifact {
	forms := artifact.Readable(artifacts)
	return slices.DeleteFunc(slices.Clone(forms), func(form manifests.Artifact) bool { return form.Kind != forms[0].Kind })
}

// plainFiles gives the game's files the paths of an ordinary package, also if they lie in AppDirs or a macOS bundle.
func plainFiles(manifest *manifests.Release, p manifests.Package) release.Tree {
	byPath := map[string]content.File{}
	for _, form := range cheapestForms(p.Artifacts) {
		files, _ := macapp.Unwrap(release.Listed(manifest, p, form).Files)
		for _, file := range files {
			name := file.Path
			if _, inside, nested := strings.Cut(name, appdir.Suffix+"/"); nested {
				name = inside
			}
			name = strings.TrimPrefix(strings.TrimPrefix(name, appdir.DataDir+"/"), appdir.BinDir+"/")
			byPath[name] = file.Named(name)
		}
	}
	tree := release.NewTree(p.Name, "", slices.Collect(maps.Values(byPath)), nil)
	tree.Manifest = manifest
	return tree
}

func programOf(tree release.Tree, host content.File, platform postfix.Platform) (Program, bool) {
	stem, isProgram := strings.CutSuffix(host.Path, platform.ExecutableExt())
	runtime := stem + platform.LibraryExt()
	_, hasRuntime := tree.Find(runtime)
	record, _ := tree.Manifest.Binary(host.Path, host.SHA256)
	if !isProgram || !hasRuntime || strings.Contains(stem, "/") || tree.Manifest.RecordsBinaries() && record.Role != contents.Host {
		return Program{}, false
	}
	program := Program{BuildName: stem, Host: host}
	for _, name := range []string{stem + postfix.SymbolsExtension, runtime + postfix.SymbolsExtension, runtime} {
		if file, found := tree.Find(name); found {
			program.Natives = append(program.Natives, file)
		}
	}
	return program, true
}

// findPacks goes by the pack that every client mounts.
func (c *Client) findPacks(tree release.Tree) {
	for _, file := range tree.Files {
		if dir := path.Dir(file.Path); path.Base(file.Path) == fomain.MetadataPack+postfix.PackExtension && (c.PackDir == "" || len(dir) < len(c.PackDir)) {
			c.PackDir = dir
		}
	}
	if c.PackDir != "" {
		c.Packs = tree.Sub(c.PackDir).Filter(func(file content.File) bool { return postfix.IsPack(file.Path) }).Files
	}
}

// Files returns the packs and the native files.
func (c Client) Files() []content.File {
	files := slices.Clone(c.Packs)
	for _, program := range c.Programs {
		files = append(files, program.Natives...)
	}
	return files
}

// Program finds a program by its build name.
func (c Client) Program(buildName string) (Program, bool) {
	if i := slices.IndexFunc(c.Programs, func(p Program) bool { return p.BuildName == buildName }); i >= 0 {
		return c.Programs[i], true
	}
	return Program{}, false
}

// continues reports whether the players of an earlier package move on to this one.
func (c Client) continues(earlier Client) bool {
	return slices.Equal(c.Targets, earlier.Targets) && c.PackDir == earlier.PackDir &&
		slices.ContainsFunc(c.Programs, func(p Program) bool { _, shared := earlier.Program(p.BuildName); return shared })
}
