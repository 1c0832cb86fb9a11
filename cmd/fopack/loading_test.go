package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/dev/testtool/native"
	"github.com/fopack/fopack/internal/dev/testtool/wine"
)

// runtimeSource makes a library a client's runtime, with the areas that a packager fills in.
func runtimeSource(t testing.TB, more string) string {
	return "#define RUNTIME\n" + string(testtool.ReadFile(t, "..", "..", "testdata", "standin", "standin.c")) + more
}

// scriptLink is "link LIBRARY [runtime:]SOURCE LINKER-ARG...".
func scriptLink(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value(scriptT{}).(testing.TB)
	name, isRuntime := strings.CutPrefix(args[1], "runtime:")
	source := ts.ReadFile(name)
	if isRuntime {
		source = runtimeSource(t, source)
	}
	for i, arg := range args {
		if _, err := os.Stat(ts.MkAbs(arg)); err == nil && !filepath.IsAbs(arg) {
			args[i] = ts.MkAbs(arg)
		}
	}
	native.Library(t, ts.MkAbs(args[0]), source, args[2:]...)
}

// scriptJoin is "join FILE PART...".
func scriptJoin(ts *testscript.TestScript, _ bool, args []string) {
	var text string
	for _, part := range args[1:] {
		text += ts.ReadFile(part)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o644))
}

// A loadCase is a new runtime for players who have a library "chat" with one function.
type loadCase struct {
	name      string
	calls     string            // the body of the runtime's function
	libraries map[string]string // beside the new runtime, which is linked with each
	link      []string
	installed bool
	finding   string // "" if it loads
}

const (
	oldChat = "EXPORT int chat(void) { return 1; }"
	newChat = oldChat + "EXPORT int wave(void) { return 1; }"
	discord = "EXPORT int status(void) { return 1; }"
)

func commonLoadCases(ext string) []loadCase {
	return []loadCase{
		{name: "the same library", calls: "chat()", libraries: map[string]string{"chat": oldChat}},
		{name: "a newer library, used as before", calls: "chat()", libraries: map[string]string{"chat": newChat}},
		{name: "a new symbol", calls: "chat() + wave()", libraries: map[string]string{"chat": newChat}, finding: "missing-symbol:chat" + ext},
		{name: "a new library", calls: "status()", libraries: map[string]string{"discord": discord}, finding: "missing-library:discord" + ext},
		{name: "no library any more", calls: "1"},
	}
}

// A loadBench builds releases for one system, and asks its real loader.
type loadBench struct {
	platform, arch, ext string
	link                func(dir, source string, c loadCase, libraries []string)
	loads               func(install, runtimePath string) bool
}

func (b loadBench) release(t *testing.T, compatibility string, c loadCase) (dir string) {
	dir, entry := t.TempDir(), "Client-"+b.platform+"-"+b.arch
	require.NoError(t, sample.Game{Layout: sample.Current, Compatibility: compatibility, Entries: []string{entry, "Server-Linux-x64"}}.Write(dir))
	binaries := filepath.Join(dir, sample.BinariesDir, entry)
	var libraries []string
	for name, source := range c.libraries {
		libraries = append(libraries, native.Library(t, filepath.Join(binaries, name+b.ext), source))
	}
	b.link(binaries, runtimeSource(t, "EXPORT int play(void) { return "+c.calls+"; }"), c, libraries)
	testtool.WriteFile(t, dir, "fopack.yaml", sample.ProjectHead+fmt.Sprintf(`profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: %s, arch: %s, pack: Raw, name: client}
      - {target: Server, platform: Linux, arch: x64, pack: Raw, name: server}
`, b.platform, b.arch))
	runFopack(t, dir, "build", "--output", "out").exits(t, 0)
	return filepath.Join(dir, "out")
}

func (b loadBench) run(t *testing.T, old loadCase, cases []loadCase) {
	shipped, runtimeName := filepath.Join(b.release(t, "1111111111111111", old), "client"), "MyGame"+b.ext
	require.True(t, b.loads(shipped, filepath.Join(shipped, runtimeName)), "the old runtime")
	for _, c := range cases {
		next, install := b.release(t, "2222222222222222", c), t.TempDir()
		require.NoError(t, os.CopyFS(install, os.DirFS(shipped)))
		root := install
		if c.installed {
			root = t.TempDir()
			testtool.WriteFile(t, install, "INSTALLED", "")
		}
		verdict := runFopack(t, t.TempDir(), "rehearse", install, next, "--unsigned")
		sent := testtool.ReadFile(t, next, "server", "PlatformBinaries", b.platform+"-"+b.arch, runtimeName)
		loads := b.loads(install, testtool.WriteFile(t, root, runtimeName, string(sent)))
		require.Equal(t, c.finding == "", loads, "%s: the loader", c.name)
		require.Equal(t, loads, verdict.exit == 0, "%s:\n%s%s", c.name, verdict.stdout, verdict.stderr)
		if !loads {
			require.Contains(t, verdict.stdout, "findings: "+c.finding+"\n", c.name)
		}
	}
}

