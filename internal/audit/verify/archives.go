package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

func (v *verifier) checkArchives() Check {
	t, members := v.checkContainers(func(name string) bool { return !artifact.IsInstaller(name) })
	for _, p := range v.subset.Packages {
		for _, shipped := range p.Artifacts {
			v.checkShape(t, p, shipped)
		}
	}
	return t.result("archives", fmt.Sprintf("%s in %s", count(members, "member"), count(t.compared, "archive")), v.lacking("archive"))
}

func (v *verifier) checkInstallers() Check {
	t, members := v.checkContainers(artifact.IsInstaller)
	for _, view := range v.views {
		for _, file := range view.Tree.Files {
			if strings.EqualFold(file.Path, postfix.InstalledMarker) {
				t.failf("%s: only an installer may hold this marker, which moves a client's writable files", fault.Path(file.Where))
			}
		}
	}
	for _, file := range v.subset.Files {
		if members, read := v.scanned.members[file.Path]; read && artifact.IsInstaller(file.Path) {
			switch marker, found := members.Find(postfix.InstalledMarker); {
			case !found && v.release.Manifest.Flavor == "":
				t.fail(missing(members.Where(postfix.InstalledMarker)))
			case found && v.release.Manifest.Flavor != "":
				t.fail(in(marker, "would make this flavor share its writable files with the game's other installs"))
			}
		}
	}
	return t.result("installers", fmt.Sprintf("%s in %s", count(members, "file"), count(t.compared, "installer")), v.lacking("installer"))
}

// checkContainers compares members with the manifest, and each artifact with the first of its package.
func (v *verifier) checkContainers(wanted func(name string) bool) (t *tally, memberCount int) {
	t = &tally{}
	for _, listed := range v.subset.Files {
		if !wanted(listed.Path) {
			continue
		}
		t.fail(asDamage(v.scanned.damaged[listed.Path]))
		if members, read := v.scanned.members[listed.Path]; read {
			t.compared++
			memberCount += len(members.Files)
			if !isRearranged(listed.Path) {
				compareMembers(t, members, listed)
			}
		}
	}
	for _, view := range v.views {
		switch {
		case view.unlike == nil || !wanted(view.artifact.Path):
		// Gradle lays an APK out anew, and strips its libraries.
		case isRearranged(view.artifact.Path) && view.Main != nil && view.Main.IsAndroid():
			packs := func(file content.File) bool { return postfix.IsPack(file.Path) }
			compareTrees(t, view.Resources.Filter(packs), view.unlike.Resources.Filter(packs))
		default:
			compareTrees(t, view.Tree, view.unlike.Tree)
		}
	}
	return t, memberCount
}

func compareMembers(t *tally, members release.Tree, container manifests.File) {
	for _, listed := range container.Members {
		member, found := members.Find(listed.Path)
		switch {
		case !found:
			t.fail(asDamage(missing(members.Where(listed.Path))))
		case member.HasMode && manifests.ModeOf(member.Executable) != listed.Mode:
			t.fail(wrongMode(member, listed))
		default:
			t.fail(asDamage(compareListed(member, listed)))
		}
	}
	for _, member := range members.Files {
		if _, listed := container.Member(member.Path); !listed {
			t.fail(unlisted(member.Where))
		}
	}
}

// compareTrees wants two forms of one package to hold the same files.
func compareTrees(t *tally, tree, other release.Tree) {
	for _, file := range tree.Files {
		if counterpart, found := other.Find(file.Path); !found {
			t.failf("%s: is missing, but %s is there", fault.Path(other.Where(file.Path)), fault.Path(file.Where))
		} else if counterpart.SHA256 != file.SHA256 {
			t.fail(differs(file, counterpart))
		}
	}
	for _, counterpart := range other.Files {
		if _, found := tree.Find(counterpart.Path); !found {
			t.failf("%s: is missing, but %s is there", fault.Path(tree.Where(counterpart.Path)), fault.Path(counterpart.Where))
		}
	}
}

func differs(file, other content.File) *fault.Error {
	return fault.Inputf("%s: differs from %s (SHA-256 %s and %s)", fault.Path(file.Where), fault.Path(other.Where), short(file.SHA256), short(other.SHA256))
}

// checkShape holds an archive to the rules of its kind.
func (v *verifier) checkShape(t *tally, p manifests.Package, shipped manifests.Artifact) {
	members := v.scanned.members[shipped.Path]
	switch kind, _ := artifact.Of(shipped); {
	case kind.HasTopDir:
		outside := slices.IndexFunc(members.Files, func(file content.File) bool { return !strings.HasPrefix(file.Path, p.Name+"/") })
		if outside >= 0 {
			t.failf("%s: lies outside the directory %s", fault.Path(members.Files[outside].Where), p.Name)
		}
	case kind.Rearranged:
		for _, member := range members.Files {
			if path.Ext(member.Path) == postfix.PackExtension && member.Deflated {
				t.failf("%s: is compressed, and the engine reads packs from an APK in place", fault.Path(member.Where))
			}
		}
	}
}

func isRearranged(name string) bool {
	kind, _ := artifact.ByFileName(name)
	return kind.Rearranged
}

// unknownKinds names the artifacts that a later fopack wrote. Their digests are checked like those of any file.
func (v *verifier) unknownKinds() (names []string) {
	for _, p := range v.subset.Packages {
		for _, shipped := range p.Artifacts {
			if _, known := artifact.Of(shipped); !known {
				names = append(names, shipped.Path)
			}
		}
	}
	return names
}
