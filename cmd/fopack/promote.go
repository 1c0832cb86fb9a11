package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/release/oci"
)

func newPromoteCommand() *cli.Command {
	return &cli.Command{
		Name:      "promote",
		Usage:     "verify a published release and point a channel's tag at it",
		ArgsUsage: "oci://REF TAG",
		Description: `Verifies the release as the registry holds it, and then points TAG, in the same
repository, at it. Prints the reference that TAG had before: promote that one to roll back.
It refuses to move a version's tag, or a channel that holds another game or profile.

Example:
   fopack promote oci://registry.example/mygame/private:1.4.0 stable --key release.pub
   fopack promote oci://registry.example/mygame/client:1.4.0 stable --key release.pub --without-server`,
		Flags:  slices.Concat(selectionFlags(), trustFlags(), registryFlags()),
		Action: action(2, 2, runPromote),
	}
}

func runPromote(c *cli.Context, ui *console) error {
	ref, err := parseReference(c, c.Args().First())
	if err != nil {
		return err
	}
	judge, err := newJudge(c, ui, ref.String())
	if err != nil {
		return err
	}
	result, err := oci.Registry{Reporter: ui}.Promote(c.Context, ref, c.Args().Get(1), judge, selectionOf(c))
	if err != nil {
		return err
	}
	return judge.printTransfer("PROMOTED", result)
}
