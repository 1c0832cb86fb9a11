package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/oci"
)

func newPullCommand() *cli.Command {
	return &cli.Command{
		Name:      "pull",
		Usage:     "fetch a release from an OCI registry into a directory",
		ArgsUsage: "oci://REF DIR",
		Description: `Checks the signature of release.json, and then writes exactly the files that it lists.
Bytes already in DIR are reused, an interrupted pull resumes, and DIR is replaced whole
or not at all. DIR must be new, empty, or an earlier release of the same game and profile.
A file in it that was changed or added is refused, unless --force is given.

Example:
   fopack pull oci://registry.example/mygame/private:stable release --key release.pub
   fopack pull oci://registry.example/mygame/client:1.4.0 clients --key release.pub --without-server`,
		Flags: slices.Concat([]cli.Flag{
			&cli.BoolFlag{Name: "allow-older", Usage: "replace a newer version in DIR", DisableDefaultText: true},
			&cli.BoolFlag{Name: "force", Usage: "put back the changed files in DIR, and remove all that the release does not list", DisableDefaultText: true},
		}, selectionFlags(), trustFlags(), registryFlags()),
		Action: action(2, 2, runPull),
	}
}

func runPull(c *cli.Context, ui *console) error {
	ref, err := parseReference(c, c.Args().First())
	if err != nil {
		return err
	}
	dir := c.Args().Get(1)
	if dir == "" || oci.IsReference(dir) {
		return fault.Usagef("%q is not a directory to pull into", dir)
	}
	// The policy is for the reference: DIR being an unsigned profile's output excuses nothing.
	judge, err := newJudge(c, ui, ref.String())
	if err != nil {
		return err
	}
	result, err := oci.Registry{Reporter: ui}.Pull(c.Context, ref, dir, oci.PullOptions{
		Judge: judge, Selection: selectionOf(c), AllowOlder: c.Bool("allow-older"), Force: c.Bool("force"),
	})
	if err != nil {
		return err
	}
	return judge.printTransfer("PULLED", result)
}
