package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/buildinfo"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing/signingtest"
)

// TestStoreThisVersion writes the archive that TestStoredFilesStillOpen reads. It never replaces one.
func TestStoreThisVersion(t *testing.T) {
	if os.Getenv("FOPACK_STORE") == "" {
		t.Skip("set FOPACK_STORE=1 when releasing a version of fopack that has a new format")
	}
	archive := filepath.Join(storedDir, buildinfo.Version+storedExtension)
	require.NoFileExists(t, archive, "what a released version stored is never made again")

	g := storedGame{t, t.TempDir()}
	authority := signingtest.NewAuthority(t)
	publisher := signingtest.NewPublisher(t, authority, nil)
	g.write("stored/root.pem", string(testtool.ReadFile(t, publisher.RootFile)))
	g.fopack(0, "keygen release")
	g.write("stored/release.pub", g.read("release.pub"))
	g.write("manual.txt", "Press any key.\n")
	g.write("fopack.yaml", fmt.Sprintf(storedProject+`
      - {target: Client, platform: Windows, arch: win64, pack: Zip+Wix}
      - {target: Client, platform: macOS, arch: arm64, pack: App}
    include:
      - {source: manual.txt, target: Docs}
    sign:
      key: release.key
      authenticode: {key: %q, certificate: %q, timestamp: [%q], third_parties: leave}
    trust: {key: release.pub, authenticode_roots: stored/root.pem}
  staging:
    config: LocalTest
    flavor: Staging
    linux: {appimage_runtime: runtime, sysroot: sysroot}
    packages:
      - {target: Client, platform: Windows, arch: win64, pack: Wix}
      - {target: Client, platform: Linux, arch: x64, pack: AppImage}
      - {target: Server, platform: Linux, arch: x64, pack: Headless+Image}
      - {target: Client, platform: macOS, arch: arm64, pack: Zip}
`, publisher.KeyFile, publisher.ChainFile, signingtest.NewTimestampServer(t, authority).URL))

	g.bake("1.4.0")
	g.fopack(0, "build --profile public --output first")
	g.fopack(0, "package "+storedPart("1.4.0"))
	g.fopack(0, "export site first stored/site --profile public --channel old")
	g.fopack(0, "deploy first stored/server --profile public")
	g.linkForAppImage()
	g.fopack(0, "build --profile staging --output stored/staging --package Game-Client-LocalTest"+
		" --package Game-Client-LocalTest-Linux --package Game-Server-LocalTest-Linux")

	g.bake("1.5.0")
	g.fopack(0, "build --profile public --binaries-from first --unsigned --output approved")
	g.write("stored/approved.txt", g.identity("approved"))
	g.fopack(0, "sign approved --profile public --output stored/release --expect "+g.identity("approved"))
	g.fopack(0, "export site stored/release stored/site --profile public --deltas-from first --split 16kB")
	g.fopack(0, "deploy stored/release stored/server --profile public")
	for _, name := range []string{"old-client", "launched-client"} {
		require.NoError(t, os.CopyFS(g.path("stored/"+name), os.DirFS(g.path("first/"+storedClient))))
	}
	g.fopack(0, "apply stored/site stored/launched-client/MyGame --key release.pub")

	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(32<<20))
	require.NoError(t, err)
	writer := tar.NewWriter(compressor)
	require.NoError(t, writer.AddFS(os.DirFS(g.path("stored"))))
	require.NoError(t, writer.Close())
	require.NoError(t, compressor.Close())
	testtool.WriteFile(t, storedDir, filepath.Base(archive), packed.String())
}

// linkForAppImage makes the Linux client a dynamic program. Its sysroot has only stand-ins, so that no real C library is stored.
func (g storedGame) linkForAppImage() {
	const loader = "/lib64/ld-linux-x86-64.so.2"
	compile := func(output, source string, args ...string) {
		require.NoError(g, os.MkdirAll(filepath.Dir(g.path(output)), 0o755))
		testtool.Run(g, "cc", append([]string{"-w", "-s", "-o", g.path(output), filepath.Join("..", "..", "testdata", "standin", source)}, args...)...)
	}
	compile("sysroot"+loader, "standin.c", "-DCOMPANION", "-shared", "-nostdlib", "-Wl,-soname,"+filepath.Base(loader))
	compile(sample.BinariesDir+"/Client-Linux-x64/Game_Client", "standin.c", "-DPROGRAM", "-pie", "-nostdlib", "-Wl,-e,start,--dynamic-linker,"+loader)
	g.write("sysroot/etc/ssl/certs/ca-certificates.crt", g.read("stored/root.pem"))
	compile("runtime", "appimage.c")
	runtime := g.read("runtime")
	g.write("runtime", runtime[:8]+"AI\x02"+runtime[11:])
}
