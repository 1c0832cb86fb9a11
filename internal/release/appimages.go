package release

import (
	"context"
	"slices"

	"github.com/fopack/fopack/internal/content"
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
