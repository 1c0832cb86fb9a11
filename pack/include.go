package pack

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// planIncludes plans the included files, whose patterns start at root.
// Those aimed at a desktop package's directory join the package, and so its archives and its installer.
func (p *planner) planIncludes(root string) {
	var items []item
	for _, include := range p.Profile.Include {
		for _, included := range p.includeItems(root, include) {
			if pkg := p.packageHolding(included.path); pkg != nil && pkg.Platform.IsDesktop() {
				included.path = strings.TrimPrefix(included.path, pkg.name+"/")
				isNew := func() bool {
					return !slices.ContainsFunc(pkg.extras, func(extra content.File) bool { return extra.Path == included.path })
				}
				if !strings.Contains(included.path, "/") && contents.IsLibraryName(included.path) && isNew() {
					pkg.includedLibraries = append(pkg.includedLibraries, included.path)
				}
				pkg.addExtra(included)
			} else {
				p.fail(p.checkAim(included.path))
				items = append(items, included)
			}
		}
	}
	merged, err := merge([]contribution{{items: items}})
	p.fail(fault.In("include", err))
	p.included = itemsOf(merged)
	p.checkIncluded()
}

// checkAim refuses a path that was meant for a package's directory, where this release has no such package.
func (p *planner) checkAim(name string) error {
	top, _, _ := strings.Cut(name, "/")
	if len(p.packages) == 0 || p.packageHolding(name) != nil {
		return nil
	}
	var own []string
	for _, pkg := range p.packages {
		own = append(own, pkg.name)
	}
	isNamed := slices.ContainsFunc(postfix.Targets(), func(target postfix.Target) bool {
		return strings.HasPrefix(top+"-", p.Project.DevName+"-"+string(target)+"-")
	})
	for _, profile := range append(slices.Collect(maps.Values(p.Project.Profiles)), p.Profile) {
		for _, declared := range profile.Packages {
			isNamed = isNamed || strings.EqualFold(top, p.packageName(declared, profile.Config))
		}
	}
	if !isNamed {
		return nil
	}
	return fault.Usagef("include: the target %s has the name of a package, and this profile has no such package", top).
		Hintf("its packages are: %s", strings.Join(own, ", "))
}

// includeItems plans each match of a pattern, a file or a whole directory, under its own name in the target.
func (p *planner) includeItems(root string, include project.Include) (items []item) {
	realRoot, err := content.RealPath(root)
	if p.fail(err) {
		return nil
	}
	matches, err := doublestar.Glob(os.DirFS(root), include.Source, doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if content.IsLitter(include.Target) || len(matches) > 0 && !slices.ContainsFunc(matches, func(name string) bool { return !content.IsLitter(name) }) {
		p.fail(fault.Inputf("include %s: names only what desktops leave behind, in its source or its target, and that never ships", include.Source))
		return nil
	}
	matches = slices.DeleteFunc(matches, content.IsLitter)
	if !p.fail(fault.In("include "+include.Source, err)) && len(matches) == 0 {
		p.fail(fault.Inputf("include %s: nothing matches in %s%s", include.Source, realRoot, lookAlikeNote(root, include.Source)))
	}
	search := p.newSearch(nil)
	for _, match := range matches {
		files, err := p.listMatch(filepath.Join(root, filepath.FromSlash(match)), realRoot)
		p.fail(err)
		for _, file := range files {
			name := path.Join(include.Target, path.Base(match), file.Path)
			p.checkIncludedSecrets(*search, file, name)
			made := p.unpatchedRecipe(file.Named(path.Join(match, file.Path)))
			if !p.reachesPlayers(name) {
				p.private[made] = true
			}
			items = append(items, item{name, isRunnable(name, file), made})
		}
	}
	return items
}

// lookAlikeNote follows a pattern for as long as it names what is there, and explains the first part that does not.
func lookAlikeNote(dir, pattern string) string {
	for part := range strings.SplitSeq(pattern, "/") {
		present, _ := fs.Glob(os.DirFS(dir), "*")
		if !slices.Contains(present, part) {
			return content.LookAlikesOf(present).Note(part)
		}
		dir = filepath.Join(dir, part)
	}
	return ""
}

// isRunnable tells scripts and programs by their first bytes, because a Windows host has no modes to go by.
func isRunnable(name string, file content.File) bool {
	head := make([]byte, 4)
	// The search for secrets has reported a file that cannot be read.
	_ = file.Read(func(r *content.Reader) error {
		_, err := r.ReadAt(head, 0)
		return err
	})
	return bytes.HasPrefix(head, []byte("#!")) || bytes.HasPrefix(head, []byte("\x7fELF")) && !contents.IsLibraryName(name) || isMacProgram(file)
}

func isMacProgram(file content.File) (is bool) {
	_ = file.Read(func(r *content.Reader) error {
		image, err := binpatch.Open(r, file.Size)
		is = err == nil && image.Format == binpatch.MachO && !image.Library
		return nil
	})
	return is
}

// listMatch returns a directory's files, or a file alone with an empty path.
func (p *planner) listMatch(match, realRoot string) ([]content.File, error) {
	resolved, err := content.Resolve(match, realRoot)
	if err != nil {
		return nil, err
	}
	if output := realOrPlanned(p.Profile.Output); content.Inside(resolved, output) || content.Inside(output, resolved) {
		return nil, fault.Inputf("%s: an include may not match the output %s, or anything that holds it or lies in it", match, p.Profile.Output).
			Hintf("start the pattern in a directory of its own, as in Docs/**")
	}
	if info, err := os.Stat(match); err == nil && info.IsDir() {
		return content.Tree{Dir: match, Boundary: realRoot}.List()
	}
	file, err := content.Stat("", match)
	if err != nil {
		return nil, err
	}
	return []content.File{file}, nil
}
