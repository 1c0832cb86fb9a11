package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/steam"
	"github.com/fopack/fopack/manifests"
)

func newExportSteamCommand() *cli.Command {
	return &cli.Command{
		Name:      "steam",
		Usage:     "write the depots and scripts that steamcmd uploads",
		ArgsUsage: "RELEASE DIR",
		Description: `Writes DIR/<version> with the content of each depot and SteamPipe's build scripts. The build
is set live on no branch.

Example:
   fopack export steam dist/release steam --app 1000 --depot Game-Client-PublicGame=1001
   steamcmd +login builder +run_app_build "$PWD/steam/1.4.0/app_build_1000.vdf" +quit`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "app", Usage: "the Steam app's `ID` (required)"},
			&cli.StringSliceFlag{Name: "depot", Usage: "put a package into a depot, as `PACKAGE=ID`; may be repeated (required)"},
			&cli.BoolFlag{Name: "with-server", Usage: "allow a depot of a server or a tool, with its config", DisableDefaultText: true},
		}, trustFlags(), registryFlags()),
		Action: action(2, -1, runExportSteam),
	}
}

func steamID(flag, text string) (uint32, error) {
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	if err != nil || id == 0 {
		return 0, fault.Usagef("--%s: %q is no Steam ID, expected a number such as 1000", flag, text)
	}
	return uint32(id), nil
}

// valuesOf also takes those that follow a flag's first value, after RELEASE and DIR.
func valuesOf(c *cli.Context, flag string) ([]string, error) {
	more := c.Args().Slice()[2:]
	if len(more) > 0 && !c.IsSet(flag) {
		return nil, usageError(c, fault.Usagef("unexpected argument %q", more[0]), false)
	}
	return slices.Concat(c.StringSlice(flag), more), nil
}

func steamApp(c *cli.Context) (app steam.App, err error) {
	if !c.IsSet("app") || !c.IsSet("depot") {
		return app, usageError(c, fault.Usagef("--app and at least one --depot are needed"), false)
	}
	depots, _ := valuesOf(c, "depot")
	app.WithServer = c.Bool("with-server")
	for _, text := range depots {
		at := strings.LastIndex(text, "=")
		if at < 1 {
			return app, fault.Usagef("--depot: found %q, expected PACKAGE=ID", text)
		}
		id, err := steamID("depot", text[at+1:])
		if err != nil {
			return app, err
		}
		app.Depots = append(app.Depots, steam.Depot{Package: text[:at], ID: id})
	}
	app.ID, err = steamID("app", c.String("app"))
	return app, err
}

func runExportSteam(c *cli.Context, ui *console) error {
	app, err := steamApp(c)
	if err != nil {
		return err
	}
	e, err := openExport(c, ui)
	if err != nil {
		return err
	}
	defer e.Close()
	if err := app.Check(e.Release); err != nil {
		return err
	}
	var selection manifests.Selection
	for _, depot := range app.Depots {
		selection.Packages = append(selection.Packages, depot.Package)
	}
	if err := e.verify(c, selection); err != nil {
		return err
	}
	script, err := steam.Export(c.Context, e.Release, app, e.dir, ui)
	if err != nil {
		return err
	}
	// steamcmd takes a relative path from its own directory.
	if script, err = filepath.Abs(filepath.Join(e.dir, script)); err != nil {
		return err
	}
	result := struct {
		exported
		Script string        `json:"script"`
		Depots []steam.Depot `json:"depots"`
	}{e.result(), script, app.Depots}
	return printResult(ui, result, func(w io.Writer) {
		for _, depot := range app.Depots {
			_, _ = fmt.Fprintf(w, "depot %d  %s\n", depot.ID, printable(depot.Package))
		}
		_, _ = fmt.Fprintf(w, "the script for steamcmd's +run_app_build is %s\n", script)
		result.writeVerdict(w)
	})
}
