package deploy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// source is the package to install. Each file has the digest and the mode that its copy must have.
type source struct {
	release.Tree
	Subject
}

func openSource(ctx context.Context, r *release.Release, name string) (s source, err error) {
	if r.Manifest == nil {
		s, err = openBare(ctx, r, name)
	} else {
		s, err = openListed(ctx, r, name)
	}
	if err != nil {
		return s, err
	}
	return s, fault.In(r.Name, safefile.CheckNames(s.Paths(), safefile.Host))
}

func openListed(ctx context.Context, r *release.Release, name string) (source, error) {
	m := r.Manifest
	p, err := choosePackage(m, name)
	if err != nil {
		return source{}, fault.In(r.Name, err)
	}
	tree, err := r.Package(ctx, p.Name)
	if err != nil {
		return source{}, fault.Inputf("%w", err).Hintf("a registry has the servers only if they were published with --with-server")
	}
	s := source{tree, Subject{Game: m.Game, DevName: m.DevName, Version: m.Version, Profile: m.Profile, Package: p.Name, Identity: r.Identity}}
	s.Files = nil
	// The list comes from release.json, so that a file can be neither added nor withheld.
	for _, listed := range listedFiles(r, p).Files {
		file, found := tree.Find(listed.Path)
		if !found {
			return s, fault.Inputf("%s: %s: is missing", r.Name, tree.Where(listed.Path))
		}
		if file.Size != listed.Size {
			return s, fault.Inputf("%s: %s: has %d bytes, %s lists %d", r.Name, file.Where, file.Size, manifests.ReleaseFile, listed.Size)
		}
		file.SHA256, file.Executable, file.Runs = listed.SHA256, listed.Runs, false
		s.Files = append(s.Files, file)
	}
	return s, nil
}

// listedFiles returns what release.json says that a package holds. All its forms hold the same.
func listedFiles(r *release.Release, p manifests.Package) release.Tree {
	for _, form := range artifact.Readable(p.Artifacts) {
		listed := r.Manifest.Files
		if holder, isFile := r.Manifest.File(form.Path); isFile {
			listed = holder.Members
		}
		files := make([]content.File, len(listed))
		for i, file := range listed {
			files[i] = content.File{Path: file.Path, Size: file.Size, SHA256: file.SHA256, Runs: file.Mode == manifests.ModeExecutable}
		}
		if tree := r.Extract(p, form, release.NewTree(p.Name, "", files, nil)); len(tree.Files) > 0 {
			return tree
		}
	}
	return release.Tree{}
}

func choosePackage(m *manifests.Release, name string) (manifests.Package, error) {
	var servers, runnable []string
	for _, p := range m.Packages {
		if p.Target == string(postfix.Server) && p.Platform == string(postfix.Linux) {
			if servers = append(servers, p.Name); checkRunnable(p) == nil {
				runnable = append(runnable, p.Name)
			}
		}
	}
	switch {
	case len(servers) == 0:
		return manifests.Package{}, fault.Inputf("has no Linux server package, only %s", strings.Join(m.PackageNames(), ", "))
	case name != "" && !slices.Contains(servers, name):
		return manifests.Package{}, fault.Usagef("has no Linux server package %q", name).Hintf("it has: %s", strings.Join(servers, ", "))
	case name == "" && len(runnable) > 1:
		return manifests.Package{}, fault.Usagef("has several Linux servers: %s", strings.Join(runnable, ", ")).Hintf("choose one with --package")
	case name == "":
		name = slices.Concat(runnable, servers)[0]
	}
	p, _ := m.Package(name)
	return p, checkRunnable(p)
}

// checkRunnable goes by the tokens, which saves fetching a package that cannot be used.
func checkRunnable(p manifests.Package) error {
	switch has := func(token project.Token) bool { return slices.Contains(p.Tokens, string(token)) }; {
	case has(project.Portable) || has(project.AppImage):
		return notPortable(p.Name)
	case !has(project.Headless) || has(project.NoRes):
		return needsHeadless(p.Name)
	}
	return nil
}

// openBare takes a package that has no release.json for what its own bytes say.
func openBare(ctx context.Context, r *release.Release, name string) (source, error) {
	if name != "" {
		return source{}, fault.Usagef("%s: is one package, so --package has nothing to choose from", r.Name)
	}
	if err := r.CheckArchive(ctx); err != nil {
		return source{}, err
	}
	p, err := contents.Open(r.Tree)
	if err != nil {
		return source{}, err
	}
	if _, err := headlessProgram(p); err != nil {
		return source{}, err
	}
	s := source{r.Tree, Subject{Game: p.Config.Get(fomain.GameNameKey), Version: p.Config.Get(fomain.GameVersionKey)}}
	s.Files = slices.Clone(s.Files)
	list := sha256.New()
	for i := range s.Files {
		file := &s.Files[i]
		if file.SHA256, err = release.Hash(*file); err != nil || ctx.Err() != nil {
			return s, errors.Join(err, ctx.Err())
		}
		// A download may have lost the modes.
		file.Executable = file.Executable || slices.ContainsFunc(p.WithRole(contents.Server), func(server *contents.Program) bool {
			return server.File.Path == file.Path
		})
		_, _ = fmt.Fprintf(list, "%s  %s\n", file.SHA256, file.Path)
	}
	s.Identity = content.Digest(list.Sum(nil))
	return s, nil
}
