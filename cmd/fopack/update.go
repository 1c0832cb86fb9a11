package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/cache"
	"github.com/fopack/fopack/internal/secret"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/updater"
)

func newUpdateCommand() *cli.Command {
	return &cli.Command{
		Name:      "update",
		Usage:     "bring a client up to date from a server, as its own updater would",
		ArgsUsage: "CLIENT_EXE",
		Description: `Does what one launch of the client does before the game starts, and ends with the engine's
name for the result. After BinariesStaged, run it again for the resources. An interrupted
update carries on where it stopped.

Example:
   fopack update MyGame/MyGame.exe --server 127.0.0.1:4000`,
		Flags: append(append(endpointFlags(),
			&cli.StringFlag{Name: "compatibility", Usage: "the `STRING` of the client's runtime", DefaultText: "from its config"}),
			installFlags()...),
		Action: action(1, 1, runUpdate),
	}
}

// installFlags are for the commands that write to a player's install.
func installFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "root", Usage: "write below `DIR`, like the engine's Common.UserWritablePath; * is the per-user one"},
		&cli.BoolFlag{Name: "no-cache", Usage: "check packs again even if they have not changed", DisableDefaultText: true},
	}
}

func installOptions(c *cli.Context, ui *console) install.Options {
	options := install.Options{Root: c.String("root"), Reporter: ui}
	if !c.Bool("no-cache") {
		options.CacheDir, _ = cache.Dir() // without one, packs are checked every time
	}
	return options
}

type updateResult struct {
	updater.Outcome
	Error string `json:"error,omitempty"`
}

func runUpdate(c *cli.Context, ui *console) error {
	server, err := endpointOf(c)
	if err != nil {
		return err
	}
	client, err := install.Locate(c.Args().First())
	if err != nil {
		return err
	}
	outcome, err := updater.Update(c.Context, client, updater.Options{
		Server:        server,
		Compatibility: c.String("compatibility"),
		Install:       installOptions(c, ui),
	})
	if err != nil && ui.isInterrupted() && !ui.json { // an interrupted update has not failed
		return err
	}
	result := updateResult{Outcome: outcome}
	if err != nil {
		result.Error = secret.Hide(err.Error())
	}
	if outcome.Result == updater.BinariesStaged {
		ui.Infof("the client has the server's runtime; its resources follow on the next run")
	}
	return errors.Join(err, printResult(ui, result, result.print))
}

func (r updateResult) print(w io.Writer) {
	for _, transfer := range r.Transfers {
		_, _ = fmt.Fprintf(w, "%-5s  %8s  %s\n", transfer.Method, formatSize(transfer.Bytes), printable(transfer.Name))
	}
	if r.Error == "" || r.Fetched > 0 {
		_, _ = fmt.Fprintf(w, "fetched %s bytes\n", humanize.Comma(r.Fetched))
	}
	_, _ = fmt.Fprintln(w, r.Result)
}
