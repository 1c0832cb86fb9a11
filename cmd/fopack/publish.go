package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/oci"
	"github.com/fopack/fopack/manifests"
)

func newPublishCommand() *cli.Command {
	return &cli.Command{
		Name:      "publish",
		Usage:     "verify a release and upload it to an OCI registry",
		ArgsUsage: "RELEASE oci://HOST/REPOSITORY:TAG",
		Description: `Uploads the pieces that the registry lacks, and sets the tag last. Publishing the same
release again changes nothing; a tag that points at another one is refused.

Only client packages are uploaded unless --with-server is given, because server packages
hold the server's configuration. They are not sent to a repository that can be read
without a login. Credentials are those of 'docker login'.

Example:
   fopack publish dist/release oci://registry.example/mygame/client:1.4.0
   fopack publish dist/release oci://registry.example/mygame/private:1.4.0 --with-server
   fopack publish dist/release --image registry.example/mygame/server:1.4.0`,
		Flags: slices.Concat([]cli.Flag{
			&cli.BoolFlag{Name: "with-server", Usage: "upload the whole release: servers, tools and included files too", DisableDefaultText: true},
			&cli.BoolFlag{Name: "without-server", Usage: "accept a RELEASE that has only its client packages", DisableDefaultText: true},
			&cli.BoolFlag{Name: "allow-public", Usage: "send servers even to a repository that can be read without a login", DisableDefaultText: true},
			&cli.BoolFlag{Name: "whole-files", Usage: "store each file as one layer, which other OCI clients can pull", DisableDefaultText: true},
		}, imageFlags(), trustFlags(), registryFlags()),
		Action: action(1, 2, withImage(runPublish, publishOptions)),
	}
}

func runPublish(c *cli.Context, ui *console) error {
	if c.Bool("with-server") && c.Bool("without-server") {
		return fault.Usagef("--with-server and --without-server exclude each other")
	}
	tag, err := parseReference(c, c.Args().Get(1))
	if err != nil {
		return err
	}
	judge, err := newJudge(c, ui, c.Args().First())
	if err != nil {
		return err
	}
	source, err := openRelease(c, ui, c.Args().First())
	if err != nil {
		return err
	}
	defer source.Close()
	result, err := oci.Registry{Reporter: ui}.Publish(c.Context, source, tag, publishOptions(c, judge))
	if err != nil {
		return err
	}
	if result.Partial {
		ui.Infof("only client packages were published; --with-server publishes everything")
	}
	return judge.printTransfer("PUBLISHED", result)
}

func publishOptions(c *cli.Context, judge oci.Judge) oci.PublishOptions {
	return oci.PublishOptions{
		Judge: judge, Check: manifests.Selection{WithoutServer: c.Bool("without-server")}, WithServer: c.Bool("with-server"),
		AllowPublic: c.Bool("allow-public"), WholeFiles: c.Bool("whole-files"),
	}
}
