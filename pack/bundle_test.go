package pack

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
)

func TestTheMacOSHookSealsTheFinishedBundle(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the hook is a shell script")
	}
	f := newFixture(t, sample.Game{Entries: []string{"Client-macOS-arm64", "Server-Linux-x64"}}, "Client macOS arm64 App", rawServer).signs()
	signer, err := os.Executable()
	require.NoError(t, err)
	t.Setenv(signerVariable, f.path("calls"))
	f.request.Profile.Sign.MacOS = &project.MacOS{Hook: f.path("hook")}
	hook := func(onBundle string) {
		f.write("hook", "#!/bin/sh -e\n[ -d \"$1\" ] || exec '"+signer+"' \"$1\"\ncd \"$1/Contents\"\ntest -x MacOS/start-game\n"+onBundle)
		require.NoError(t, os.Chmod(f.path("hook"), 0o755))
	}
	const seal = "mkdir _CodeSignature; cksum Info.plist MacOS/* >_CodeSignature/CodeResources; echo ticket >CodeResources\n"
	for script, problem := range map[string]string{
		"":                                      "left no Contents/_CodeSignature/CodeResources",
		seal + "echo >>MacOS/MyGame.dylib":      "wrote MyGame.app/Contents/MacOS/MyGame.dylib",
		seal + "echo >Resources/notary.log":     "wrote MyGame.app/Contents/Resources/notary.log",
		seal + "rm Resources/Resources/Art.fo*": "removed files",
	} {
		hook(script)
		_, err := Build(t.Context(), f.request)
		require.ErrorContains(t, err, problem)
	}
	hook(seal)
	listed, _ := f.build().Release.File("Game-Client-PublicGame-macOS.app.zip")
	for _, name := range []string{"_CodeSignature/CodeResources", "CodeResources", "MacOS/MyGame"} {
		assert.True(t, slices.ContainsFunc(listed.Members, func(m manifests.File) bool { return m.Path == "MyGame.app/Contents/"+name }), name)
	}

	// The seal is a signature, which an unsigned rebuild lacks.
	f.request.Profile.Sign.MacOS, f.request.Profile.Output = nil, f.path("rebuilt")
	rebuild := func() error {
		_, err := Build(t.Context(), f.request)
		require.NoError(t, err)
		report, err := verify.Release(t.Context(), f.finished(f.path("dist")).Release,
			verify.Options{Policy: verify.Policy{Unsigned: true}, Rebuild: f.finished(f.path("rebuilt")).Release})
		require.NoError(t, err)
		return report.Err()
	}
	require.NoError(t, rebuild())
	f.write(bake+"Embedded/embedded/about.txt", "changed")
	require.ErrorContains(t, rebuild(), "MacOS/MyGame.dylib: differs")
}

func TestAnIconThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Entries: []string{"Client-macOS-arm64"}, Settings: []string{"Packaging.AppIcon = icon.ico"}}, "Client macOS arm64 App")
	f.refuses("Packaging.AppIcon", "cannot be read")
	f.write("icon.ico", "GIF89a")
	f.build()
	f.said("is neither an ICO nor a PNG, so Linux and macOS get a generic icon")
}
