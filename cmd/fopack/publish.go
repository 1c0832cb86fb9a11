package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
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
			&cli.StringFlag{Name: "image", Usage: "push the server's container image as `REF`; the release's own reference may then be left out"},
			&cli.StringFlag{Name: "image-package", Usage: "push the image of the package `NAME`, if several have one"},
		}, trustFlags(), registryFlags()),
		Action: action(1, 2, runPublish),
	}
}

// publishTags returns where the release and its image go. One of them may be nil.
func publishTags(c *cli.Context) (tag, image *oci.Reference, err error) {
	switch {
	case c.Bool("with-server") && c.Bool("without-server"):
		return nil, nil, fault.Usagef("--with-server and --without-server exclude each other")
	case c.IsSet("image") && c.Bool("without-server"):
		return nil, nil, fault.Usagef("--image and --without-server exclude each other")
	case c.IsSet("image"):
		ref, err := parseReference(c, "oci://"+strings.TrimPrefix(strings.TrimPrefix(c.String("image"), "docker://"), "oci://"))
		if image = &ref; err != nil || c.NArg() < 2 {
			return nil, image, fault.In("--image", err)
		}
	case c.IsSet("image-package"):
		return nil, nil, fault.Usagef("--image-package goes with --image")
	case c.NArg() < 2:
		return nil, nil, usageError(c, fault.Usagef("missing argument: expected %s %s", c.Command.HelpName, c.Command.ArgsUsage), false)
	}
	ref, err := parseReference(c, c.Args().Get(1))
	if err == nil && image != nil && ref.String() == image.String() {
		err = fault.Usagef("%s: cannot name both the release and its image", ref)
	}
	return &ref, image, err
}

func runPublish(c *cli.Context, ui *console) error {
	tag, image, err := publishTags(c)
	if err != nil {
		return err
	}
	judge, source, err := openToJudge(c, ui)
	if err != nil {
		return err
	}
	defer source.Close()
	registry, options := oci.Registry{Reporter: ui}, oci.PublishOptions{
		Judge: judge, Check: manifests.Selection{WithoutServer: c.Bool("without-server")}, WithServer: c.Bool("with-server"),
		AllowPublic: c.Bool("allow-public"), WholeFiles: c.Bool("whole-files"),
	}
	var pinnedImage string
	if image != nil {
		result, err := registry.PublishImage(c.Context, source, *image, oci.ImageOptions{
			Judge: judge, Package: c.String("image-package"), AllowPublic: options.AllowPublic,
		})
		if err != nil {
			return err
		}
		if result.Image = strings.TrimPrefix(result.Pinned, "oci://"); tag == nil {
			return judge.printTransfer("PUBLISHED", result)
		}
		ui.Infof("the image is %s", result.Image)
		pinnedImage, options.Judge = result.Image, verifiedWhole{judge}
	}
	result, err := registry.Publish(c.Context, source, *tag, options)
	if err != nil {
		return err
	}
	if result.Image = pinnedImage; result.Partial {
		ui.Infof("only client packages were published; --with-server publishes everything")
	}
	return judge.printTransfer("PUBLISHED", result)
}

// verifiedWhole judges a release that has just passed every check.
type verifiedWhole struct{ oci.Judge }

func (verifiedWhole) Verify(context.Context, *release.Release, manifests.Selection) error { return nil }
