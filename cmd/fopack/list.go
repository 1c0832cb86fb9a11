package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/release/oci"
)

func newListCommand() *cli.Command {
	return &cli.Command{
		Name:      "list",
		Usage:     "show the versions and channels in an OCI repository",
		ArgsUsage: "oci://HOST/REPOSITORY",
		Description: `Prints the channels, and then the versions from the newest. It shows what the registry
says and verifies nothing.

Example:
   fopack list oci://registry.example/mygame/client`,
		Flags:  registryFlags(),
		Action: action(1, 1, runList),
	}
}

func runList(c *cli.Context, ui *console) error {
	repository, err := oci.ParseRepository(c.Args().First(), c.Bool("plain-http"))
	if err != nil {
		return err
	}
	listing, err := oci.Registry{Reporter: ui}.List(c.Context, repository)
	if err != nil {
		return err
	}
	return printResult(ui, listing, func(w io.Writer) {
		tags := table{{"TAG", "KIND", "GAME", "VERSION", "PROFILE", "IDENTITY", "HOLDS"}}
		for i, t := range slices.Concat(listing.Channels, listing.Versions) {
			kind, holds := "version", "everything"
			if i < len(listing.Channels) {
				kind = "channel"
			}
			if t.Partial {
				holds = "clients"
			}
			if t.WholeFiles {
				holds += ", as whole files"
			}
			tags.row(t.Tag, kind, t.Game, t.Version, t.Profile, fmt.Sprintf("%.12s", t.Identity), holds)
		}
		tags.write(w, 0)
		if len(listing.Others) > 0 {
			_, _ = fmt.Fprintf(w, "\nTags without a release: %s\n", strings.Join(listing.Others, ", "))
		}
	})
}
