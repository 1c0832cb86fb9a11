package release

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/appdir"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
)

// JoinAppImages makes one form of a package from the members of its AppImages, by their paths. Each holds one of its AppDirs.
func (r *Release) JoinAppImages(image manifests.Artifact, members map[string]Tree) Tree {
	var files, dirs []content.File
	for _, p := range r.Manifest.Packages {
		for _, each := range p.Artifacts {
			if each.Kind != manifests.AppImage || !slices.Contains(p.Artifacts, image) {
				continue
			}
			top := artifact.AppDirOf(p.Name, each) + "/"
			for _, file := range members[each.Path].Files {
				files = append(files, file.Named(top+file.Path))
			}
			for _, dir := range members[each.Path].Dirs {
				dirs = append(dirs, dir.Named(top+dir.Path))
			}
		}
	}
	joined := NewTree(image.Path, image.Path+"/", files, dirs)
	joined.Manifest = r.Manifest
	return joined
}

// held returns what an artifact holds of its package.
func (r *Release) held(ctx context.Context, p manifests.Package, form manifests.Artifact, file content.File) (_ Tree, err error) {
	if form.Kind != manifests.AppImage {
		return r.members(ctx, file)
	}
	members := map[string]Tree{}
	for _, each := range p.Artifacts {
		if image, found := r.Find(each.Path); found && each.Kind == form.Kind {
			if members[each.Path], err = r.members(ctx, image); err != nil {
				return Tree{}, err
			}
		}
	}
	return r.JoinAppImages(form, members), nil
}

// OutOfAppDirs returns the game's files among those of AppDirs, by their paths in an ordinary package. It opens none,
// so the libraries that are bundled beside the program count too. A tree that holds no AppDir comes back as it is.
func (t Tree) OutOfAppDirs() Tree {
	var files []content.File
	for _, file := range t.Files {
		top, name, _ := strings.Cut(file.Path, "/")
		if !strings.HasSuffix(top, appdir.Suffix) {
			return t
		}
		if data, isData := strings.CutPrefix(name, appdir.DataDir+"/"); isData {
			files = append(files, file.Named(data))
		} else if path.Dir(name) == appdir.BinDir {
			files = append(files, file.Named(path.Base(name)))
		}
	}
	content.Sort(files)
	t.Files = slices.CompactFunc(files, func(a, b content.File) bool { return a.Path == b.Path })
	return t
}
