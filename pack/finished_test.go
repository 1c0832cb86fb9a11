package pack

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/signingtest"
)

func (f *fixture) finished(path string) *Finished {
	opened, err := release.Open(f.t.Context(), path)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = opened.Close() })
	return &Finished{Release: opened}
}

// signLater signs a release into the output, and has verify judge it.
func (f *fixture) signLater(path string) *manifests.Release {
	f.t.Helper()
	result, err := Sign(f.t.Context(), f.request, f.finished(path))
	require.NoError(f.t, err)
	report, err := verify.Release(f.t.Context(), f.finished(f.path("dist")).Release, verify.Options{Policy: verify.Policy{Unsigned: true}})
	require.NoError(f.t, err)
	require.NoError(f.t, report.Err())
	return result.Release
}

func (f *fixture) signsCode() signingtest.Publisher {
	publisher := signingtest.NewPublisher(f.t, signingtest.NewAuthority(f.t), nil)
	f.request.Profile.Sign.Authenticode = &project.Authenticode{Key: publisher.KeyFile, Certificate: publisher.ChainFile, Timestamp: project.List{project.NoTimestamp}}
	return publisher
}

func TestAFileThatChangedSinceItWasVerifiedIsNotSigned(t *testing.T) {
	for _, name := range []string{"MyGame.dll", "Resources/Art.fores"} {
		f := newFixture(t, sample.Game{Layout: sample.Current}, "Client Windows win64 Raw+Wix").signs()
		f.signsCode()
		f.request.Unsigned = true
		f.build()
		approved, path := f.finished(f.path("dist")), "dist/Game-Client-PublicGame/"+name
		data := f.read(path)
		data[len(data)-1] ^= 1
		f.write(path, string(data))

		f.request.Profile.Output = f.path("signed")
		_, err := Sign(t.Context(), f.request, approved)
		assert.ErrorContains(t, err, name+": has SHA-256")
		assert.NoDirExists(t, f.path("signed"))
		if f.request.BinariesFrom = approved; name == "MyGame.dll" {
			f.refuses(name + ": has SHA-256")
		}
	}
}

func TestAnUnsignedReleaseCannotClaimAPast(t *testing.T) {
	f := newFixture(t, sample.Game{}, rawLinuxClient).signs()
	f.build()
	approved := f.finished(f.path("dist"))
	approved.Manifest.Approved = []manifests.Digest{{1}}
	result, err := Sign(t.Context(), f.request, approved)
	require.NoError(t, err)
	assert.Equal(t, []manifests.Digest{approved.Identity}, result.Release.Approved)
}

func TestAReleaseOfSchema1IsSignedAgain(t *testing.T) {
	f := newFixture(t, sample.Game{}).signs()
	f.signsCode()
	path := filepath.Join("..", "testdata", "schema1", "release.tar.gz")
	old := f.finished(path).Manifest
	f.request.Profile.Name, f.request.Profile.Config = old.Profile, old.Config
	signed := f.signLater(path)
	assert.Equal(t, "Test Publisher", signed.Signers.Authenticode.Subject)
	assert.Equal(t, old.Packages, signed.Packages)
}

func TestMacOSCodeIsSignedLaterAndKeptInAHotfix(t *testing.T) {
	game := sample.Game{Layout: sample.Current, Entries: []string{"Client-macOS-arm64", "Server-Linux-x64"}}
	f := newFixture(t, game, "Client macOS arm64 Raw+TarGz", rawServer).signs()
	hook, err := os.Executable()
	require.NoError(t, err)
	t.Setenv(signerVariable, f.path("calls"))
	f.request.Profile.Sign.MacOS, f.request.Unsigned = &project.MacOS{Hook: hook}, true
	f.build()
	f.signLater(f.path("dist"))
	const library = "Game-Client-PublicGame-macOS/MyGame.dylib"
	assert.Equal(t, binpatch.Certificate, f.program(library).Image.Signature)
	signed := f.read("dist/" + library)

	f.remove(sample.BinariesDir)
	f.request.Unsigned, f.request.BinariesFrom = false, f.finished(f.path("dist"))
	f.build()
	assert.Equal(t, signed, f.read("dist/"+library))
	assert.ElementsMatch(t, []string{"MyGame", "MyGame.dylib", "MyGame_Headless.dylib"}, strings.Fields(string(f.read("calls"))))

	f.write(sample.BakeDir+"/Embedded/embedded/about.txt", "fixed")
	f.request.BinariesFrom = f.finished(f.path("dist"))
	f.build()
	assert.NotEqual(t, signed, f.read("dist/"+library))
	assert.Equal(t, binpatch.Certificate, f.program(library).Image.Signature)
}

