package verify

import (
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
)

// checkIDs holds what release.json tells debuggers and launchers to the bytes of the files.
func (v *verifier) checkIDs() Check {
	var t tally
	manifest := v.release.Manifest
	recorded := map[content.Digest]manifests.FileID{}
	for _, id := range manifest.IDs {
		recorded[id.SHA256] = id
	}
	for _, file := range v.distinct(func(string) bool { return true }) {
		claim, listed := recorded[file.SHA256]
		if !listed {
			continue
		}
		// A copy under a name of another kind has no ID.
		found, err := contents.Identify(file)
		if t.fail(err); err != nil || found.ID == "" {
			continue
		}
		if t.compared++; found != claim {
			t.fail(in(file, "has the %s ID %s, %s lists the %.20s ID %.130s", found.Kind, found.ID, releaseFile, claim.Kind, claim.ID))
		}
	}
	for _, view := range v.views {
		if view.Main == nil || !view.is(fomain.Client) {
			continue
		}
		if settings := manifest.ProfileSettings; settings != nil && view.Config.DigestOf(settings.Keys) != settings.SHA256 {
			t.fail(in(view.Main.File, "does not have the settings that %s records for profile %.80q", releaseFile, manifest.Profile))
		}
		if found := contents.ServerAddress(view.Config); manifest.ServerAddress != "" && found != manifest.ServerAddress {
			t.fail(in(view.Main.File, "calls the server %q, %s lists %q", found, releaseFile, manifest.ServerAddress))
		}
	}
	return t.result("file IDs", count(t.compared, "file")+" with the recorded ID", skip{NotApplicable, "the release records none"})
}
