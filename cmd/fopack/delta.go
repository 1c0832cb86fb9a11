package main

import (
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/delta"
	"github.com/fopack/fopack/signing/remote"
)

func newDeltaCommand() *cli.Command {
	return &cli.Command{
		Name:      "delta",
		Usage:     "write the smallest signed update from one client package to the next",
		ArgsUsage: "OLD_CLIENT_DIR NEW_CLIENT_DIR OUT.fodelta",
		Description: `The delta holds what changed in the packs, the runtime and its symbols; 'fopack apply' installs it.
A package may also be an archive or an installer. Files that no update replaces, such as
the host program, are reported when they differ.

Example:
   fopack delta v1/Game-Client-PublicGame v2/Game-Client-PublicGame v1-v2.fodelta --key keys/release.key`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "key", Usage: "sign with `KEY`: a file, env://NAME or a KMS URI (required)"},
			jobsFlag(),
		},
		Action: action(3, 3, runDelta),
	}
}

func runDelta(c *cli.Context, ui *console) error {
	if c.String("key") == "" {
		return fault.Usagef("a delta is always signed, and --key is missing").Hintf("'fopack keygen PREFIX' makes a key")
	}
	out := c.Args().Get(2)
	if existing, err := os.Stat(out); err == nil {
		for _, name := range []string{c.Args().Get(0), c.Args().Get(1), c.String("key")} {
			if input, err := os.Stat(name); err == nil && os.SameFile(input, existing) {
				return fault.Usagef("%s: is also an input", out).Hintf("the third argument names the delta to write")
			}
		}
	}
	limitMemory()
	var trees [2]release.Tree
	for i := range trees {
		r, err := release.Open(c.Context, c.Args().Get(i))
		if err != nil {
			return err
		}
		defer func() { _ = r.Close() }()
		if r.Manifest != nil {
			return fault.Usagef("%s: is a whole release", r.Name).Hintf("name one of its client packages")
		}
		if trees[i], err = r.Package(c.Context, r.Name); err != nil {
			return err
		}
	}
	key, err := remote.LoadKey(c.Context, c.String("key"), func() ([]byte, error) { return askKeyPassword(ui, "Password of "+c.String("key")) })
	if err != nil {
		return err
	}
	created, err := delta.Create(c.Context, trees[0], trees[1], out, delta.CreateOptions{Key: key, Jobs: c.Int("jobs"), Reporter: ui})
	if err != nil {
		return err
	}
	for _, name := range created.NotUpdated {
		ui.Warnf("%s differs between the packages, but no update replaces it: players keep what they have", printable(name))
	}
	return printResult(ui, created, func(w io.Writer) { printDelta(w, out, created) })
}

func printDelta(w io.Writer, out string, created *delta.Created) {
	var units table
	for _, unit := range created.Units {
		if unit.State != delta.Kept {
			units.row(unit.State.String(), unit.FileName(), humanize.Comma(unit.Size)+" bytes")
		}
	}
	units.write(w, 0)
	if created.From != "" && created.To != "" {
		_, _ = fmt.Fprintf(w, "from %s to %s\n", printable(created.From), printable(created.To))
	}
	_, _ = fmt.Fprintf(w, "%s: %s bytes, for %s, signed by %s\n", out, humanize.Comma(created.Size), created.Target, created.Signer)
}
