package verify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/manifests"
)

// siteAudit checks the directory of one version of a download site.
type siteAudit struct {
	*verifier
	source site.Source
	index  *site.Index
	sums   site.Sums // of all that was read in the directory
	whole  bool      // no flag narrowed the check, and every file could be read
}

// Site checks that a version's directory holds the downloads which its signed manifest lists.
// It does not look inside them: the export did, and their digests say that they are the same.
func Site(ctx context.Context, source site.Source, options Options) (*Report, error) {
	index, err := source.Index(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Inputf("%w", err).Hintf("name the directory of one version, such as %s", source.Sub("1.4.0"))
	} else if err != nil {
		return nil, err
	}
	records, err := source.Records(ctx, manifests.ReleaseFile)
	if err != nil {
		return nil, err
	}
	a := &siteAudit{verifier: newVerifier(ctx, options), source: source, index: index, sums: site.Sums{}, whole: len(options.Selection.Packages) == 0}
	a.release = records
	if a.subset, err = records.Manifest.Select(manifests.Selection{WithoutServer: true, Packages: options.Selection.Packages}); err != nil {
		return nil, err
	}
	report := a.newPartialReport()
	report.add(authenticate(records, a.Policy)...)
	report.add(a.checkDownloads(), a.checkDeltas())
	wholeFiles := a.checkWholeFiles()
	report.add(wholeFiles, a.checkHistory(wholeFiles.Status != NotChecked && wholeFiles.Status != NotApplicable))
	report.add(a.checkLists())
	return report, ctx.Err()
}

func (v *verifier) newPartialReport() *Report {
	report, r := v.newReport(), v.release
	report.Partial, report.Game, report.Version, report.Profile, report.Identity = true, r.Manifest.Game, r.Manifest.Version, r.Manifest.Profile, r.Identity
	return report
}

func (a *siteAudit) selected(packages ...string) bool {
	return slices.ContainsFunc(a.subset.Packages, func(p manifests.Package) bool { return slices.Contains(packages, p.Name) })
}

// readAll returns the size of the files, and the digests of their parts.
func (a *siteAudit) readAll(t *tally, label string, from site.Source, files []site.File) (string, site.Sums) {
	var total int64
	for _, file := range files {
		total += file.Size
	}
	task := a.Reporter.Start("reading the "+label, total)
	defer task.Done()
	sums, problems, all := make([]site.Sums, len(files)), make([]error, len(files)), site.Sums{}
	_ = parallel.Each(a.ctx, 0, len(files), func(i int) error {
		sums[i], problems[i] = from.Read(a.ctx, files[i], a.index.PartSize, io.Discard, task.Add)
		return nil
	})
	for i := range files {
		t.compared++
		t.fail(problems[i])
		maps.Copy(all, sums[i])
	}
	return fmt.Sprintf("%s, %s", count(len(files), "file"), humanize.Bytes(uint64(total))), all
}

func (a *siteAudit) readOwn(label, claim string, files []site.File) Check {
	var t tally
	detail, sums := a.readAll(&t, label, a.source, files)
	if len(t.problems) > 0 {
		a.whole = false
	} else {
		maps.Copy(a.sums, sums)
	}
	return t.result(label, detail+claim, skip{NotApplicable, "there are none"})
}

func (a *siteAudit) checkDownloads() Check {
	var files []site.File
	for _, download := range site.Downloads(a.release.Manifest) {
		if a.selected(download.Packages...) {
			files = append(files, download.File)
		}
	}
	if len(files) == 0 {
		return judged("downloads", "", fault.Inputf("%s: lists none to check", manifests.ReleaseFile))
	}
	return a.readOwn("downloads", ", as "+manifests.ReleaseFile+" lists them", files)
}

func (a *siteAudit) checkDeltas() Check {
	var files []site.File
	for _, delta := range a.index.Deltas {
		if a.whole || a.selected(delta.Package) {
			files = append(files, delta.File)
		}
	}
	return a.readOwn("deltas", ", as "+site.IndexFile+" lists them; apply checks their signatures", files)
}

// checkWholeFiles looks beside the directory, where a copy of it, such as a GitHub release, has nothing.
func (a *siteAudit) checkWholeFiles() Check {
	const name = "launcher's files"
	var files []site.File
	for _, client := range site.Clients(a.release.Manifest) {
		for _, file := range client.Files() {
			if whole := site.Whole(file, a.index.PartSize); a.selected(client.Name) && !slices.Contains(files, whole) {
				files = append(files, whole)
			}
		}
	}
	for _, delta := range a.index.Deltas {
		if delta.Embedded != nil && a.selected(delta.Package) && !slices.Contains(files, delta.Embedded.File(a.index.PartSize)) {
			files = append(files, delta.Embedded.File(a.index.PartSize))
		}
	}
	root := a.source.Sub("..")
	if len(files) > 0 && !slices.ContainsFunc(files, func(file site.File) bool { return root.Has(a.ctx, file, a.index.PartSize) }) {
		return skip{NotChecked, "they are not beside this directory, so it serves downloads and no launcher"}.check(name)
	}
	var t tally
	detail, _ := a.readAll(&t, name, root, files)
	return t.result(name, detail, skip{NotApplicable, "the release has no desktop client"})
}

