package delta

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/internal/release"
)

const symbolsExtension = ".pdb"

// A client is a package, seen as the parts that an update can replace.
type client struct {
	*packaged.Package
	target     string
	buildNames []string
	parts      []Part
	files      map[Part]release.File
}

func openClient(tree release.Tree) (*client, error) {
	p, err := packaged.Open(tree)
	if err != nil {
		return nil, err
	}
	if p.Main == nil || p.Main.Role != packaged.Host || len(p.Main.UpdateTargets) == 0 {
		return nil, fault.Inputf("%s: holds no packaged desktop client", tree.Name).
			Hintf("name the directory or archive of one client package, such as dist/release/Game-Client-PublicGame")
	}
	c := &client{Package: p, target: p.Main.UpdateTargets[0], files: map[Part]release.File{}}
	packs, err := p.Packs()
	if err = cmp.Or(p.CheckGeneration(), err); err != nil {
		return nil, err
	}
	for i, name := range p.Config.PackFiles(fomain.Client) {
		if _, patched := tree.Find(strings.TrimSuffix(packs[i].Path, packaged.PackExtension) + ".patch" + packaged.PackExtension); patched {
			return nil, fault.Inputf("%s: has a patch, so this is a client that was updated and not a package", packs[i].Where).
				Hintf("use the package as it was released")
		}
		c.add(Part{Kind: Pack, Name: name}, packs[i])
	}
	for _, host := range p.WithRole(packaged.Host) {
		if runtime := p.RuntimeOf(host); host.Patched != nil {
			c.buildNames = append(c.buildNames, host.BuildName)
			c.addRuntime(host.BuildName, runtime)
		}
	}
	slices.Sort(c.buildNames)
	return c, nil
}

func (c *client) add(part Part, file release.File) {
	if _, repeated := c.files[part]; !repeated {
		c.parts, c.files[part] = append(c.parts, part), file
	}
}

func (c *client) addRuntime(buildName string, runtime *packaged.Program) {
	if runtime == nil {
		return
	}
	name := buildName + path.Ext(runtime.File.Path)
	if symbols, found := c.Tree.Find(runtime.File.Path + symbolsExtension); found {
		c.add(Part{Kind: Native, Name: name + symbolsExtension}, symbols)
	}
	c.add(Part{Kind: Native, Name: name}, runtime.File)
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
	for _, part := range slices.Concat(c.parts, next.parts) {
		problems = append(problems, fault.In(part.FileName(), fores.CheckPath(part.Name)))
	}
	return errors.Join(problems...)
}

func (c *client) sharedBuildNames(other *client) []string {
	return slices.DeleteFunc(slices.Clone(c.buildNames), func(name string) bool { return !slices.Contains(other.buildNames, name) })
}

// isFor reports whether any of the programs with these build names uses the part.
func (p Part) isFor(buildNames ...string) bool {
	return p.Kind == Pack || slices.Contains(buildNames, packaged.Stem(strings.TrimSuffix(p.Name, symbolsExtension)))
}
