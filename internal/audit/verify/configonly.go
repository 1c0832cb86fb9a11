package verify

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/web"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// configAudit compares a release with the one of another profile that it took its binaries from, or gave them to.
// Their packages have other names, so it goes package by package.
type configAudit struct {
	rebuildAudit
	reader contents.Reader
	keys   map[string]bool // of the settings that differ
}

// areProfilesOfOneBuild reports whether two releases say that one was made from the other for another profile.
// That only chooses the comparison, whose outcome names the difference.
func areProfilesOfOneBuild(a, b *release.Release) bool {
	lends := func(from, to *release.Release) bool {
		origin := to.Manifest.BinariesFrom
		return origin != nil && (origin.Identity == from.Identity || from.Manifest.WasApprovedAs(origin.Identity))
	}
	return a.Manifest.Config != b.Manifest.Config && a.Manifest.Profile != b.Manifest.Profile && (lends(a, b) || lends(b, a))
}

func (v *verifier) checkConfigOnly() Check {
	const name = "rebuild"
	own, other := v.release, v.Rebuild
	// Once both are known to be whole, their manifests' digests are facts, and each package's artifacts agree.
	report, err := Release(v.ctx, other, Options{Policy: Policy{Unsigned: true}, Now: v.Now, Reporter: v.Reporter})
	if err == nil {
		err = report.Err()
	}
	if err != nil {
		return judged(name, "", fault.In(other.Name, err))
	}
	audit := &configAudit{rebuildAudit: rebuildAudit{otherName: other.Name, sameCode: map[[2]content.Digest]bool{}}, keys: map[string]bool{}}
	audit.compareRecords(own, other, "config")
	unmatched := slices.Clone(other.Manifest.Packages)
	for _, pkg := range v.subset.Packages {
		at := slices.IndexFunc(unmatched, func(theirs manifests.Package) bool {
			return theirs.Target == pkg.Target && theirs.Platform == pkg.Platform && theirs.Postfix == pkg.Postfix && slices.Equal(theirs.Archs, pkg.Archs)
		})
		if at < 0 {
			audit.failf("%s: has no package like %s", other.Name, pkg.Name)
			continue
		}
		ours, ownErr := audit.files(v.ctx, own, pkg.Name)
		theirs, otherErr := audit.files(v.ctx, other, unmatched[at].Name)
		audit.compareLaunchers(own, other, pkg, unmatched[at])
		if unmatched = slices.Delete(unmatched, at, at+1); ownErr == nil && otherErr == nil {
			audit.comparePackages(audit.withoutFlavor(own, ours), audit.withoutFlavor(other, theirs))
		}
		audit.fail(errors.Join(ownErr, otherErr))
	}
	if !v.subset.Partial {
		for _, theirs := range unmatched {
			audit.failf("%s: is only in %s", theirs.Name, other.Name)
		}
		audit.comparePackages(own.Included(), other.Included())
	}
	detail := "only the config differs from " + other.Name
	if len(audit.keys) > 0 {
		detail += ", in " + strings.Join(slices.Sorted(maps.Keys(audit.keys)), ", ")
	}
	if slices.ContainsFunc(v.subset.Files, func(file manifests.File) bool { return artifact.IsInstaller(file.Path) }) {
		detail += "; the installers' tables were not compared"
	}
	return audit.result(name, detail, skip{NotApplicable, "the releases have no files"})
}

