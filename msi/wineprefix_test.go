package msi

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/dev/testtool/wine"
)

// winePrefix looks at what an installer did to a player's Windows.
type winePrefix struct{ *wine.Prefix }

func newWinePrefix(t *testing.T) *winePrefix {
	w := &winePrefix{wine.NewPrefix(t)}
	testtool.WriteFile(t, w.Home, "Desktop/keep", "") // Wine removes an empty desktop with its last shortcut
	return w
}

func (w *winePrefix) run(t *testing.T, args ...string) int {
	t.Helper()
	code, _ := w.Run(t, args...)
	return code
}

func (w *winePrefix) msiexec(t *testing.T, verb, installer string, properties ...string) int {
	t.Helper()
	return w.run(t, append([]string{"msiexec", verb, "Z:" + strings.ReplaceAll(installer, "/", `\`), "/qn"}, properties...)...)
}

func (w *winePrefix) localAppData(name string) string {
	return filepath.Join(w.Home, "AppData", "Local", name)
}

// registry returns a key and all below it, in .reg syntax.
func (w *winePrefix) registry(t *testing.T, key string) string {
	t.Helper()
	require.Zero(t, w.run(t, "reg", "export", key, `C:\export.reg`, "/y"))
	text, err := content.ReadText(filepath.Join(w.Drive, "export.reg"))
	require.NoError(t, err)
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// shortcuts returns the .lnk files of the desktop and the Start menu, by their paths from there.
func (w *winePrefix) shortcuts(t *testing.T) tree {
	t.Helper()
	found := tree(testtool.ReadTree(t, filepath.Join(w.Home, "Desktop"))).with(tree(testtool.ReadTree(t, w.startMenu())))
	delete(found, "keep")
	return found
}

func (w *winePrefix) startMenu() string {
	return filepath.Join(w.Home, "AppData", "Roaming", "Microsoft", "Windows", "Start Menu", "Programs")
}
