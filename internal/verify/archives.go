package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
)

func (v *verifier) checkArchives() Check {
	t, members := v.checkContainers(func(name string) bool { return !release.IsInstaller(name) })
	for _, p := range v.part.Packages {
		for _, artifact := range p.Artifacts {
			v.checkShape(t, p, artifact)
		}
	}
	return t.result("archives", fmt.Sprintf("%s in %s", count(members, "member"), count(t.compared, "archive")), v.lacking("archive"))
}

func (v *verifier) checkInstallers() Check {
	t, members := v.checkContainers(release.IsInstaller)
	for _, view := range v.views {
		for _, file := range view.Tree.Files {
			if strings.EqualFold(file.Path, msi.MarkerName) {
				t.failf("%s: only an installer may hold this marker, which moves a client's writable files", file.Where)
			}
		}
	}
	for _, file := range v.part.Files {
		if members, read := v.scanned.members[file.Path]; read && release.IsInstaller(file.Path) {
			if _, found := members.Find(msi.MarkerName); !found {
				t.fail(missing(members.Where(msi.MarkerName)))
			}
		}
	}
	return t.result("installers", fmt.Sprintf("%s in %s", count(members, "file"), count(t.compared, "installer")), v.lacking("installer"))
}

// checkContainers compares members with the manifest, and each artifact with the first of its package.
func (v *verifier) checkContainers(wanted func(name string) bool) (t *tally, memberCount int) {
	t = &tally{}
	for _, listed := range v.part.Files {
		if !wanted(listed.Path) {
			continue
		}
		t.fail(asDamage(v.scanned.damaged[listed.Path]))
		if members, read := v.scanned.members[listed.Path]; read {
			t.compared++
			memberCount += len(members.Files)
			if !isAPK(listed.Path) {
				compareMembers(t, members, listed)
			}
		}
	}
	for _, view := range v.views {
		switch {
		case view.unlike == nil || !wanted(view.artifact.Path):
		// Gradle lays an APK out anew, and strips its libraries.
		case view.artifact.Kind == manifests.APK && view.Main != nil && view.Main.IsAndroid():
			packs := func(file release.File) bool { return packaged.IsPack(file.Path) }
			compareTrees(t, view.Resources.Filter(packs), view.unlike.Resources.Filter(packs))
		default:
			compareTrees(t, view.Tree, view.unlike.Tree)
		}
	}
	return t, memberCount
}

func isAPK(name string) bool { return strings.HasSuffix(name, manifests.APK.Extension()) }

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
		if twin, found := other.Find(file.Path); !found {
			t.failf("%s: is missing, but %s is there", other.Where(file.Path), file.Where)
		} else if twin.SHA256 != file.SHA256 {
			t.fail(differs(file, twin))
		}
	}
	for _, twin := range other.Files {
		if _, found := tree.Find(twin.Path); !found {
			t.failf("%s: is missing, but %s is there", tree.Where(twin.Path), twin.Where)
		}
	}
}

func differs(file, other release.File) *fault.Error {
	return fault.Inputf("%s: differs from %s (SHA-256 %s and %s)", file.Where, other.Where, short(file.SHA256), short(other.SHA256))
}

// checkShape holds an archive to the rules of its kind.
func (v *verifier) checkShape(t *tally, p manifests.Package, artifact manifests.Artifact) {
	members := v.scanned.members[artifact.Path]
	switch artifact.Kind {
	case manifests.Tar, manifests.TarGz:
		outside := slices.IndexFunc(members.Files, func(file release.File) bool { return !strings.HasPrefix(file.Path, p.Name+"/") })
		if outside >= 0 {
			t.failf("%s: lies outside the directory %s", members.Files[outside].Where, p.Name)
		}
	case manifests.APK:
		for _, member := range members.Files {
			if path.Ext(member.Path) == packaged.PackExtension && member.Deflated {
				t.failf("%s: is compressed, and the engine reads packs from an APK in place", member.Where)
			}
		}
	}
}
