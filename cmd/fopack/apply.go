package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/delta"
	"github.com/fopack/fopack/signing"
)

func newApplyCommand() *cli.Command {
	return &cli.Command{
		Name:      "apply",
		Usage:     "update a client from a download site or a .fodelta file",
		ArgsUsage: "SITE|FILE.fodelta CLIENT_EXE",
		Description: `Checks the signature, the client and every result before it changes a file, and then
writes what the engine's updater would. If it is interrupted, run it again.

SITE is the URL or the directory of what 'fopack export site' wrote. The client gets the
channel's version, whichever it has now, by the cheapest of deltas and whole files.

Example:
   fopack apply https://example.com/mygame MyGame/MyGame.exe --key release.pub
   fopack apply v1-v2.fodelta MyGame/MyGame.exe --key release.pub`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "key", Usage: "trust what is signed by the public key `PUB` (required)"},
			&cli.StringFlag{Name: "root", Usage: "the client's writable `DIR`, as for 'fopack update'"},
			jobsFlag(),
		}, launcherFlags()...),
		Action: action(2, 2, orSite(runApply)),
	}
}

func runApply(c *cli.Context, ui *console) error {
	if c.String("key") == "" {
		return fault.Unavailablef("there is no trusted key to check the delta with").Hintf("give the signer's public key with --key")
	}
	key, err := signing.LoadPublicKey(c.String("key"))
	if err != nil {
		return err
	}
	limitMemory()
	client := installOptions(c, ui)
	options := delta.ApplyOptions{Key: key, Root: client.Root, CacheDir: client.CacheDir, Jobs: c.Int("jobs"), Reporter: ui}
	applied, err := delta.Apply(c.Context, c.Args().Get(0), c.Args().Get(1), options)
	if err != nil {
		return err
	}
	return printResult(ui, applied, func(w io.Writer) {
		for _, file := range applied.Written {
			_, _ = fmt.Fprintf(w, "%-8s  %s\n", file.Method, printable(file.Name))
		}
		if applied.KeptRuntime {
			_, _ = fmt.Fprintln(w, "kept      the runtime: it is of another version, which the game's updater would keep too")
		}
		outcome := "is updated"
		if len(applied.Written) == 0 {
			outcome = "was up to date already"
		} else if applied.To != applied.From {
			outcome += " to " + printable(applied.To)
		}
		_, _ = fmt.Fprintf(w, "%s (%s) %s\n", printable(applied.BuildName), applied.Target, outcome)
	})
}
