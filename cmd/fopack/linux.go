package main

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/project"
)

// linuxFlags are those of the Portable and AppImage tokens.
func linuxFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "linux-sysroot", Usage: "take Linux libraries from the system in `DIR`", DefaultText: "this machine"},
		&cli.StringSliceFlag{Name: "linux-extra-library", Usage: "also bundle `LIBRARY`, a name or a path; may be repeated", KeepSpace: true},
		&cli.StringFlag{Name: "linux-ca-bundle", Usage: "bundle the certificates in `FILE`", DefaultText: "$FO_LINUX_CA_BUNDLE, or the sysroot's"},
		&cli.StringFlag{Name: "linux-ca-setting", Usage: "pass their path in `SETTING`", DefaultText: "$FO_LINUX_CA_SETTING"},
		&cli.StringFlag{Name: "linux-appimage-runtime", Usage: "start an AppImage with `FILE`", DefaultText: "the one that the engine pins"},
		&cli.StringFlag{Name: "linux-portable-tools", Usage: "keep the pinned runtime in `DIR`", DefaultText: "$FO_LINUX_PORTABLE_TOOLS, or the user's cache"},
	}
}

// applyLinuxFlags puts flags before fopack.yaml, and that before the engine's variables.
func applyLinuxFlags(c *cli.Context, linux *project.Linux) {
	linux.Sysroot = cmp.Or(c.String("linux-sysroot"), linux.Sysroot)
	linux.ExtraLibraries = append(linux.ExtraLibraries, c.StringSlice("linux-extra-library")...)
	linux.CABundle = cmp.Or(c.String("linux-ca-bundle"), linux.CABundle, os.Getenv("FO_LINUX_CA_BUNDLE"))
	linux.CASetting = cmp.Or(c.String("linux-ca-setting"), linux.CASetting, os.Getenv("FO_LINUX_CA_SETTING"))
	linux.AppImageRuntime = cmp.Or(c.String("linux-appimage-runtime"), linux.AppImageRuntime)
	linux.PortableTools = cmp.Or(c.String("linux-portable-tools"), os.Getenv("FO_LINUX_PORTABLE_TOOLS"))
}
