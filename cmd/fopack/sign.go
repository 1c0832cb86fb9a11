package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/pack"
)

func newSignCommand() *cli.Command {
	return &cli.Command{
		Name:      "sign",
		Usage:     "sign a finished release, without its inputs",
		ArgsUsage: "RELEASE",
		Description: `Verifies RELEASE, signs each distinct binary once, makes the archives and installers again
and signs release.json. It needs only fopack.yaml and the profile's keys. The signed release
names the identity of RELEASE, so --expect accepts that one from then on.

A RELEASE that is signed already must be signed by someone whom the profile or --key trusts.
It stays as it is unless it is the output.

Example:
   fopack sign approved --expect sha256:5d41...
   fopack sign dist/release --key old.pub`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "profile", Value: project.DefaultProfile, Usage: "sign with the keys of profile `P` of fopack.yaml"},
			&cli.StringFlag{Name: "output", Usage: "write the signed release to `DIR`", DefaultText: "the profile's output"},
			&cli.BoolFlag{Name: "no-cache", Usage: "neither reuse nor keep signatures", DisableDefaultText: true},
			&cli.BoolFlag{Name: "unsigned", Usage: "ask for no signature on RELEASE, even if it has one", DisableDefaultText: true},
			forceFlag(), jobsFlag(),
		}, finishedFlags("RELEASE")),
		Action: action(1, 1, runSign),
	}
}

func runSign(c *cli.Context, ui *console) error {
	limitMemory()
	if err := refuseEmpty(c, "output"); err != nil {
		return err
	}
	request, err := projectRequest(ui, project.FileName, c.String("profile"))
	if err != nil {
		return err
	}
	if output := c.String("output"); output != "" {
		request.Profile.Output = filepath.Clean(output)
	}
	request.Force, request.NoCache, request.Jobs = c.Bool("force"), c.Bool("no-cache"), c.Int("jobs")
	leniency := unlessSigned
	if c.Bool("unsigned") {
		leniency = anySigner
	}
	approved, err := openFinished(c, ui, c.Args().First(), request.Profile, leniency)
	if err != nil {
		return err
	}
	defer approved.Close()
	result, err := pack.Sign(c.Context, request, approved)
	if err != nil {
		return err
	}
	text := func(w io.Writer) {
		signed := result.Release
		fmt.Fprintf(w, "Signed %s %s, profile %s%s, in %s\n", printable(signed.Game), printable(signed.Version), signed.Profile, partialNote(signed), result.Output)
		writeArtifacts(w, signed.Packages, signed.Files)
		fmt.Fprintf(w, "Approved sha256:%s\nIdentity sha256:%s\n", approved.Identity, result.Identity)
	}
	addJobSummary(ui, "fopack sign", text)
	return printResult(ui, result, text)
}
