package sysroot

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/dev/testtool/native"
)

const loader = "lib64/ld-linux-x86-64.so.2"

// system is a made-up one, whose links would lead to this machine's files if they were followed as they stand.
type system struct {
	*testing.T
	dir string
}

func newSystem(t *testing.T) system {
	t.Parallel()
	s := system{t, t.TempDir()}
	s.library("usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "")
	s.link("lib", "usr/lib")
	s.link(loader, "/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2")
	return s
}

func (s system) library(name, source string, link ...string) string {
	return native.Library(s, filepath.Join(s.dir, name), source, link...)
}

func (s system) link(name, target string) {
	require.NoError(s, os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o755))
	require.NoError(s, os.Symlink(target, filepath.Join(s.dir, name)))
}

func (s system) program(source string, link ...string) content.File {
	interpreter := `__attribute__((section(".interp"), used)) const char interpreter[] = "/` + loader + `";`
	file, err := content.Stat("Game", native.Library(s, filepath.Join(s.TempDir(), "Game"), interpreter+source, link...))
	require.NoError(s, err)
	return file
}

func (s system) open() *Root {
	root, err := Open(s.dir, "x64")
	require.NoError(s, err)
	return root
}

func paths(files []content.File) (names []string) {
	for _, file := range files {
		names = append(names, file.Path)
	}
	return names
}

func TestTheClosureIsFoundAsTheLoaderWould(t *testing.T) {
	s := newSystem(t)
	private := s.library("usr/lib/private/libprivate.so", "")
	sound := s.library("usr/lib/x86_64-linux-gnu/libsound.so.1.9", "", "-soname", "libsound.so.1", "-rpath", "$ORIGIN/../private", private)
	s.link("usr/lib/x86_64-linux-gnu/libsound.so.1", "../../../../../../usr/lib/x86_64-linux-gnu/libsound.so.1.9")
	local := s.library("opt/lib/liblocal.so", "", sound)
	s.library("usr/lib/libX11.so.6", "", local)
	s.library("usr/lib/libunused.so", "")
	foreign, err := sample.StandIn("Linux-arm64", sample.Companion, "")
	require.NoError(t, err)
	testtool.WriteTree(t, s.dir, map[string]string{
		"etc/ld.so.conf": "include ld.so.conf.d/*.conf\r\ninclude /etc/ld.so.conf\r\n", "etc/ld.so.conf.d/a.conf": "/opt/arm\n/opt/lib # ours\n",
		"opt/arm/liblocal.so":                string(foreign.Data),
		"var/lib/dpkg/info/sound:amd64.list": "/lib/x86_64-linux-gnu/libsound.so.1.9\n", "usr/share/doc/sound/copyright": "text",
	})
	own := []content.File{s.program(`EXPORT const char names[] = "\0libX11.so.6\0not libXi.so.6";`, local)}
	opened, err := OpenedAtRunTime(own)
	require.NoError(t, err)
	closure, err := s.open().Closure(own, opened)
	require.NoError(t, err)
	assert.Equal(t, []string{"lib/private/libprivate.so", "lib/x86_64-linux-gnu/libsound.so.1", "opt/lib/liblocal.so"}, paths(closure.Libraries))
	assert.Equal(t, []string{"libX11.so.6"}, paths(closure.Beside))
	assert.Equal(t, loader, closure.Loader.Path)
	assert.True(t, strings.HasPrefix(closure.Loader.Disk(), s.dir))
	assert.NoError(t, closure.Fixed)
	assert.Equal(t, []string{"sound.copyright"}, paths(s.open().Copyrights(closure.Libraries)))
}

func TestEveryUnmetNeedIsNamed(t *testing.T) {
	s, builder := newSystem(t), system{t, t.TempDir()}
	const source = "EXPORT int f(void) { return 1; }"
	s.library("usr/lib/libold.so", source)
	newer := builder.library("libold.so", source, "--version-script", testtool.WriteFile(t, builder.dir, "versions", "OLD_2 { f; };"))
	program := s.program("int f(void); EXPORT int g(void) { return f(); }", newer, builder.library("libgone.so", ""), "--disable-new-dtags", "-rpath", "/usr/lib")
	closure, err := s.open().Closure([]content.File{program}, []string{"libX11.so.6"})
	for _, problem := range []string{"needs OLD_2 of libold.so", "needs libgone.so", "libX11.so.6: is opened while the program runs"} {
		require.ErrorContains(t, err, problem)
	}
	require.ErrorContains(t, closure.Fixed, `DT_RPATH "/usr/lib"`)
	_, err = builder.open().Closure([]content.File{program}, nil)
	require.ErrorContains(t, err, "needs the loader /"+loader)
}

func TestACABundleIsCertificatesOnly(t *testing.T) {
	t.Parallel()
	s := system{t, t.TempDir()}
	clean := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte{0x30, 0}}))
	for text, problem := range map[string]string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"):              "",
		clean + strings.ReplaceAll(clean, "CERTIFICATE", "PRIVATE KEY"): "holds a private key",
		clean + clean[:40]: "is not a list of PEM certificates",
		"<html>":           "is not a list of PEM certificates",
	} {
		testtool.WriteFile(t, s.dir, "etc/ssl/cert.pem", text)
		bundle, err := s.open().CABundle("")
		if problem != "" {
			require.ErrorContains(t, err, problem)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, content.Bytes("", []byte(clean)).SHA256, bundle.SHA256)
	}
}