func TestRehearseAgreesWithTheLinuxLoader(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the libraries are for Linux on x64")
	}
	probe := filepath.Join(t.TempDir(), "probe")
	testtool.Run(t, "gcc", "-o", probe, testtool.WriteFile(t, t.TempDir(), "probe.c", `#include <dlfcn.h>
int main(int count, char **args) {
	void *library = dlopen(args[1], RTLD_NOW);
	return library && ((int (*)(void))dlsym(library, "play"))() ? 42 : 9;
}`), "-ldl")
	chat := map[string]string{"chat": oldChat}
	future := native.Library(t, filepath.Join(t.TempDir(), "libc.so.6"), discord,
		"--version-script", testtool.WriteFile(t, t.TempDir(), "map", "GLIBC_9.0 { global: status; };"))
	libc := native.Library(t, filepath.Join(t.TempDir(), "libc.so.6"), "EXPORT int getpid(void) { return 1; }",
		"--version-script", testtool.WriteFile(t, t.TempDir(), "map", "GLIBC_2.2.5 { global: getpid; };"))
	loadBench{
		platform: "Linux", arch: "x64", ext: ".so",
		link: func(dir, source string, c loadCase, libraries []string) {
			if c.link == nil {
				c.link = []string{"-rpath", "$ORIGIN"}
			}
			native.Library(t, filepath.Join(dir, "Game_ClientLib.so"), source, append(libraries, c.link...)...)
		},
		loads: func(_, runtimePath string) bool { return exitCode(exec.Command(probe, runtimePath).Run()) == 42 },
	}.run(t, loadCase{calls: "chat() + getpid()", libraries: chat, link: []string{"-rpath", "$ORIGIN", libc}}, append(commonLoadCases(".so"),
		loadCase{name: "a weak symbol", calls: "({ __attribute__((weak)) int wave(void); wave ? wave() : chat(); })", libraries: map[string]string{"chat": newChat}},
		loadCase{name: "no run path", calls: "chat()", libraries: chat, link: []string{}, finding: "library-path:chat.so"},
		loadCase{name: "below the user's root", calls: "chat()", libraries: chat, installed: true, finding: "library-path:chat.so"},
		loadCase{name: "a newer glibc", calls: "status()", link: []string{future}, finding: "newer-system:GLIBC"},
		loadCase{
			name: "a library of the system", calls: "status()", finding: "system-library:libabsent.so.1",
			link: []string{native.Library(t, filepath.Join(t.TempDir(), "libabsent.so.1"), discord)},
		},
	))
}

// delayHelper is what a delayed import calls first. It ends the program if it cannot find the function.
const delayHelper = `
extern char __ImageBase;
void *LoadLibraryA(const char *), *GetProcAddress(void *, const char *);
void *__delayLoadHelper2(const unsigned *entry, void **slot) {
	char *base = &__ImageBase;
	long long *names = (long long *)(base + entry[4]);
	void *library = LoadLibraryA(base + entry[1]);
	if (!library || !(*slot = GetProcAddress(library, base + names[slot - (void **)(base + entry[3])] + 2))) ExitProcess(9);
	return *slot;
}`

func TestRehearseAgreesWithTheWindowsLoader(t *testing.T) {
	t.Parallel()
	windows, tools := wine.NewPrefix(t), t.TempDir()
	kernel := native.Library(t, filepath.Join(tools, "kernel32.dll"),
		"EXPORT void LoadLibraryA() {} EXPORT void GetProcAddress() {} EXPORT void ExitProcess() {} EXPORT void GetCommandLineA() {}"+
			"EXPORT void SetUnhandledExceptionFilter() {}") + ".lib"
	testtool.Run(t, "clang", "--target=x86_64-pc-windows-msvc", "-c", "-o", filepath.Join(tools, "probe.obj"), testtool.WriteFile(t, tools, "probe.c", `
void *LoadLibraryA(const char *), *GetProcAddress(void *, const char *), ExitProcess(int);
char *GetCommandLineA(void), SetUnhandledExceptionFilter(void *);
/* Where Windows refuses a library that imports a missing function, Wine fails at the call. */
static void fail(void) { ExitProcess(9); }
void start(void) {
	SetUnhandledExceptionFilter(fail);
	char *path = GetCommandLineA();
	while (*path++ != '=') {}
	void *library = LoadLibraryA(path);
	ExitProcess(library && ((int (*)(void))GetProcAddress(library, "play"))() ? 42 : 9);
}`))
	testtool.Run(t, "lld-link", "/nodefaultlib", "/entry:start", "/subsystem:console", "/out:"+filepath.Join(tools, "probe.exe"), filepath.Join(tools, "probe.obj"), kernel)
	chat := map[string]string{"chat": oldChat}
	loadBench{
		platform: "Windows", arch: "win64", ext: ".dll",
		link: func(dir, source string, c loadCase, libraries []string) {
			link := append(c.link, kernel, "/debug", "/pdb:"+filepath.Join(dir, "Game_ClientLib.pdb"))
			for _, library := range libraries {
				link = append(link, library+".lib")
			}
			native.Library(t, filepath.Join(dir, "Game_ClientLib.dll"), source+delayHelper, link...)
		},
		loads: func(install, runtimePath string) bool {
			probe := testtool.WriteFile(t, install, "probe.exe", string(testtool.ReadFile(t, tools, "probe.exe")))
			defer os.Remove(probe)
			code, output := windows.Run(t, probe, "load=Z:"+strings.ReplaceAll(runtimePath, "/", `\`))
			require.Contains(t, []int{9, 42}, code, output)
			return code == 42
		},
	}.run(t, loadCase{calls: "chat()", libraries: chat}, append(commonLoadCases(".dll"),
		loadCase{name: "a name in capitals", calls: "chat()", libraries: map[string]string{"CHAT": oldChat}},
		loadCase{name: "below the user's root", calls: "chat()", libraries: chat, installed: true},
		loadCase{name: "a delayed library that players have", calls: "chat()", libraries: chat, link: []string{"/delayload:chat.dll"}},
		loadCase{
			name: "a new delayed library", calls: "status()", libraries: map[string]string{"discord": discord},
			link: []string{"/delayload:discord.dll"}, finding: "missing-library:discord.dll",
		},
		loadCase{
			name: "a library of the system", calls: "status()", finding: "system-library:absent.dll",
			link: []string{native.Library(t, filepath.Join(tools, "absent.dll"), discord) + ".lib"},
		},
	))
}