func TestAHookGetsUnsignedFilesAndAHotfixSparesIt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the hook is a shell script")
	}
	f := newFixture(t, sample.Game{Layout: sample.Current, Companions: []string{"extra"}}, "Client Windows win64 Zip").signs()
	f.signsCode()
	f.build()

	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	tool := testtool.Need(t, "osslsigncode")
	f.write("hook.sh", "#!/bin/sh\n'"+tool+"' extract-signature -in \"$1\" -out \"$1.old\" && exit 1\necho \"${1##*/}\" >>'"+f.path("calls")+"'\n'"+
		tool+"' sign -certs '"+publisher.ChainFile+"' -key '"+publisher.KeyFile+"' -in \"$1\" -out \"$1.new\" && mv \"$1.new\" \"$1\"\n")
	require.NoError(t, os.Chmod(f.path("hook.sh"), 0o755))
	f.request.Profile.Sign.Authenticode = &project.Authenticode{Hook: f.path("hook.sh")}
	_, err := Build(t.Context(), f.request)
	require.ErrorContains(t, err, "the signing hook adds no timestamp")
	f.remove("calls")
	f.request.Profile.Sign.Authenticode.Timestamp = project.List{project.NoTimestamp}
	signed := f.signLater(f.path("dist"))

	f.remove(sample.BinariesDir)
	f.request.BinariesFrom = f.finished(f.path("dist"))
	assert.Equal(t, signed.Signers.Authenticode, f.build().Release.Signers.Authenticode)
	assert.ElementsMatch(t, []string{"MyGame.exe", "MyGame.dll", "extra.dll"}, strings.Fields(string(f.read("calls"))))

	// Nor does a hotfix keep such signatures unasked.
	f.request.Profile.Sign.Authenticode.Timestamp, f.request.BinariesFrom = nil, f.finished(f.path("dist"))
	_, err = Build(t.Context(), f.request)
	require.ErrorContains(t, err, "the signing hook adds no timestamp")
}

func TestSigningAgainLeavesThirdPartiesWhenAsked(t *testing.T) {
	f := newFixture(t, sample.Game{Companions: []string{"extra"}}, "Client Windows win64 Raw+Zip").signs()
	f.signsCode()
	f.build()
	const library = "Game-Client-PublicGame/extra.dll"
	require.NotEqual(t, f.read(sample.BinariesDir+"/Client-Windows-win64/extra.dll"), f.read("dist/"+library))

	f.signsCode()
	f.request.Profile.Sign.Authenticode.ThirdParties = project.LeaveThirdParties
	assert.True(t, f.signLater(f.path("dist")).Signers.Authenticode.OwnFilesOnly)
	left := f.read("dist/" + library)
	_, err := signing.ReadCodeSignature(bytes.NewReader(left), int64(len(left)))
	assert.ErrorIs(t, err, signing.ErrNotSigned)
}

func TestAnIncludedLibraryIsNotTakenForACompanion(t *testing.T) {
	f := newFixture(t, sample.Game{Layout: sample.Current}, "Client Windows win64 Raw")
	library := string(standIn(t, "Windows-win64", sample.Companion))
	f.write("plugin.dll", library)
	f.request.Profile.Include = []project.Include{{Source: "plugin.dll", Target: "Game-Client-PublicGame"}}
	f.build()
	f.write("plugin.dll", library+"newer")
	f.request.BinariesFrom = f.finished(f.path("dist"))
	f.build()
	assert.Equal(t, library+"newer", string(f.read("dist/Game-Client-PublicGame/plugin.dll")))
}

func TestAHotfixDropsALibraryThatIsNoLongerIncluded(t *testing.T) {
	f := newFixture(t, sample.Game{Layout: sample.Current, Companions: []string{"SDL3"}}, "Client Windows win64 Raw").signs()
	f.write("cheats.dll", string(standIn(t, "Windows-win64", sample.Companion)))
	f.write("SDL3.dll", string(f.read(windowsEntry+"SDL3.dll")))
	f.request.Profile.Include = []project.Include{{Source: "*.dll", Target: "Game-Client-PublicGame"}}
	f.build()
	assert.Equal(t, []string{"cheats.dll"}, f.signLater(f.path("dist")).Packages[0].Included)
	old := *f.request.Profile
	f.request.Profile.Include, f.request.BinariesFrom = nil, f.finished(f.path("dist"))

	// A release of schema 1 has only its profile to tell.
	p, listed := &unpacking{planner: &planner{}}, f.request.BinariesFrom.Manifest.Packages[0]
	old.Include[0].Source, listed.Included = "cheats.dll", nil
	p.Project = &project.File{Path: f.request.Project.Path, Profiles: map[string]*project.Profile{"staging": &old}}
	p.BinariesFrom = &Finished{Release: &release.Release{}}
	p.BinariesFrom.Manifest = &manifests.Release{Schema: 1, Profile: "staging"}
	kept := p.withoutIncluded(listed, release.NewTree("", "", []content.File{{Path: "SDL3.dll"}, {Path: "cheats.dll"}}, nil))
	require.Len(t, kept.Files, 1)
	assert.Equal(t, "SDL3.dll", kept.Files[0].Path)

	f.build()
	assert.Contains(t, f.files(windowsClient), "SDL3.dll")
	assert.NotContains(t, f.files(windowsClient), "cheats.dll")
}
