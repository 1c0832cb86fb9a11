package verify

import (
	"crypto/sha256"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/pack"
	"github.com/fopack/fopack/signing"
)

const (
	windowsClient = "Game-Client-PublicGame"
	linuxClient   = "Game-Client-PublicGame-Linux"
	linuxServer   = "Game-Server-PublicGame-Linux"
	windowsServed = linuxServer + "/PlatformBinaries/Windows-win64"
)

// built is a release that the real pipeline made from the sample game.
type built struct {
	t      *testing.T
	dir    string
	policy Policy
	// others describes the binaries of other releases, so that a forgery can list those that it takes.
	others []manifests.Binary
}

// build takes packages as "Target Platform arch tokens [postfix]", and other lines of the profile as they are.
func build(t *testing.T, game sample.Game, lines ...string) built {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, game.Write(root))
	var packages, rest string
	for _, line := range lines {
		if fields := append(strings.Fields(line), "''"); strings.Contains(line, ":") {
			rest += "    " + line + "\n"
		} else {
			packages += "      - {target: " + fields[0] + ", platform: " + fields[1] + ", arch: " + fields[2] + ", pack: " + fields[3] + ", postfix: " + fields[4] + "}\n"
		}
	}
	text := sample.ProjectHead + "engine: Engine\n" +
		"profiles:\n  release:\n    config: PublicGame\n    packages:\n" + packages + rest
	file, err := project.Parse(text, filepath.Join(root, project.FileName))
	require.NoError(t, err)
	result, err := pack.Build(t.Context(), pack.Request{Project: file, Profile: file.Profiles["release"], NoCache: true, Report: progress.Silent{}})
	require.NoError(t, err)
	return built{t: t, dir: result.Output, policy: Policy{Unsigned: true}}
}

// releaseKey returns the path of a new private key, and the trust in it.
func releaseKey(t *testing.T) (string, *signing.Trust) {
	pair, err := signing.GenerateKey(nil)
	require.NoError(t, err)
	dir := t.TempDir()
	trust, err := signing.TrustKey(testtool.WriteFile(t, dir, "release.pub", string(pair.Public)))
	require.NoError(t, err)
	return testtool.WriteFile(t, dir, "release.key", string(pair.Private)), trust
}

// copy returns a release that a test may damage.
func (b built) copy(t *testing.T) built {
	dir := filepath.Join(t.TempDir(), "release")
	require.NoError(t, os.CopyFS(dir, os.DirFS(b.dir)))
	return built{t, dir, b.policy, b.others}
}

func (b built) path(name string) string { return filepath.Join(b.dir, filepath.FromSlash(name)) }

func (b built) read(name string) []byte { return testtool.ReadFile(b.t, b.path(name)) }

func (b built) write(name string, data []byte) { testtool.WriteFile(b.t, b.dir, name, string(data)) }

func (b built) remove(names ...string) {
	for _, name := range names {
		require.NoError(b.t, os.RemoveAll(b.path(name)))
	}
}

// take replaces files with those of the same names in another release.
func (b built) take(from built, names ...string) {
	for _, name := range names {
		b.write(name, from.read(name))
	}
}

// replace changes bytes of a file in place.
func (b built) replace(name, old, replacement string) {
	text := string(b.read(name))
	require.Contains(b.t, text, old)
	b.write(name, []byte(strings.ReplaceAll(text, old, replacement)))
}

func (b built) open() *release.Release {
	r, err := release.Open(b.t.Context(), b.dir)
	require.NoError(b.t, err)
	b.t.Cleanup(func() { assert.NoError(b.t, r.Close()) })
	return r
}

func (b built) verifyWith(options Options) *Report {
	b.t.Helper()
	options.Policy = b.policy
	r := b.open()
	report, err := Release(b.t.Context(), r, options)
	require.NoError(b.t, err)
	require.NoError(b.t, r.Close())
	return report
}

func (b built) verify() *Report {
	b.t.Helper()
	return b.verifyWith(Options{})
}

// rezip writes a ZIP anew from the directory of the same name.
func (b built) rezip(dir string) {
	files, err := content.List(b.path(dir))
	require.NoError(b.t, err)
	var out strings.Builder
	require.NoError(b.t, archive.WriteZip(b.t.Context(), &out, files, archive.Options{Level: 1}))
	b.write(dir+".zip", []byte(out.String()))
}

// forge rewrites every record to match what is on disk now, as someone who holds no key would.
func (b built) forge(edits ...func(*manifests.Release)) {
	r := b.open()
	manifest := *r.Manifest
	manifest.Files = nil
	for _, file := range r.Files {
		if !slices.Contains(manifest.Derived(), file.Path) && file.Path != manifests.SBOMFile {
			listed, _ := r.Manifest.File(file.Path)
			manifest.Files = append(manifest.Files, b.relist(file, listed))
		}
	}
	require.NoError(b.t, r.Close())
	manifest.Binaries = slices.Concat(manifest.Binaries, b.others)
	for _, edit := range edits {
		edit(&manifest)
	}
	manifest.Signers.Release, manifest.Provenance = nil, false
	b.remove(manifests.SBOMFile, manifests.BundleFile, manifests.ProvenanceFile)
	data, err := manifest.Encode()
	require.NoError(b.t, err)
	b.write(manifests.ReleaseFile, data)
	b.write(manifests.ChecksumsFile, manifest.Checksums(manifests.Identity(data)))
}

func (b built) relist(file content.File, old manifests.File) manifests.File {
	data, err := file.ReadAtMost(1 << 30)
	require.NoError(b.t, err)
	listed := manifests.File{Path: file.Path, Mode: manifests.ModeOf(file.Executable), Size: file.Size, SHA256: sha256.Sum256(data), Packages: old.Packages}
	if len(old.Members) > 0 {
		members, err := release.Members(b.t.Context(), path.Base(file.Path), io.NewSectionReader(strings.NewReader(string(data)), 0, file.Size), nil)
		require.NoError(b.t, err)
		for _, member := range members.Files {
			oldMember, _ := old.Member(member.Path)
			listed.Members = append(listed.Members, b.relist(member, oldMember))
		}
	}
	return listed
}

func row(t *testing.T, report *Report, name string) Check {
	t.Helper()
	i := slices.IndexFunc(report.Checks, func(check Check) bool { return check.Name == name })
	require.GreaterOrEqual(t, i, 0, "no check is named %q", name)
	return report.Checks[i]
}

// requirePassed also wants some checks to have a status.
func requirePassed(t *testing.T, report *Report, status Status, names ...string) {
	t.Helper()
	require.NoError(t, report.Err())
	require.Equal(t, Passed, report.Verdict)
	for _, name := range names {
		assert.Equal(t, status, row(t, report, name).Status, name)
	}
}

func requireFailed(t *testing.T, report *Report, name, message string) {
	t.Helper()
	said := row(t, report, name).Problems
	for _, consequence := range row(t, report, name).Consequences {
		said = append(said, consequence.Text)
	}
	require.Contains(t, strings.Join(said, "\n"), message, "all problems:\n%v", report.Err())
	assert.Equal(t, Failed, row(t, report, name).Status)
	assert.Equal(t, Rejected, report.Verdict)
	assert.Equal(t, fault.Input, fault.KindOf(report.Err()))
}
