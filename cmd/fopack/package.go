package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/pack"
	"github.com/fopack/fopack/postfix"
)

func init() { register(newPackageCommand) }

func newPackageCommand() *cli.Command {
	text := func(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }
	list := func(name, usage string) cli.Flag {
		return &cli.StringSliceFlag{Name: name, Usage: usage + "; may be repeated", KeepSpace: true}
	}
	level := func(name, usage string) cli.Flag {
		return &cli.IntFlag{Name: name, Usage: usage, DefaultText: "the main config's"}
	}
	flags := []cli.Flag{
		text("maincfg", "the game's .fomain `FILE`"),
		text("buildhash", "the `HASH` that every input must carry"),
		text("devname", "the `NAME` that starts the build's file names"),
		text("nicename", "the file `NAME` that players see"),
		text("target", "`TARGET`: Server, Client, Mapper, Baker, AnimationViewer or ParticleViewer"),
		text("platform", "`PLATFORM`: Windows, Linux, macOS, Android or Web"),
		text("arch", "arch `KEYS` joined by +"),
		text("pack", "`TOKENS` joined by +"),
		text("config", "the sub-config's `NAME`; empty for the root"),
		list("input", "a build output `DIR`"),
		text("output", "the `DIR` that all parts share"),
		text("binary-output-postfix", "the build's `POSTFIX`"),
		list("expect-client-runtime", "fail unless the server can update `Platform:arch[:postfix]`"),
		level("resource-pack-compress-level", "`LEVEL` 0-9 for packs"),
		level("bundle-compress-level", "`LEVEL` 0-9 for archives and installers"),
		list("public-setting", "a secret-looking client setting `KEY` that is meant to be public"),
		&cli.StringFlag{Name: "engine", Usage: "the checkout `DIR` with the Web and Android templates", DefaultText: "Engine, beside the .fomain"},
		text("msi-version", "the installer's `VERSION`, in place of Common.GameVersion"),
		jobsFlag(),
		&cli.IntFlag{Name: "resource-pack-jobs", Value: 1, Hidden: true},
	}
	// The engine's build passes these. They tune its own packager, and change no output.
	for _, name := range []string{
		"resource-pack-hash-library", "zip-compress-level",
		"linux-portable-tools", "linux-extra-library", "linux-ca-setting", "linux-ca-bundle",
	} {
		flags = append(flags, &cli.StringFlag{Name: name, Hidden: true})
	}
	return &cli.Command{
		Name:  "package",
		Usage: "make one part, with the command line of the engine's package.py",
		Description: `Writes one package into a directory that other parts share, with no fopack.yaml
and no release.json. Flags take one dash or two.

  fopack package -maincfg Game.fomain -buildhash $HASH -devname Game -nicename MyGame \
    -target Client -platform Windows -arch win64 -pack Raw+Zip -config PublicGame \
    -input Output -output Output/Game-Public`,
		Flags:  flags,
		Action: action(0, 0, runPackage),
		Subcommands: []*cli.Command{{
			Name:  "include",
			Usage: "copy files into the shared directory and its SingleZip archive",
			Description: `  fopack package include -maincfg Game.fomain -input . -source 'Docs/*.txt' \
    -output Output/Game-Public -target Docs -singlezip Output/Game-Public.zip`,
			Flags: []cli.Flag{
				text("maincfg", "the game's .fomain `FILE`"),
				text("input", "the `DIR` where the pattern starts"),
				text("source", "the `PATTERN` of files and directories to copy"),
				text("output", "the `DIR` that all parts share"),
				text("target", "the `DIR` in the output that is replaced"),
				text("singlezip", "an archive `FILE` to update too, if it exists"),
			},
			Action: action(0, 0, runInclude),
		}},
	}
}

// requireFlags names every missing flag at once. Only -config and -output may be empty.
func requireFlags(c *cli.Context, names ...string) error {
	missing := slices.DeleteFunc(names, func(name string) bool {
		return c.IsSet(name) && (c.String(name) != "" || name == "config" || name == "output")
	})
	if len(missing) > 0 {
		return usageError(c, fmt.Errorf("missing -%s", strings.Join(missing, ", -")), false)
	}
	return nil
}

