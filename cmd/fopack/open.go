package main

import (
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/oci"
)

// registryFlags are the flags of every command that takes an oci:// reference.
func registryFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "plain-http", Usage: "allow a registry without TLS that is not on this machine", DisableDefaultText: true},
	}
}

func parseReference(c *cli.Context, text string) (oci.Reference, error) {
	return oci.ParseReference(text, c.Bool("plain-http"))
}

// openRelease opens a path or an oci:// reference. The caller closes the release.
func openRelease(c *cli.Context, ui *console, text string) (*release.Release, error) {
	if !oci.IsReference(text) {
		return release.Open(c.Context, text)
	}
	ref, err := parseReference(c, text)
	if err != nil {
		return nil, err
	}
	return oci.Registry{Reporter: ui}.Open(c.Context, ref)
}
