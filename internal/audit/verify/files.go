package verify

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
)

func missing(where string) *fault.Error { return fault.Inputf("%s: is missing", fault.Path(where)) }

func unlisted(where string) error {
	return fault.Inputf("%s: is not listed in %s", fault.Path(where), releaseFile)
}

func notRegular(where string) error {
	return fault.Inputf("%s: is a link, a special file or set-user-ID, expected a plain file", fault.Path(where))
}

// checkFiles compares the files on disk with the manifest, both ways.
func (v *verifier) checkFiles() Check {
	var (
		t     tally
		total int64
	)
	t.fail(v.checkChecksums())
	others := v.release.Filter(func(file content.File) bool {
		_, listed := v.release.Manifest.File(file.Path)
		return !listed && !v.expectsRecord(file.Path)
	})
	lookAlikes, renamed := content.LookAlikesOf(others.Paths()), map[string]bool{}
	for _, listed := range v.subset.Files {
		t.compared++
		total += listed.Size
		err := v.checkFile(listed)
		if _, there := v.release.Find(listed.Path); !there {
			if name, found := lookAlikes.Find(listed.Path); found {
				err, renamed[name] = fault.Inputf("%s: is missing%s", fault.Path(listed.Path), lookAlikes.Note(listed.Path)), true
			}
		}
		t.fail(asDamage(err))
	}
	modesLost := v.checkModes(&t)
	v.checkOwnership(&t)
	t.fail(v.checkNoPointers())
	leftoverAt, state := contents.Leftovers(v.ctx, v.release), 0
	for _, file := range others.Files {
		if v.Policy.Trust == nil && !file.Special && leftoverAt(file.Path) == contents.State {
			state++
		} else if !renamed[file.Path] {
			t.fail(unlisted(file.Where))
		}
	}
	if _, found := v.release.Find(manifests.BundleFile); !found && v.release.Manifest.Signers.Release != nil && v.Policy.Trust == nil {
		t.fail(missing(manifests.BundleFile))
	}
	detail := fmt.Sprintf("%s, %s", count(t.compared, "file"), humanize.Bytes(uint64(total)))
	if state > 0 {
		detail += "; not checked: " + count(state, "file") + " that the game wrote when it ran here"
	}
	if modesLost {
		detail += "; this copy has lost their modes"
	}
	return t.result("files", detail, skip{NotApplicable, "the release lists none"})
}

// expectsRecord also admits a bundle that was added after the build, as long as the policy will not ignore it.
func (v *verifier) expectsRecord(path string) bool {
	isBundle := path == manifests.BundleFile || path == manifests.ProvenanceFile
	return slices.Contains(v.release.Manifest.Derived(), path) || isBundle && (v.Policy.Trust != nil || !v.Policy.Unsigned)
}

func (v *verifier) checkFile(listed manifests.File) error {
	if file, read := v.scanned.tree.Find(listed.Path); read {
		return compareListed(file, listed)
	}
	switch file, found := v.release.Find(listed.Path); {
	case found && file.Special:
		return notRegular(listed.Path)
	case found:
		return v.scanned.unreadable[listed.Path]
	case !v.subset.Partial && !v.isClients(listed):
		return missing(listed.Path).Hintf("a copy that is meant to be partial needs --without-server or --package")
	}
	return missing(listed.Path)
}

func (v *verifier) isClients(listed manifests.File) bool {
	return !slices.ContainsFunc(listed.Packages, func(name string) bool {
		p, _ := v.release.Manifest.Package(name)
		return p.Target != clientTarget
	})
}

func compareListed(file content.File, listed manifests.File) error {
	switch {
	case file.Size != listed.Size:
		return fault.Inputf("%s: has %d bytes, %s lists %d", fault.Path(file.Where), file.Size, releaseFile, listed.Size)
	case file.SHA256 != listed.SHA256:
		return fault.Inputf("%s: has SHA-256 %s, %s lists %s", fault.Path(file.Where), short(file.SHA256), releaseFile, short(listed.SHA256))
	}
	return nil
}