// checkLists holds the unsigned files, which people and scripts go by, to the signed one.
func (a *siteAudit) checkLists() Check {
	t := tally{compared: 1}
	where := func(name string) string { return a.source.Sub(name).String() }
	if !a.index.Describes(a.release) {
		t.failf("%s: does not follow from %s", where(site.IndexFile), manifests.ReleaseFile)
	}
	for _, name := range append(a.release.Paths(), site.IndexFile) {
		data, err := a.source.ReadAtMost(a.ctx, name, manifests.MaxSize)
		t.fail(err)
		a.sums[name] = manifests.Identity(data)
	}
	listed, err := a.source.ReadAtMost(a.ctx, manifests.ChecksumsFile, manifests.MaxSize)
	if err == nil {
		err = fault.In(where(manifests.ChecksumsFile), manifests.CheckUnconverted(listed))
	}
	if t.fail(err); err == nil {
		lines := slices.Collect(strings.Lines(string(listed)))
		for line := range strings.Lines(string(a.sums.Encode())) {
			if _, name, _ := strings.Cut(strings.TrimSpace(line), "  "); !slices.Contains(lines, line) {
				t.failf("%s: does not have the digest of %s", where(manifests.ChecksumsFile), name)
			}
		}
		if a.whole && len(lines) > len(a.sums) {
			t.failf("%s: lists files that are not this version's", where(manifests.ChecksumsFile))
		}
	}
	if a.whole && a.source.Dir() != "" {
		entries, err := os.ReadDir(a.source.Dir())
		t.fail(err)
		for _, entry := range entries {
			if name := entry.Name(); a.sums[name].IsZero() && name != manifests.ChecksumsFile && !content.IsLitter(name) {
				t.fail(unlisted(where(name)))
			}
		}
	}
	return t.result("lists", manifests.ChecksumsFile+" and "+site.IndexFile+" agree with the files", skip{})
}

// Download checks one file against the manifest at manifestAt, whose signature lies beside it. The file may have been renamed.
func Download(ctx context.Context, path string, manifestAt site.Source, options Options) (*Report, error) {
	dir, name := manifestAt.Split()
	records, err := dir.Records(ctx, name)
	if err != nil {
		return nil, err
	}
	v := newVerifier(ctx, options)
	v.release = records
	size, digest, err := v.hashDownload(path)
	if err != nil {
		return nil, err
	}
	report := v.newPartialReport()
	for _, check := range authenticate(records, v.Policy) {
		if _, there := records.Find(manifests.ProvenanceFile); check.Name == "provenance" && !there && records.Manifest.Provenance {
			check = skip{NotChecked, "it is not beside the manifest"}.check(check.Name)
		}
		report.add(check)
	}
	download, err := matchDownload(records, path, size, digest)
	report.Packages = download.Packages
	report.add(judged("download", fmt.Sprintf("is %s, %s", download.Name, humanize.Bytes(uint64(size))), err))
	return report, nil
}

// hashDownload reads a file, or all the parts of one that was cut, given the first.
func (v *verifier) hashDownload(path string) (size int64, digest content.Digest, err error) {
	first, err := content.Stat(path, path)
	if err != nil {
		return 0, digest, err
	}
	parts := []content.File{first}
	for stem, isCut := strings.CutSuffix(path, ".001"); isCut; {
		name := fmt.Sprintf("%s.%03d", stem, len(parts)+1)
		part, err := content.Stat(name, name)
		if isCut = err == nil; isCut {
			parts = append(parts, part)
		}
	}
	task, hash := v.Reporter.Start("reading "+path, content.TotalSize(parts)), sha256.New()
	defer task.Done()
	for _, part := range parts {
		if err := release.CopyListed(v.ctx, hash, part, task.Add); err != nil {
			return 0, digest, err
		}
	}
	return content.TotalSize(parts), content.Digest(hash.Sum(nil)), nil
}

// matchDownload holds a file that has a download's name to that one, and looks any other up by its bytes.
func matchDownload(r *release.Release, path string, size int64, digest content.Digest) (site.Download, error) {
	downloads, name := site.Downloads(r.Manifest), strings.TrimSuffix(filepath.Base(path), ".001")
	if at := slices.IndexFunc(downloads, func(d site.Download) bool { return d.Name == name || d.Path == name }); at >= 0 {
		d := downloads[at]
		return d, compareListed(content.File{Where: path, Size: size, SHA256: digest}, manifests.File{Size: d.Size, SHA256: d.SHA256})
	}
	if at := slices.IndexFunc(downloads, func(d site.Download) bool { return d.SHA256 == digest }); at >= 0 {
		return downloads[at], nil
	}
	return site.Download{}, fault.Inputf("%s: has SHA-256 %s, which no download of version %s has", path, short(digest), r.Manifest.Version).
		Hintf("it is damaged, was changed, or is of another version; of a file in parts, name the one that ends in .001")
}
