//go:build linux

package msi

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/testtool"
	"github.com/fopack/fopack/internal/textfile"
)

// winePrefix is a Windows of its own, with a server that lives as long as the test.
type winePrefix struct {
	env   []string
	drive string // C:
	home  string // C:\users\<user>
}

func newWinePrefix(t *testing.T) *winePrefix {
	testtool.Need(t, "wine")
	dir := t.TempDir()
	w := &winePrefix{drive: filepath.Join(dir, "drive_c")}
	// With HOME elsewhere, the prefix's Desktop is no link to the real one.
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "USER=player", "LC_ALL=C.UTF-8", "WINEPREFIX=" + dir,
		"WINEARCH=win64", "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=",
	}
	server := exec.Command(testtool.Need(t, "wineserver"), "--foreground", "--persistent")
	server.Env = w.env
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt) // the server ends its programs first
		_ = server.Wait()
	})
	// A client that came first would start a server of its own, which exits between programs.
	require.Eventually(t, func() bool {
		probe := exec.Command("wineserver", "--kill=0") // signal 0 only asks whether it is there
		probe.Env = w.env
		return probe.Run() == nil
	}, time.Minute, 20*time.Millisecond)
	require.Zero(t, w.run(t, "wineboot", "--init"))
	w.home = filepath.Join(w.drive, "users", "player")
	require.DirExists(t, w.home)
	testtool.WriteFile(t, w.home, "Desktop/keep", "") // Wine removes an empty desktop with its last shortcut
	return w
}

// run returns a program's exit code. On a busy machine Wine now and then fails to start
// one, with codes that no step here expects; such a launch is repeated once.
func (w *winePrefix) run(t *testing.T, args ...string) int {
	t.Helper()
	code := w.launch(t, args)
	if code == 1 || code == 127 {
		t.Logf("%q ended with %d; trying again", args, code)
		code = w.launch(t, args)
	}
	return code
}

// launch drops the program's output, as Wine's services would hold a pipe open.
func (w *winePrefix) launch(t *testing.T, args []string) int {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "wine", args...)
	cmd.Env = w.env
	require.NoError(t, cmd.Start())
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func (w *winePrefix) msiexec(t *testing.T, verb, installer string, properties ...string) int {
	t.Helper()
	return w.run(t, append([]string{"msiexec", verb, "Z:" + strings.ReplaceAll(installer, "/", `\`), "/qn"}, properties...)...)
}

func (w *winePrefix) localAppData(name string) string {
	return filepath.Join(w.home, "AppData", "Local", name)
}

// registry returns a key and all below it, in .reg syntax.
func (w *winePrefix) registry(t *testing.T, key string) string {
	t.Helper()
	require.Zero(t, w.run(t, "reg", "export", key, `C:\export.reg`, "/y"))
	text, err := textfile.Read(filepath.Join(w.drive, "export.reg"))
	require.NoError(t, err)
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// shortcuts returns the .lnk files of the desktop and the Start menu, by their paths from there.
func (w *winePrefix) shortcuts(t *testing.T) tree {
	t.Helper()
	found := readTree(t, filepath.Join(w.home, "Desktop")).with(readTree(t, w.startMenu()))
	delete(found, "keep")
	return found
}

func (w *winePrefix) startMenu() string {
	return filepath.Join(w.home, "AppData", "Roaming", "Microsoft", "Windows", "Start Menu", "Programs")
}