func partRequest(c *cli.Context, ui *console) pack.Request {
	return pack.Request{
		Project: &project.File{MainConfig: c.String("maincfg")},
		Profile: &project.Profile{Output: filepath.Clean(c.String("output"))},
		Report:  ui,
	}
}

func runPackage(c *cli.Context, ui *console) error {
	if err := requireFlags(c, "maincfg", "buildhash", "devname", "nicename", "target", "platform", "arch", "pack", "config", "input", "output"); err != nil {
		return err
	}
	declared, err := project.Declaration{
		Target: c.String("target"), Platform: c.String("platform"), Arch: c.String("arch"), Pack: c.String("pack"),
		Postfix: c.String("binary-output-postfix"), MSIVersion: c.String("msi-version"),
	}.Parse()
	problems := []error{err}
	level := func(name string) *int {
		if !c.IsSet(name) {
			return nil
		}
		if c.Int(name) < 0 || c.Int(name) > 9 {
			problems = append(problems, fault.Usagef("-%s is %d, expected 0 to 9", name, c.Int(name)))
		}
		return new(c.Int(name))
	}
	if c.Int("resource-pack-jobs") < 1 {
		problems = append(problems, fault.Usagef("-resource-pack-jobs is %d, expected 1 or more", c.Int("resource-pack-jobs")))
	}
	request := partRequest(c, ui)
	game := request.Project
	game.DevName, game.NiceName, game.Inputs = c.String("devname"), c.String("nicename"), c.StringSlice("input")
	game.Engine, game.PublicSettings = cmp.Or(c.String("engine"), engineBeside(game.MainConfig)), c.StringSlice("public-setting")
	request.Profile.Config, request.Profile.Packages = c.String("config"), []project.Package{declared}
	request.BuildHash, request.Jobs = c.String("buildhash"), c.Int("jobs")
	request.PackLevel, request.BundleLevel = level("resource-pack-compress-level"), level("bundle-compress-level")
	for _, text := range c.StringSlice("expect-client-runtime") {
		expected, err := parseExpectedClient(text)
		request.Expected, problems = append(request.Expected, expected), append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	result, err := pack.BuildPart(c.Context, request)
	if err != nil {
		return err
	}
	return printResult(ui, result, func(w io.Writer) {
		for _, artifact := range result.Packages[0].Artifacts {
			fmt.Fprintf(w, "[Package] wrote %s\n", filepath.Join(result.Output, artifact.Path))
		}
	})
}

func engineBeside(mainConfig string) string {
	engine := filepath.Join(filepath.Dir(mainConfig), "Engine")
	if _, err := os.Stat(engine); err != nil {
		return ""
	}
	return engine
}

func parseExpectedClient(text string) (expected pack.ExpectedClient, err error) {
	fields := strings.Split(text, ":")
	if len(fields) < 2 || len(fields) > 3 {
		return expected, fault.Usagef("-expect-client-runtime is %q, expected Platform:arch[:postfix]", text)
	}
	expected.Postfix = strings.Join(fields[2:], "")
	if expected.Platform, err = postfix.ParsePlatform(fields[0]); err == nil {
		expected.Arch, err = postfix.ParseArch(expected.Platform, fields[1])
	}
	if _, known := postfix.UpdateTarget(expected.Platform, expected.Arch); err == nil && !known {
		err = fmt.Errorf("the engine has no update target for %s %s", expected.Platform, expected.Arch)
	}
	if err != nil {
		return expected, fault.Usagef("-expect-client-runtime %s: %w", text, err)
	}
	return expected, nil
}

func runInclude(c *cli.Context, ui *console) error {
	if err := requireFlags(c, "maincfg", "input", "source", "output", "target", "singlezip"); err != nil {
		return err
	}
	include, err := project.Include{Source: c.String("source"), Target: c.String("target")}.Clean()
	if err != nil {
		return err
	}
	request := partRequest(c, ui)
	request.Profile.Include = []project.Include{include}
	result, err := pack.IncludePart(c.Context, request, c.String("input"), c.String("singlezip"))
	if err != nil {
		return err
	}
	return printResult(ui, result, func(w io.Writer) {
		fmt.Fprintf(w, "[Package] included %s in %s\n", countFiles(len(result.Files)), filepath.Join(result.Output, include.Target))
	})
}