// files leaves out an AppDir's list of its own files' digests, and gives a Web client's packs in place of their bundles.
func (a *configAudit) files(ctx context.Context, r *release.Release, name string) (release.Tree, error) {
	tree, err := r.Package(ctx, name)
	if err != nil {
		return tree, err
	}
	opened, err := a.reader.Open(tree)
	if err != nil || opened.Main == nil || opened.Main.Image.Format != binpatch.Wasm {
		return opened.Tree, err
	}
	loader, _ := opened.Tree.Find(web.LoaderName)
	script, err := loader.ReadAtMost(web.MaxLoaderSize)
	bundles, parseErr := web.ParseLoader(script)
	site := opened.Tree.Filter(func(file content.File) bool {
		return file.Path != loader.Path && !slices.ContainsFunc(bundles, func(bundle web.Bundle) bool { return bundle.Name == file.Path })
	})
	code := content.Bytes(loader.Path, web.LoaderCode(script))
	code.Where = loader.Where
	site.Files = slices.Concat(site.Files, opened.Resources.Files, []content.File{code})
	content.Sort(site.Files)
	return site, cmp.Or(err, parseErr)
}

func (a *configAudit) comparePackages(own, other release.Tree) {
	for _, file := range own.Files {
		counterpart, found := other.Find(file.Path)
		switch {
		case !found:
			a.fail(in(file, "is not in %s", a.otherName))
		case file.Runs == counterpart.Runs && (isSame(file, counterpart) || a.isSameButConfig(own, other, file, counterpart)):
			a.compared++
		default:
			a.fail(in(file, "differs from that of %s in more than the config", a.otherName))
		}
	}
	for _, counterpart := range other.Files {
		if _, found := own.Find(counterpart.Path); !found {
			a.fail(in(counterpart, "is only in %s", a.otherName))
		}
	}
}

func isSame(file, counterpart content.File) bool {
	file, err := file.Hashed()
	counterpart, otherErr := counterpart.Hashed()
	return err == nil && otherErr == nil && file.SHA256 == counterpart.SHA256
}

func (a *configAudit) isSameButConfig(own, other release.Tree, file, counterpart content.File) bool {
	if postfix.IsPack(file.Path) {
		same := false
		err := contents.ReadPack(file, func(ours *fores.Pack) error {
			return contents.ReadPack(counterpart, func(theirs *fores.Pack) (err error) {
				same, err = a.comparePacks(ours, theirs)
				return err
			})
		})
		return err == nil && same
	}
	ours, theirs := a.reader.Program(own, file), a.reader.Program(other, counterpart)
	if ours.Patched == nil || theirs.Patched == nil {
		return !file.SHA256.IsZero() && a.agree(file, counterpart, codeDigest)
	}
	ownCode, ownErr := ours.Code()
	otherCode, otherErr := theirs.Code()
	a.noteKeys(ours.Config, theirs.Config)
	return ownErr == nil && otherErr == nil && ownCode == otherCode && ours.Embedded == theirs.Embedded
}

// comparePacks lets the one config that each pack runs on differ.
func (a *configAudit) comparePacks(ours, theirs *fores.Pack) (same bool, _ error) {
	ownConfig, ownErr := contents.ReadPackedConfig(ours)
	otherConfig, otherErr := contents.ReadPackedConfig(theirs)
	if ownErr != nil || otherErr != nil || len(ours.Entries) != len(theirs.Entries) {
		return false, errors.Join(ownErr, otherErr)
	}
	for _, entry := range ours.Entries {
		if entry.Path == ownConfig.Path && otherConfig.Path != "" {
			a.noteKeys(fomain.Parse(ownConfig.Text), fomain.Parse(otherConfig.Text))
			continue
		}
		counterpart, found := theirs.Lookup(entry.Path)
		if !found || entry.Path == otherConfig.Path {
			return false, nil
		}
		if equal, ownErr, otherErr := content.Equal(ours.Open(entry), theirs.Open(counterpart)); !equal {
			return false, errors.Join(ownErr, otherErr)
		}
	}
	return true, nil
}

// noteKeys leaves the values out, since a server's may be secrets.
func (a *configAudit) noteKeys(ours, theirs *fomain.Config) {
	for _, setting := range slices.Concat(ours.Settings, theirs.Settings) {
		if ours.Get(setting.Key) != theirs.Get(setting.Key) {
			a.keys[setting.Key] = true
		}
	}
}