func wrongMode(file content.File, listed manifests.File) error {
	return fault.Inputf("%s: has mode %s, %s lists %s", fault.Path(file.Where), manifests.ModeOf(file.Executable), releaseFile, listed.Mode)
}

// checkModes holds loose files to their modes, unless the copy has none. Registries and CI artifacts make every file
// plain, which draws a warning, and some file systems show every file as executable.
func (v *verifier) checkModes(t *tally) (lost bool) {
	files := v.scanned.tree.Files
	manifest, _ := v.release.Find(manifests.ReleaseFile)
	uniform := !slices.ContainsFunc(files, func(file content.File) bool { return file.Executable != manifest.Executable })
	if !manifest.HasMode || uniform && manifest.Executable {
		return false
	}
	for _, file := range files {
		switch listed, _ := v.release.Manifest.File(file.Path); {
		case manifests.ModeOf(file.Executable) == listed.Mode:
		case uniform:
			lost = true
			v.Reporter.Warnf("%v: run chmod +x on it before it is used", wrongMode(file, listed))
		default:
			t.fail(wrongMode(file, listed))
		}
	}
	return lost
}

// warnOfOpenModes is no failure, because release.json records no such thing, and some file systems show every file so.
func (v *verifier) warnOfOpenModes(trees ...release.Tree) {
	for _, tree := range trees {
		var open []string
		for _, dir := range tree.Dirs {
			if dir.WorldWritable && !content.IsLitter(dir.Path) {
				open = append(open, tree.Where(dir.Path))
			}
		}
		for _, file := range tree.Files {
			if file.WorldWritable {
				open = append(open, file.Where)
			}
		}
		if len(open) > 0 {
			v.Reporter.Warnf("%s: %s world-writable, such as %s, so any user of this machine can change what was verified: run chmod -R o-w on it",
				tree.Name, english.Plural(len(open), "file or directory is", "files and directories are"), open[len(open)-1])
		}
	}
}

// isManifestChanged reports that SHA256SUMS is for another release.json, and that no signature says otherwise.
func (v *verifier) isManifestChanged(report *Report) bool {
	file, found := v.release.Find(manifests.ChecksumsFile)
	if !found || report.Checks[0].Status == OK {
		return false
	}
	sums, _ := file.ReadAtMost(manifests.MaxSize)
	line := "  " + manifests.ReleaseFile + "\n"
	return bytes.Contains(sums, []byte(line)) && !bytes.Contains(sums, []byte(v.release.Identity.String()+line))
}

func (v *verifier) checkChecksums() error {
	file, found := v.release.Find(manifests.ChecksumsFile)
	if !found {
		return missing(manifests.ChecksumsFile)
	}
	actual, err := file.ReadAtMost(manifests.MaxSize)
	expected := v.release.Manifest.Checksums(v.release.Identity)
	if err != nil || bytes.Equal(actual, expected) {
		return err
	}
	if err := manifests.CheckUnconverted(actual); err != nil {
		return fault.In(file.Where, err)
	}
	for line := range bytes.Lines(expected) {
		var agrees bool
		if actual, agrees = bytes.CutPrefix(actual, line); !agrees {
			_, path, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), "  ")
			return fault.Inputf("%s: does not follow from %s; the first difference is in the line for %s", fault.Path(file.Where), releaseFile, path)
		}
	}
	return fault.Inputf("%s: has lines that do not follow from %s", fault.Path(file.Where), releaseFile)
}

func (v *verifier) checkSBOM() Check {
	const name = "SBOM"
	if _, listed := v.release.Manifest.File(manifests.SBOMFile); !listed {
		return skip{NotApplicable, "the release has none"}.check(name)
	}
	file, found := v.scanned.tree.Find(manifests.SBOMFile)
	if !found {
		return skip{NotChecked, "it could not be read"}.check(name)
	}
	data, err := file.ReadAtMost(manifests.MaxSize)
	if err == nil {
		err = fault.In(file.Where, fault.About(releaseFile, manifests.CheckSBOM(data, v.release.Manifest)))
	}
	return judged(name, "lists the release's components", err)
}
