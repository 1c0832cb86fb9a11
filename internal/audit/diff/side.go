package diff

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// looseFiles names what a release holds outside its packages.
const looseFiles = "(included files)"

// A side is OLD or NEW, opened.
type side struct {
	*release.Release
	packages                       []*pkg
	serverPackages, clientPackages []*pkg
	// withheld names the servers that the manifest lists and this copy lacks, as one published for players does.
	withheld []string
}

// A pkg is a package under the name that the report gives it.
type pkg struct {
	*contents.Package
	name  string
	calls string // the address, once it is asked for
}

func openSide(ctx context.Context, r *release.Release) (*side, error) {
	s := &side{Release: r}
	add := func(name string, tree release.Tree) error {
		opened, err := contents.Open(tree)
		s.packages = append(s.packages, &pkg{Package: opened, name: name})
		return err
	}
	for _, name := range r.PackageNames() {
		tree, err := r.Package(ctx, name)
		if r.Manifest == nil {
			name = filepath.Base(name)
		} else if listed, _ := r.Manifest.Package(name); listed.Target == string(postfix.Server) && errors.Is(err, os.ErrNotExist) {
			s.withheld = append(s.withheld, name)
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := add(name, tree); err != nil {
			return nil, err
		}
	}
	if r.Manifest != nil {
		s.packages = append(s.packages, &pkg{Package: &contents.Package{Tree: r.Included()}, name: looseFiles})
	} else if err := s.splitPackages(); err != nil {
		return nil, err
	}
	s.serverPackages, s.clientPackages = s.withRole(contents.Server), s.withRole(contents.Host, contents.Runtime)
	return s, nil
}

// splitPackages looks into a directory that is no package, such as the output of the engine's packager.
func (s *side) splitPackages() error {
	whole := s.packages[0]
	var found []*pkg
	for _, file := range whole.Tree.Files {
		dir, _, nested := strings.Cut(file.Path, "/")
		if whole.Main != nil || !nested || len(found) > 0 && found[len(found)-1].name == dir {
			continue
		}
		opened, err := contents.Open(whole.Tree.Sub(dir))
		if err != nil {
			return err
		}
		found = append(found, &pkg{Package: opened, name: dir})
	}
	if slices.ContainsFunc(found, func(p *pkg) bool { return p.Main != nil }) {
		s.packages = found
	}
	return nil
}

func (s *side) describe() Side {
	if s.Manifest == nil {
		return Side{Name: s.Name}
	}
	return Side{s.Name, cmp.Or(s.Manifest.Game, s.Manifest.NiceName), s.Manifest.Version, s.Identity}
}

// compatibility returns the string of one of the side's packages, or "" if it is unknown.
func (s *side) compatibility(p *pkg) string {
	if s.Manifest != nil {
		return cmp.Or(p.Compatibility, s.Manifest.Compatibility)
	}
	return p.Compatibility
}

func (s *side) withRole(roles ...contents.Role) []*pkg {
	return slices.DeleteFunc(slices.Clone(s.packages), func(p *pkg) bool { return p.Main == nil || !slices.Contains(roles, p.Main.Role) })
}

func (s *side) servers() []*pkg { return s.serverPackages }
func (s *side) clients() []*pkg { return s.clientPackages }

// configs has one config for each list of words that mark secrets.
func (s *side) configs() (configs []*fomain.Config) {
	seen := map[string]bool{}
	for _, p := range s.packages {
		if p.Config != nil && !seen[p.Config.Get(fomain.SecretTokensKey)] {
			seen[p.Config.Get(fomain.SecretTokensKey)], configs = true, append(configs, p.Config)
		}
	}
	return configs
}

// A pairing is one package in both versions. Either may be nil.
type pairing struct{ old, new *pkg }

// pairPackages goes by name, and then by the program inside. A lone package
// that is compared with a release leaves the release's others out.
func pairPackages(old, updated *side) (pairs []pairing) {
	if len(old.packages) == 1 && len(updated.packages) == 1 {
		return []pairing{{old.packages[0], updated.packages[0]}}
	}
	for _, p := range updated.packages {
		pairs = append(pairs, pairing{new: p})
	}
	left := slices.Clone(old.packages)
	for _, same := range []func(a, b *pkg) bool{sameName, sameProgram} {
		for i, pair := range pairs {
			if pair.old != nil {
				continue
			}
			if at := slices.IndexFunc(left, func(p *pkg) bool { return same(p, pair.new) }); at >= 0 {
				pairs[i].old = left[at]
				left = slices.Delete(left, at, at+1)
			}
		}
	}
	for _, p := range left {
		pairs = append(pairs, pairing{old: p})
	}
	return slices.DeleteFunc(pairs, func(pair pairing) bool {
		return pair.old == nil && old.leavesOut(pair.new) || pair.new == nil && updated.leavesOut(pair.old)
	})
}

// leavesOut reports that a package of the other side was neither added nor removed, though this side lacks it.
func (s *side) leavesOut(p *pkg) bool {
	return s.Manifest == nil && len(s.packages) == 1 || slices.Contains(s.withheld, p.name)
}

func sameName(a, b *pkg) bool { return a.name == b.name }

func sameProgram(a, b *pkg) bool {
	return a.Main != nil && b.Main != nil &&
		a.Main.BuildName == b.Main.BuildName && slices.Equal(a.Main.UpdateTargets, b.Main.UpdateTargets)
}

// OpenPack opens the pack at path as a package whose only file is called name.
// Two packs are compared as versions of one if they are given the same name.
func OpenPack(path, name string) (*release.Release, error) {
	file, err := content.Stat(name, path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fault.Inputf("%s: %w", path, os.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	return release.FromFiles(path, []content.File{file}, io.NopCloser(nil))
}
