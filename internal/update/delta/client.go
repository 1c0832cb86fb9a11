package delta

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// A client is a package, seen as the units that an update can replace.
type client struct {
	*contents.Package
	target     string
	buildNames []string
	units      []Unit
	files      map[Unit]content.File
}

func openClient(tree release.Tree) (*client, error) {
	p, err := contents.Open(tree)
	if err != nil {
		return nil, err
	}
	players := p.Players()
	if len(players) == 0 || !players[0].Updates() || !players[0].Platform().IsDesktop() {
		return nil, fault.Inputf("%s: holds no packaged desktop client", tree.Name).
			Hintf("name the directory or archive of one client package, such as dist/release/Game-Client-PublicGame")
	}
	c := &client{Package: p, target: players[0].Target, files: map[Unit]content.File{}}
	packs, err := p.Packs()
	if err = cmp.Or(p.CheckGeneration(), err); err != nil {
		return nil, err
	}
	for i, name := range p.Config.PackFiles(fomain.Client) {
		if _, patched := tree.Find(postfix.PatchOf(packs[i].Path)); patched {
			return nil, fault.Inputf("%s: has a patch, so this is a client that was updated and not a package", packs[i].Where).
				Hintf("use the package as it was released")
		}
		c.add(Unit{Kind: Pack, Name: name}, packs[i])
	}
	for _, player := range players {
		c.buildNames = append(c.buildNames, player.Host.BuildName)
		c.addRuntime(player.Host.BuildName, p.RuntimeOf(player.Host))
	}
	slices.Sort(c.buildNames)
	c.buildNames = slices.Compact(c.buildNames)
	return c, nil
}

func (c *client) add(unit Unit, file content.File) {
	if _, repeated := c.files[unit]; !repeated {
		c.units, c.files[unit] = append(c.units, unit), file
	}
}

func (c *client) addRuntime(buildName string, runtime *contents.Program) {
	if runtime == nil {
		return
	}
	name := buildName + path.Ext(runtime.File.Path)
	if symbols, found := c.Tree.Find(runtime.File.Path + postfix.SymbolsExtension); found {
		c.add(Unit{Kind: Native, Name: name + postfix.SymbolsExtension}, symbols)
	}
	c.add(Unit{Kind: Native, Name: name}, runtime.File)
}

// checkSuccessor refuses a package that no update of c could lead to.
func (c *client) checkSuccessor(next *client) error {
	var problems []error
	differ := func(what, old, updated string) {
		if old != updated {
			problems = append(problems, fault.Inputf("%s has the %s %s, and %s has %s", c.Tree.Name, what, old, next.Tree.Name, updated).
				Hintf("a delta leads from one version of a package to another; ship the whole package instead"))
		}
	}
	differ("update target", c.target, next.target)
	differ("resource directory", c.Directories.Client, next.Directories.Client)
	if len(c.sharedBuildNames(next)) == 0 {
		differ("build name", strings.Join(c.buildNames, ", "), strings.Join(next.buildNames, ", "))
	}
	for _, unit := range slices.Concat(c.units, next.units) {
		problems = append(problems, fault.In(unit.FileName(), fores.CheckPath(unit.Name)))
	}
	return errors.Join(problems...)
}

func (c *client) sharedBuildNames(other *client) []string {
	return slices.DeleteFunc(slices.Clone(c.buildNames), func(name string) bool { return !slices.Contains(other.buildNames, name) })
}

// isFor reports whether any of the programs with these build names uses the unit.
func (p Unit) isFor(buildNames ...string) bool {
	return p.Kind == Pack || slices.Contains(buildNames, contents.Stem(strings.TrimSuffix(p.Name, postfix.SymbolsExtension)))
}
