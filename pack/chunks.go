package pack

import (
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/postfix"
)

// cacheable picks the members of a container whose compressed chunks the cache may keep. Where a file may have been
// included for a server, those are only programs and their symbols: teams put passwords into includes, and CI keeps the cache.
func (build *builder) cacheable(box container, files []content.File) func(*content.File) bool {
	mayHoldSecrets := func(owner string) bool {
		at := slices.IndexFunc(build.packages, func(pkg *plannedPackage) bool { return pkg.name == owner })
		return at < 0 || build.packages[at].Target != postfix.Client && build.packages[at].hasIncludes
	}
	if !slices.ContainsFunc(box.owners, mayHoldSecrets) && (!box.Kind.Name.IsShared() || len(build.included) == 0) {
		return func(*content.File) bool { return true }
	}
	code := map[content.Digest]bool{}
	for i, member := range box.members {
		if _, isProgram := member.recipe.(*programRecipe); isProgram || strings.HasSuffix(member.path, postfix.SymbolsExtension) {
			code[files[i].SHA256] = true
		}
	}
	return func(file *content.File) bool { return code[file.SHA256] }
}
