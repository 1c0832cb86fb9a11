// Package wine gives a test a Windows of its own.
package wine

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// Prefix is a fresh Wine installation, with a server that lives as long as the test.
type Prefix struct {
	Drive string // C:
	Home  string // C:\users\player
	env   []string
}

// NewPrefix takes about five seconds, so a test shares one among its scenarios.
func NewPrefix(t *testing.T) *Prefix {
	if runtime.GOOS != "linux" {
		t.Skip("Wine is used on Linux only")
	}
	testtool.Need(t, "wine")
	dir := t.TempDir()
	w := &Prefix{Drive: filepath.Join(dir, "drive_c"), Home: filepath.Join(dir, "drive_c", "users", "player")}
	// With HOME elsewhere, the prefix's Desktop is no link to the real one.
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "USER=player", "LC_ALL=C.UTF-8", "WINEPREFIX=" + dir,
		"WINEARCH=win64", "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=",
	}
	wineserver := testtool.Need(t, "wineserver")
	serving := func() bool {
		probe := exec.Command(wineserver, "--kill=0") // signal 0 only asks whether it is there
		probe.Env = w.env
		return probe.Run() == nil
	}
	// In Debian's Wine the first caller picks the socket's directory, and two at once may pick different ones.
	require.False(t, serving())
	server := exec.Command(wineserver, "--foreground", "--persistent")
	server.Env = w.env
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt) // the server ends its programs first
		_ = server.Wait()
	})
	// A client that came first would start a server of its own, which exits between programs.
	require.Eventually(t, serving, time.Minute, 20*time.Millisecond)
	code, output := w.Run(t, "wineboot", "--init")
	require.Zero(t, code, output)
	require.DirExists(t, w.Home)
	return w
}

// AllowGoPrograms adds the one function that the Go runtime needs and Wine 8 lacks.
func (w *Prefix) AllowGoPrograms(t *testing.T) {
	// The library only forwards, so the linker's input is an x64 object with nothing in it.
	object := testtool.WriteFile(t, t.TempDir(), "empty.obj", "\x64\x86"+string(make([]byte, 18)))
	testtool.Run(t, "lld-link", "/dll", "/noentry", "/export:ProcessPrng=advapi32.SystemFunction036", object,
		"/out:"+filepath.Join(w.Drive, "windows", "system32", "bcryptprimitives.dll"))
}

// Run returns a program's exit code and all that it printed. On a busy machine Wine now
// and then fails to start one, silently and with 1 or 127; such a launch is repeated once.
func (w *Prefix) Run(t *testing.T, args ...string) (code int, output string) {
	t.Helper()
	if code, output = w.launch(t, args); output == "" && (code == 1 || code == 127) {
		t.Logf("%q ended with %d; trying again", args, code)
		return w.launch(t, args)
	}
	return code, output
}

func (w *Prefix) launch(t *testing.T, args []string) (code int, output string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	// Wine's services inherit the output, and would hold a pipe open.
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer log.Close()
	command := exec.CommandContext(ctx, "wine", args...)
	command.Env, command.Stdout, command.Stderr = w.env, log, log
	require.NoError(t, command.Start())
	_ = command.Wait()
	return command.ProcessState.ExitCode(), string(testtool.ReadFile(t, log.Name()))
}
