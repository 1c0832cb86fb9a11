package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/trust"
	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/demo"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/pack"
)

const defaultDemoDir = "fopack-demo"

func newDemoCommand() *cli.Command {
	return &cli.Command{
		Name:      "demo",
		Usage:     "write a sample game with throwaway keys, build it and verify it",
		ArgsUsage: "[DIR]",
		Description: `Writes a tiny game, its fopack.yaml and keys into DIR (default ` + defaultDemoDir + `), which must be
new or empty. Then builds a signed release with Windows and Linux clients, an installer
and a server, and verifies it. It needs no network and no other tool.

Run again on the same DIR, it keeps your changes, and only builds and verifies.

Example:
   fopack demo
   fopack demo old-engine --layout classic`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "layout", Value: string(demo.Current), Usage: "imitate the engine's `LAYOUT`: classic or current"},
		},
		Action: action(0, 1, runDemo),
	}
}

type demoResult struct {
	Dir    string         `json:"dir"`
	Layout demo.Layout    `json:"layout"`
	Build  *pack.Result   `json:"build"`
	Verify *verify.Report `json:"verify"`
}

func runDemo(c *cli.Context, ui *console) (err error) {
	result := demoResult{Dir: filepath.Clean(cmp.Or(c.Args().First(), defaultDemoDir))}
	if result.Layout, err = prepareDemo(c, ui, result.Dir); err != nil {
		return err
	}
	request, err := projectRequest(ui, filepath.Join(result.Dir, project.FileName), project.DefaultProfile)
	if err != nil {
		return err
	}
	request.NoCache = true // the demo leaves nothing outside its directory
	if result.Build, err = pack.Build(c.Context, request); err != nil {
		return err
	}
	output := request.Profile.Output
	policy, err := trust.Of(request.Profile, output)
	if err != nil {
		return err
	}
	if result.Verify, err = verifyRelease(c, ui, output, verify.Options{Policy: policy, Reporter: ui}); err != nil {
		return err
	}
	return errors.Join(printResult(ui, result, result.writeText), result.Verify.Err())
}

// prepareDemo writes the demo unless dir has one already, and returns its layout.
func prepareDemo(c *cli.Context, ui *console, dir string) (demo.Layout, error) {
	wanted := demo.Layout(strings.ToLower(c.String("layout")))
	if wanted != demo.Classic && wanted != demo.Current {
		return "", fault.Usagef("--layout is %q, expected %s or %s", c.String("layout"), demo.Classic, demo.Current)
	}
	existing, exists := demo.LayoutOf(dir)
	switch {
	case !exists:
		ui.Infof("writing a sample game in the %s layout to %s", wanted, dir)
		return wanted, demo.Write(dir, wanted)
	case c.IsSet("layout") && existing != wanted:
		return "", fault.Inputf("%s: holds a demo of the %s layout", dir, existing).
			Hintf("name another directory, as in 'fopack demo %s-%s --layout %[2]s'", defaultDemoDir, wanted)
	}
	ui.Infof("keeping the sample game in %s as it is", dir)
	return existing, nil
}

func (r demoResult) writeText(w io.Writer) {
	writeBuilt(w, r.Build)
	fmt.Fprintln(w)
	writeReport(w, r.Verify)
	if r.Verify.Err() != nil {
		return
	}
	fmt.Fprintf(w, "\nThe project is in %s; start with its %s. From there, try:\n", r.Dir, project.FileName)
	table{
		{"fopack check", "# what a build would do"},
		{"fopack inspect dist/release", "# what the release holds"},
		{"echo news >> Output/Baking/Art/art/about.txt", "# change the game"},
		{"fopack build --output dist/next", "# build it again"},
		{"fopack diff dist/release dist/next", "# what the update costs a player"},
		{"fopack rehearse dist/release dist/next", "# prove that players can get it"},
	}.write(w, 2)
}
