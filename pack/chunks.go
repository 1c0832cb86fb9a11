package pack

import (
	"context"
	"slices"

	"github.com/fopack/fopack/internal/cache"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/postfix"
)

// contextFor keeps the chunks of a container out of the cache if it may hold a file that was included for a server.
// Such files are where teams put passwords, and CI keeps the cache.
func (build *builder) contextFor(box container) context.Context {
	mayHoldSecrets := func(owner string) bool {
		at := slices.IndexFunc(build.packages, func(pkg *plannedPackage) bool { return pkg.name == owner })
		return at < 0 || build.packages[at].Target != postfix.Client && build.packages[at].hasIncludes
	}
	if slices.ContainsFunc(box.owners, mayHoldSecrets) || box.Kind.Name.IsShared() && len(build.included) > 0 {
		return deflate.Remembering(build.ctx, cache.ScratchChunks(build.staging.Scratch))
	}
	return build.ctx
}
