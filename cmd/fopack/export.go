package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/symbols"
	"github.com/fopack/fopack/manifests"
)

func newExportCommand() *cli.Command {
	return &cli.Command{
		Name:  "export",
		Usage: "write a download site, a symbol store or Steam depots",
		Description: `Each form verifies the release, and then adds it to DIR, which keeps what earlier releases put
there. Uploading is left to rclone, gh, steamcmd or butler.`,
		Subcommands: []*cli.Command{newExportSiteCommand(), newExportSymbolsCommand(), newExportSteamCommand()},
	}
}

// exporting is what every form of export starts from.
type exporting struct {
	*release.Release
	judge policyJudge
	dir   string
}

// openExport opens RELEASE, and has not verified it yet. The caller closes it.
func openExport(c *cli.Context, ui *console) (*exporting, error) {
	dir := c.Args().Get(1)
	if dir == "" {
		return nil, fault.Usagef("DIR is empty")
	}
	judge, r, err := openToJudge(c, ui)
	if err != nil {
		return nil, err
	}
	if err = r.NeedManifest(); err == nil && r.Dir != "" && liesIn(dir, r.Dir) {
		err = fault.Usagef("%s: lies in the release, which would no longer verify", dir).Hintf("name a directory outside %s", r.Dir)
	}
	if err != nil {
		_ = r.Close()
		return nil, err
	}
	return &exporting{r, judge, dir}, nil
}

// liesIn takes a path that need not exist.
func liesIn(path, dir string) bool {
	dir, _ = content.RealPath(dir)
	for path, _ = filepath.Abs(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if real, err := content.RealPath(path); err == nil {
			return content.Inside(real, dir)
		}
	}
	return false
}

// exported starts the result of every form.
type exported struct {
	Game     string         `json:"game"`
	Version  string         `json:"version"`
	Profile  string         `json:"profile"`
	Identity content.Digest `json:"identity"`
	Unsigned bool           `json:"unsigned"`
	Output   string         `json:"output"`
}

func (e *exporting) result() exported {
	return exported{e.Manifest.Game, e.Manifest.Version, e.Manifest.Profile, e.Identity, e.judge.policy.Trust == nil, e.dir}
}

func (e exported) writeVerdict(w io.Writer) {
	verdict := "EXPORTED"
	if e.Unsigned {
		verdict += ", UNSIGNED"
	}
	_, _ = fmt.Fprintf(w, "\n%s: %s %s, profile %s, identity sha256:%s\n", verdict, printable(e.Game), printable(e.Version), printable(e.Profile), e.Identity)
}

func newExportSymbolsCommand() *cli.Command {
	return &cli.Command{
		Name:      "symbols",
		Usage:     "add a release's binaries and PDBs to a symbol store",
		ArgsUsage: "RELEASE DIR",
		Description: `Files each PE file and PDB as Microsoft's symbol store does, and each ELF file under its build
ID as debuginfod does. Any static host can serve DIR. It holds the servers' code, though not
their config, so keep it private or pass --without-server.

Example:
   fopack export symbols dist/release /srv/symbols`,
		Flags:  slices.Concat(selectionFlags(), trustFlags(), registryFlags()),
		Action: action(2, 2, runExportSymbols),
	}
}

func runExportSymbols(c *cli.Context, ui *console) error {
	e, err := openExport(c, ui)
	if err != nil {
		return err
	}
	defer e.Close()
	subset, err := e.Manifest.Select(selectionOf(c))
	if err != nil {
		return err
	}
	if err := e.verify(c, selectionOf(c)); err != nil {
		return err
	}
	entries, err := symbols.Export(c.Context, e.Release, subset, e.dir, ui)
	if err != nil {
		return err
	}
	result := struct {
		exported
		Files []symbols.Entry `json:"files"`
	}{e.result(), entries}
	return printResult(ui, result, func(w io.Writer) {
		added := 0
		for _, entry := range entries {
			if entry.Added {
				added++
				line := entry.Path
				if !strings.HasSuffix(line, "/"+entry.Name) {
					line += "  (" + entry.Name + ")"
				}
				_, _ = fmt.Fprintln(w, printable(line))
			}
		}
		_, _ = fmt.Fprintf(w, "%s added to %s, and %d there already\n", english.Plural(added, "file", ""), e.dir, len(entries)-added)
		result.writeVerdict(w)
	})
}

func (e *exporting) verify(c *cli.Context, selection manifests.Selection) error {
	return e.judge.Verify(c.Context, e.Release, selection)
}
