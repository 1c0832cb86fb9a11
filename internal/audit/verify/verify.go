// Package verify reads a release afresh and works out every fact about it again.
//
// The signature vouches for release.json, and release.json for the bytes of each file. What those
// bytes are, and whether clients and servers agree, is judged from the files alone: the manifest
// can ask for more, but cannot excuse anything.
package verify

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/updater"
	"github.com/fopack/fopack/manifests"
)

// Options says what to check.
type Options struct {
	Policy    Policy
	Selection manifests.Selection
	// Rebuild, if set, must differ from the release in signatures only.
	Rebuild *release.Release
	// ForBinaries says that only binaries and class libraries will be taken from the release. Every file's digest is checked,
	// but only one form of each package is opened, and no pack is decoded.
	ForBinaries bool
	// Live, if set, is a running server that must hand out the release's bytes.
	Live *updater.Endpoint
	// Now is the time at which certificates are judged. Zero means the present.
	Now      time.Time
	Reporter progress.Reporter // may be nil
}

type verifier struct {
	Options
	ctx     context.Context
	release *release.Release // nil for packages without a manifest
	subset  manifests.Subset
	scanned *scan
	views   []*view
	forms   []form
	reader  contents.Reader
	// unjudged holds why some packages have no view, although they could be read.
	unjudged []error
	// incomplete says that an artifact could not be read, so it has no view.
	incomplete bool
}

func newVerifier(ctx context.Context, options Options) *verifier {
	if options.Reporter == nil {
		options.Reporter = progress.Silent{}
	}
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	return &verifier{Options: options, ctx: ctx}
}

// Release runs every check. What is wrong with the release is in the report, and its Err;
// the error says that there is no report.
func Release(ctx context.Context, r *release.Release, options Options) (*Report, error) {
	if err := r.NeedManifest(); err != nil {
		return nil, err
	}
	v := newVerifier(ctx, options)
	var err error
	if v.subset, err = r.Manifest.Select(v.Selection); err != nil {
		return nil, err
	}
	v.release = r
	if v.ForBinaries {
		v.subset = firstForms(v.subset)
	}
	v.scanned = scanRelease(ctx, r, v.subset, v.Reporter)
	v.openViews()

	report := v.newReport()
	report.Game, report.Version, report.Profile, report.Identity = r.Manifest.Game, r.Manifest.Version, r.Manifest.Profile, r.Identity
	report.Partial = report.Partial || len(r.Manifest.Omitted) > 0
	report.add(authenticate(r, v.Policy)...)
	report.add(v.checkSBOM(), v.checkFiles(), v.checkArchives(), v.checkInstallers())
	if unknown := v.unknownKinds(); unknown != nil {
		report.Partial = true
		report.add(skip{NotChecked, "only the digest of " + strings.Join(unknown, ", ") + ": use a newer fopack to look inside"}.check("other artifacts"))
	}
	report.add(append(v.checkContents(), v.checkIDs())...)
	if v.Rebuild != nil {
		report.add(v.checkRebuild())
	}
	v.warnOfOpenModes(r.Tree)
	return v.finish(report)
}

// Packages checks clients and servers that have no manifest against each other.
func Packages(ctx context.Context, clients, servers []release.Tree, options Options) (*Report, error) {
	v := newVerifier(ctx, options)
	files := v.openBare(clients, servers)
	report := v.newReport()
	signature := withoutTrust("signature", v.Policy)
	if !v.Policy.Unsigned {
		signature = judged("signature", "", fault.Unavailablef("no signature: packages without a manifest have none").Hintf("pass --unsigned"))
	}
	report.add(signature, files)
	v.warnOfOpenModes(slices.Concat(clients, servers)...)
	report.add(v.checkContents()...)
	return v.finish(report)
}

func (v *verifier) newReport() *Report {
	report := &Report{Unsigned: v.Policy.Trust == nil && v.Policy.Unsigned, Partial: v.subset.Partial}
	for _, p := range v.subset.Packages {
		report.Packages = append(report.Packages, p.Name)
	}
	return report
}

// checkContents makes the checks that rest on the files alone.
func (v *verifier) checkContents() []Check {
	var (
		group        sync.WaitGroup
		authenticode []Check
	)
	// Hashing an installer takes one core for long, so it runs beside the packs.
	group.Go(func() { authenticode = v.checkAuthenticode() })
	checks := []Check{
		v.checkPacks(), v.checkBinaries(), v.checkSymbols(), v.checkConfigs(),
		v.checkServedRuntimes(), v.checkServedPacks(), v.checkMetadata(), v.checkCompatibility(),
	}
	group.Wait()
	return append(checks, authenticode...)
}

// newRule is for a rule that builds of schema 1 did not apply, and whose breach may still have worked for players.
// For such a release it only warns.
func (v *verifier) newRule(err error) error {
	if v.release == nil || v.release.Manifest.Schema > 1 {
		return err
	}
	for _, problem := range fault.Split(err) {
		v.Reporter.Warnf("%v", problem)
	}
	return nil
}

func (v *verifier) finish(report *Report) (*Report, error) {
	report.explain(v.release != nil && v.isManifestChanged(report))
	report.decide()
	if v.Live != nil {
		report.add(v.checkLiveServer(report.Verdict == Passed))
	}
	if err := v.ctx.Err(); err != nil {
		return nil, err
	}
	return report, nil
}
