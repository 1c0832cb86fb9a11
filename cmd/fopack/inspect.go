package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/inspect"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
)

func newInspectCommand() *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "show what a pack, patch, binary, installer, update file, package or release holds",
		ArgsUsage: "FILE",
		Description: `For a binary it shows the three patch regions with their sizes against capacity, the config
with secrets masked, the PDB's name and the signer. FILE may also be a directory, an archive
or an oci:// reference. It reports what the file claims: 'fopack verify' judges a release.

Example:
   fopack inspect dist/release/Game-Client-PublicGame/MyGame.dll
   fopack inspect dist/release --json`,
		Flags:  append([]cli.Flag{showServerValuesFlag()}, registryFlags()...),
		Action: action(1, 1, runInspect),
	}
}

func showServerValuesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "show-server-values", Usage: "print the values of a server's settings too; known secrets stay masked", DisableDefaultText: true}
}

func runInspect(c *cli.Context, ui *console) error {
	description, err := describe(c, ui, c.Args().First())
	if err != nil {
		return err
	}
	if !c.Bool("show-server-values") {
		description.HideServerValues()
	}
	return printResult(ui, description, func(w io.Writer) { writeDescription(w, description) })
}

func describe(c *cli.Context, ui *console, name string) (*inspect.Description, error) {
	kind, _ := artifact.ByFileName(name) // an AppImage is a program too, and what it holds matters more
	if info, err := os.Stat(name); err == nil && !info.IsDir() && !kind.Executable && filepath.Base(name) != manifests.ReleaseFile {
		description, err := inspect.File(c.Context, name)
		if !errors.Is(err, inspect.ErrUnknown) || !artifact.IsContainer(name) {
			return description, err
		}
	}
	r, err := openRelease(c, ui, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return inspect.Opened(c.Context, r)
}
