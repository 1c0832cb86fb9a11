package verify

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

// checkHistory reads the signed records by which a launcher knows an old client. They are needed where its other files are.
func (a *siteAudit) checkHistory(needed bool) Check {
	const name = "history"
	root := a.source.Sub("..")
	own := root.Sub(site.History(a.index.Directory))
	if !needed && !own.Has(a.ctx, site.File{Name: manifests.ReleaseFile}, 0) {
		return skip{NotChecked, "it is not beside this directory"}.check(name)
	}
	t := tally{compared: 1}
	for _, record := range a.release.Files {
		data, err := own.ReadAtMost(a.ctx, record.Path, manifests.MaxSize)
		if t.fail(err); err == nil && sha256.Sum256(data) != record.SHA256 {
			t.failf("%s: differs from %s", own.Sub(record.Path), a.source.Sub(record.Path))
		}
	}
	t.fail(a.checkStatement(root, a.release, len(a.index.Deltas) > 0))
	dirs := a.otherVersions(root)
	untrusted, problems := make([]bool, len(dirs)), make([]error, len(dirs))
	_ = parallel.Each(a.ctx, 0, len(dirs), func(i int) error {
		untrusted[i], problems[i] = a.checkEarlier(root, dirs[i])
		return nil
	})
	t.fail(errors.Join(problems...))
	detail := count(1+len(dirs), "manifest")
	if others := len(slices.DeleteFunc(untrusted, func(is bool) bool { return !is })); others > 0 {
		detail += fmt.Sprintf("; the signer of %d is not trusted, so a launcher with this key passes over them", others)
	}
	return t.result(name, detail, skip{})
}

// otherVersions has those that a delta starts from, that the players' channel lists, and that are on disk.
func (a *siteAudit) otherVersions(root site.Source) (dirs []string) {
	for _, delta := range a.index.Deltas {
		dirs = append(dirs, delta.FromDirectory)
	}
	if channel, err := root.Channel(a.ctx, site.DefaultChannel); err == nil {
		dirs = append(dirs, channel.History...)
	}
	if root.Dir() != "" {
		stored, _ := site.StoredHistory(root.Dir())
		dirs = append(dirs, stored...)
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return dir == a.index.Directory })
}

// checkEarlier passes over a release of a key that has since been retired.
func (a *siteAudit) checkEarlier(root site.Source, dir string) (untrusted bool, err error) {
	records, err := root.Sub(site.History(dir)).Records(a.ctx, manifests.ReleaseFile)
	if err != nil {
		return false, err
	}
	if expected, _ := release.VersionDir(records.Manifest.Version); expected != dir {
		return false, fault.Inputf("%s: holds version %.80q", records.Name, records.Manifest.Version)
	}
	signer, trust := records.Manifest.Signers.Release, a.Policy.Trust
	if trust != nil && (signer == nil || trust.Accept(signing.Identity{Key: signer.Key, Subject: signer.Identity, Issuer: signer.Issuer}) != nil) {
		return true, nil
	}
	err = Authenticate(records, Policy{Trust: trust, Unsigned: trust == nil})
	return false, errors.Join(fault.In(records.Name, err), a.checkStatement(root, records, false))
}

func (a *siteAudit) checkStatement(root site.Source, r *release.Release, needed bool) error {
	if a.Policy.Trust == nil || len(a.Policy.Trust.Keys()) == 0 {
		return nil
	}
	_, err := root.Statement(a.ctx, r.Manifest.Version, r.Identity, a.Policy.Trust.Keys())
	// Some hosts answer "forbidden" for what they lack.
	if !needed && (errors.Is(err, fs.ErrNotExist) || fault.KindOf(err) != fault.Input) {
		return nil
	}
	return err
}
