package pack

import "github.com/fopack/fopack/internal/content"

// cacheable picks the members of a container whose compressed chunks the cache may keep. It keeps no file that was
// included for a server or a tool: teams put passwords into those, and CI keeps the cache.
func (build *builder) cacheable(box container, files []content.File) func(*content.File) bool {
	allowed, all := map[content.Digest]bool{}, true
	for i, member := range box.members {
		if build.private[member.recipe] {
			all = false
		} else {
			allowed[files[i].SHA256] = true
		}
	}
	return func(file *content.File) bool { return all || allowed[file.SHA256] }
}
