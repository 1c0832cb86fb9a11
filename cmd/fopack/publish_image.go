package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/oci"
	"github.com/fopack/fopack/manifests"
)

func imageFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "image", Usage: "push the server's container image as `REF`; the release's own reference may then be left out"},
		&cli.StringFlag{Name: "image-package", Usage: "push the image of the package `NAME`, if several have one"},
	}
}

type optionsOfPublish func(*cli.Context, oci.Judge) oci.PublishOptions

// withImage lets publish push an image, by itself or before the release.
func withImage(publish func(*cli.Context, *console) error, options optionsOfPublish) func(*cli.Context, *console) error {
	return func(c *cli.Context, ui *console) error {
		switch {
		case c.IsSet("image"):
			return runPublishImage(c, ui, options)
		case c.IsSet("image-package"):
			return fault.Usagef("--image-package goes with --image")
		case c.NArg() < 2:
			return usageError(c, fault.Usagef("missing argument: expected %s %s", c.Command.HelpName, c.Command.ArgsUsage), false)
		}
		return publish(c, ui)
	}
}

func runPublishImage(c *cli.Context, ui *console, options optionsOfPublish) error {
	if c.Bool("without-server") {
		return fault.Usagef("--image and --without-server exclude each other")
	}
	imageTag, err := parseReference(c, "oci://"+strings.TrimPrefix(strings.TrimPrefix(c.String("image"), "docker://"), "oci://"))
	if err != nil {
		return fault.In("--image", err)
	}
	var tag oci.Reference
	if c.NArg() > 1 {
		if tag, err = parseReference(c, c.Args().Get(1)); err != nil {
			return err
		}
		if tag.String() == imageTag.String() {
			return fault.Usagef("%s: cannot name both the release and its image", tag)
		}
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
	registry := oci.Registry{Reporter: ui}
	result, err := registry.PublishImage(c.Context, source, imageTag, oci.ImageOptions{
		Judge: judge, Package: c.String("image-package"), AllowPublic: c.Bool("allow-public"),
	})
	if err != nil {
		return err
	}
	pinned := strings.TrimPrefix(result.Pinned, "oci://")
	if c.NArg() > 1 {
		ui.Infof("the image is %s", pinned)
		if result, err = registry.Publish(c.Context, source, tag, options(c, verifiedWhole{judge})); err != nil {
			return err
		}
	}
	result.Image = pinned
	return judge.printTransfer("PUBLISHED", result)
}

// verifiedWhole judges a release that has just passed every check.
type verifiedWhole struct{ oci.Judge }

func (verifiedWhole) Verify(context.Context, *release.Release, manifests.Selection) error { return nil }
