package pack

import (
	"bytes"
	"context"
	"crypto"
	"debug/macho"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sassoftware/relic/v8/lib/certloader"
	"github.com/sassoftware/relic/v8/lib/fruit/csblob"
	"github.com/sassoftware/relic/v8/lib/fruit/machos"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing/throwaway"
)

// signerVariable, when set, makes the test binary a macOS signing hook. It names a file to log the calls in.
const signerVariable = "FOPACK_TEST_MACOS_SIGNER"

func signMachO(path, log string) error {
	credential, err := new(throwaway.Credential).Issue(throwaway.CodeSigning("Developer ID"), nil)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	const noRequirements = "\xfa\xde\x0c\x01\x00\x00\x00\x0c\x00\x00\x00\x00"
	changes, _, err := machos.Sign(context.Background(), file,
		&certloader.Certificate{Leaf: credential.Chain[0], Certificates: credential.Chain, PrivateKey: credential.Key},
		&csblob.SignatureParams{HashFunc: crypto.SHA256, SigningIdentity: "game", Requirements: []byte(noRequirements)})
	if err != nil {
		return err
	}
	calls, _ := os.ReadFile(log)
	return errors.Join(changes.Apply(file, path), os.WriteFile(log, append(calls, filepath.Base(path)+"\n"...), 0o644))
}

func TestAMacOSHookSignsEachFileOnceAfterPatching(t *testing.T) {
	f := newFixture(t, sample.Game{Entries: []string{"Client-macOS-arm64", "Server-Linux-x64"}}, "Client macOS arm64 Raw+TarGz", rawServer).signs()
	require.NoError(t, signMachO(f.path(sample.BinariesDir+"/Client-macOS-arm64/Game_ClientLib.dylib"), f.path("before")))
	f.refuses("would break its Apple code signature", "sign.macos.hook")

	hook, err := os.Executable()
	require.NoError(t, err)
	t.Setenv(signerVariable, f.path("calls"))
	f.request.Profile.Sign.MacOS = &project.MacOS{Hook: hook}
	f.build()
	assert.ElementsMatch(t, []string{"MyGame", "MyGame.dylib", "MyGame_Headless.dylib"}, strings.Fields(string(f.read("calls"))))
	const library = "Game-Client-PublicGame-macOS/MyGame.dylib"
	f.same(library, payloads+"macOS-arm64/MyGame.dylib")
	signed := f.program(library)
	assert.Equal(t, "MyGame", signed.BuildName)
	assert.Equal(t, binpatch.Certificate, signed.Image.Signature)
	assert.NoError(t, signed.Image.CheckPageHashes(bytes.NewReader(f.read("dist/"+library))))
}

func TestAHookMayLeaveALinkToTheSignedFile(t *testing.T) {
	testtool.Need(t, "sh")
	f := newFixture(t, sample.Game{Entries: []string{"Client-macOS-arm64"}}, "Client macOS arm64 Raw").signs()
	signer, err := os.Executable()
	require.NoError(t, err)
	t.Setenv(signerVariable, f.path("calls"))
	t.Setenv("SIGNER", signer)
	t.Setenv("STORE", t.TempDir())
	f.write("hook", `#!/bin/sh
"$SIGNER" "$1" && mv "$1" "$STORE" && ln -s "$STORE/${1##*/}" "$1"`)
	require.NoError(t, os.Chmod(f.path("hook"), 0o755))
	f.request.Profile.Sign.MacOS = &project.MacOS{Hook: f.path("hook")}
	f.build()
	info, err := os.Lstat(f.path("dist/Game-Client-PublicGame-macOS/MyGame"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o755), info.Mode())
}

// Apple notarises no bundle that holds an unsigned program.
func TestAnIncludedMacProgramRunsAndIsSigned(t *testing.T) {
	f := newFixture(t, sample.Game{Entries: []string{"Client-macOS-arm64"}}, "Client macOS arm64 Raw").signs()
	helper, err := sample.StandIn("macOS-arm64", sample.Companion, "")
	require.NoError(t, err)
	const typeAt = 12
	helper.Data[typeAt] = byte(macho.TypeExec)
	f.write("reporter", string(helper.Data))
	f.request.Profile.Include = []project.Include{{Source: "reporter", Target: "Game-Client-PublicGame-macOS"}}
	files := f.build().Release.Files
	at := slices.IndexFunc(files, func(file manifests.File) bool { return path.Base(file.Path) == "reporter" })
	assert.Equal(t, manifests.ModeExecutable, files[at].Mode)
	require.NoError(t, os.Rename(f.path("dist"), f.path("unsigned")))

	hook, err := os.Executable()
	require.NoError(t, err)
	t.Setenv(signerVariable, f.path("calls"))
	f.request.Profile.Sign.MacOS, f.request.NoCache = &project.MacOS{Hook: hook}, true
	f.signLater(f.path("unsigned"))
	f.build()
	assert.Equal(t, 2, strings.Count(string(f.read("calls")), "reporter"))
}

// cacheHelper keeps packs in the directory that it lies in, and leaves a lock file beside each one that it is asked for.
const cacheHelper = `
import pathlib, shutil, sys
verb, key, archive = sys.argv[1], sys.argv[3], pathlib.Path(sys.argv[5])
store = pathlib.Path(__file__).parent
kept = store / (key + "-" + archive.name)
archive.with_suffix(".lock").touch()
if (store / ("down-" + verb)).exists():
    sys.exit(3)
if verb == "store":
    shutil.copyfile(archive, kept)
elif not kept.exists():
    sys.exit(2)
else:
    shutil.copyfile(kept, archive)
`

func TestTheCacheHelperNeverChangesARelease(t *testing.T) {
	testtool.Need(t, "python3")
	f := newFixture(t, sample.Game{}, rawLinuxClient)
	want := f.build().Identity
	original := string(f.read(bake + "Art/art/about.txt"))
	f.write(bake+"Art/art/about.txt", strings.ToUpper(original))
	f.build()
	impostor := f.read("dist/" + linuxClient + "Resources/Art.fores") // sound, with the same names and sizes
	f.write(bake+"Art/art/about.txt", original)

	f.write("store/helper.py", cacheHelper)
	t.Setenv("FO_RESOURCE_ARCHIVE_CACHE_HELPER", f.path("store/helper.py"))
	t.Setenv("FOPACK_CACHE_SIZE", "0")
	f.request.NoCache = false
	assert.Equal(t, want, f.build().Identity)
	kept, _ := filepath.Glob(f.path("store/*-Art.fores"))
	require.Len(t, kept, 1)

	require.NoError(t, os.WriteFile(kept[0], impostor, 0o644))
	f.write("store/down-store", "")
	assert.Equal(t, want, f.build().Identity)
	f.said("Art.fores: making it again", "is unavailable")
}
