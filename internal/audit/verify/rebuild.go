package verify

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
)

// rebuildAudit compares a release with another build of it. It believes neither manifest's digests.
type rebuildAudit struct {
	tally
	own, other *scan
	otherName  string
	resigned   int
	sameCode   map[[2]content.Digest]bool
}

func (v *verifier) checkRebuild() Check {
	const name = "rebuild"
	if err := v.Rebuild.NeedManifest(); err != nil {
		return judged(name, "", err)
	}
	if areProfilesOfOneBuild(v.release, v.Rebuild) {
		return v.checkConfigOnly()
	}
	subset, err := v.Rebuild.Manifest.Select(v.Selection)
	if err != nil {
		return judged(name, "", fault.Inputf("%s: %v", v.Rebuild.Name, err))
	}
	audit := rebuildAudit{
		own: v.scanned, other: scanRelease(v.ctx, v.Rebuild, subset, v.Reporter),
		otherName: v.Rebuild.Name, sameCode: map[[2]content.Digest]bool{},
	}
	audit.compareRecords(v.release, v.Rebuild, "")
	for _, file := range subset.Files {
		audit.fail(fault.In(audit.otherName, errors.Join(audit.other.unreadable[file.Path], audit.other.damaged[file.Path])))
	}
	// The single ZIP is named after the output directory, which a rebuild cannot share.
	theirs, zip := audit.other.tree.Files, singleZipOf(v.Rebuild)
	if at := slices.IndexFunc(theirs, func(file content.File) bool { return file.Path == zip }); at >= 0 {
		theirs[at].Path = cmp.Or(singleZipOf(v.release), theirs[at].Path)
		content.Sort(theirs)
	}
	audit.compareTrees(audit.own.tree, audit.other.tree, func(path string) bool { return path == manifests.SBOMFile })
	detail := fmt.Sprintf("%s equal to %s, %d of them but for a signature", count(audit.compared, "file"), audit.otherName, audit.resigned)
	return audit.result(name, detail, skip{NotApplicable, "the releases have no files"})
}

func singleZipOf(r *release.Release) string {
	for _, p := range r.Manifest.Packages {
		if at := slices.IndexFunc(p.Artifacts, func(form manifests.Artifact) bool { return form.Kind == manifests.SingleZip }); at >= 0 {
			return p.Artifacts[at].Path
		}
	}
	return ""
}

// compareRecords lets one field differ, if it is named.
func (a *rebuildAudit) compareRecords(own, other *release.Release, but string) {
	if own.Identity == other.Identity && own.Dir != "" && sameDirectory(own.Dir, other.Dir) {
		a.failf("%s: is the release itself, not a rebuild", other.Name)
	}
	x, y := own.Manifest, other.Manifest
	for _, field := range [][3]string{
		{"game", x.Game, y.Game}, {"version", x.Version, y.Version}, {"config", x.Config, y.Config},
		{"build hash", x.BuildHash, y.BuildHash}, {"compatibility", x.Compatibility, y.Compatibility},
	} {
		if field[0] != but && field[1] != field[2] {
			a.failf("%s: has the %s %q, and %s has %q", releaseFile, field[0], field[1], other.Name, field[2])
		}
	}
}

func sameDirectory(a, b string) bool {
	realA, errA := content.RealPath(a)
	realB, errB := content.RealPath(b)
	return errA == nil && errB == nil && realA == realB
}

func (a *rebuildAudit) compareTrees(own, other release.Tree, ignored func(path string) bool) {
	for _, file := range own.Files {
		if counterpart, found := other.Find(file.Path); ignored(file.Path) {
			continue
		} else if found {
			a.compareFiles(file, counterpart)
		} else {
			a.fail(in(file, "is not in %s", a.otherName))
		}
	}
	for _, counterpart := range other.Files {
		if _, found := own.Find(counterpart.Path); !found && !ignored(counterpart.Path) {
			a.fail(in(counterpart, "is only in %s", a.otherName))
		}
	}
}

func (a *rebuildAudit) compareFiles(file, counterpart content.File) {
	members, isContainer := a.own.members[file.Where]
	otherMembers, otherIsContainer := a.other.members[counterpart.Where]
	switch {
	case file.SHA256 == counterpart.SHA256:
		a.compared++
	case isContainer && otherIsContainer:
		a.compareTrees(members, otherMembers, func(path string) bool {
			return isRearranged(file.Path) && strings.HasPrefix(path, "META-INF/") || isSeal(file.Path, path)
		})
		a.compareRuntimes(file, counterpart)
		a.compareModes(members, otherMembers)
		if artifact.IsInstaller(file.Path) && !a.agree(file, counterpart, installerDigest) {
			a.fail(in(file, "has other tables than in %s", a.otherName))
		}
	case a.agree(file, counterpart, codeDigest):
		a.compared++
		a.resigned++
	default:
		a.fail(in(file, "differs from that of %s in more than a signature", a.otherName))
	}
}

func (a *rebuildAudit) compareModes(members, counterparts release.Tree) {
	for _, member := range members.Files {
		if counterpart, found := counterparts.Find(member.Path); found && counterpart.Executable != member.Executable {
			a.fail(in(member, "has another mode than in %s", a.otherName))
		}
	}
}

// agree reports whether two files have the same digest of some kind. One that has none agrees with nothing.
func (a *rebuildAudit) agree(file, counterpart content.File, digestOf func(io.ReaderAt, int64) (content.Digest, error)) bool {
	key := [2]content.Digest{file.SHA256, counterpart.SHA256}
	if same, known := a.sameCode[key]; known {
		return same
	}
	var digests [2]content.Digest
	for i, one := range []content.File{file, counterpart} {
		if one.Examine(func(r *io.SectionReader) (err error) {
			digests[i], err = digestOf(r, r.Size())
			return err
		}) != nil {
			return false
		}
	}
	a.sameCode[key] = digests[0] == digests[1]
	return a.sameCode[key]
}

func installerDigest(r io.ReaderAt, size int64) (content.Digest, error) {
	installer, err := msi.Open(r, size)
	if err != nil {
		return content.Digest{}, err
	}
	return installer.AuthoringDigest()
}
