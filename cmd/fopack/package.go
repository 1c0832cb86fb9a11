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
)

func newPackageCommand() *cli.Command {
	return &cli.Command{
		Name:  "package",
		Usage: "make one part, with the command line of the engine's package.py",
		Description: `Writes one package into a directory that other parts share, with no fopack.yaml
and no release.json. Flags take one dash or two.

Example:
   fopack package -maincfg Game.fomain -buildhash $HASH -devname Game -nicename MyGame \
    -target Client -platform Windows -arch win64 -pack Raw+Zip -config PublicGame \
    -input Output -output Output/Game-Public`,
		Flags:       packageFlags(),
		Action:      action(0, 0, runPackage),
		Subcommands: []*cli.Command{newIncludeCommand()},
	}
}

func textFlag(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }

func packageFlags() []cli.Flag {
	list := func(name, usage string) cli.Flag {
		return &cli.StringSliceFlag{Name: name, Usage: usage + "; may be repeated", KeepSpace: true}
	}
	level := func(name, usage string) cli.Flag {
		return &cli.IntFlag{Name: name, Usage: usage, DefaultText: "the main config's"}
	}
	flags := []cli.Flag{
		textFlag("maincfg", "the game's .fomain `FILE`"),
		textFlag("buildhash", "the `HASH` that every input must carry"),
		textFlag("devname", "the `NAME` that starts the build's file names"),
		textFlag("nicename", "the file `NAME` that players see"),
		textFlag("target", "`TARGET`: Server, Client, Mapper, Baker, AnimationViewer or ParticleViewer"),
		textFlag("platform", "`PLATFORM`: Windows, Linux, macOS, Android or Web"),
		textFlag("arch", "arch `KEYS` joined by +"),
		textFlag("pack", "`TOKENS` joined by +"),
		textFlag("config", "the sub-config's `NAME`; empty for the root"),
		list("input", "a build output `DIR`"),
		textFlag("output", "the `DIR` that all parts share"),
		textFlag("binary-output-postfix", "the build's `POSTFIX`"),
		list("expect-client-runtime", "fail unless the server can update `Platform:arch[:postfix]`"),
		level("resource-pack-compress-level", "`LEVEL` 0-9 for packs"),
		level("bundle-compress-level", "`LEVEL` 0-9 for archives and installers"),
		list("public-setting", "a secret-looking client setting `KEY` that is meant to be public"),
		&cli.StringFlag{Name: "engine", Usage: "the engine's checkout `DIR`, for Web, Android and AppDirs", DefaultText: "Engine, beside the .fomain"},
		textFlag("msi-version", "the installer's `VERSION`, in place of Common.GameVersion"),
		textFlag("bundle-id", "the `ID` of a macOS bundle, such as com.example.game"),
		jobsFlag(),
		&cli.IntFlag{Name: "resource-pack-jobs", Value: 1, Hidden: true},
	}
	// The engine's build passes these. They tune its own packager, and change no output.
	for _, name := range []string{"resource-pack-hash-library", "zip-compress-level"} {
		flags = append(flags, &cli.StringFlag{Name: name, Hidden: true})
	}
	return append(flags, linuxFlags()...)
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

func runPackage(c *cli.Context, ui *console) error {
	limitMemory()
	err := requireFlags(c, "maincfg", "buildhash", "devname", "nicename", "target", "platform", "arch", "pack", "config", "input", "output")
	if err != nil {
		return err
	}
	request, err := partRequest(c, ui)
	if err != nil {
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
		writeLeftOut(w, result.LeftOut)
	})
}

// partRequest turns the flags into a project with one profile of one package.
func partRequest(c *cli.Context, ui *console) (pack.Request, error) {
	declared, declaredErr := project.Declaration{
		Target: c.String("target"), Platform: c.String("platform"), Arch: c.String("arch"), Pack: c.String("pack"),
		Postfix: c.String("binary-output-postfix"), MSIVersion: c.String("msi-version"), BundleID: c.String("bundle-id"),
	}.Parse()
	packLevel, packErr := givenLevel(c, "resource-pack-compress-level")
	bundleLevel, bundleErr := givenLevel(c, "bundle-compress-level")
	request := pack.Request{
		Project: &project.File{
			MainConfig: c.String("maincfg"), DevName: c.String("devname"), NiceName: c.String("nicename"), Inputs: c.StringSlice("input"),
			Engine: cmp.Or(c.String("engine"), engineBeside(c.String("maincfg"))), PublicSettings: c.StringSlice("public-setting"),
		},
		Profile: &project.Profile{
			Config: c.String("config"), Output: filepath.Clean(c.String("output")), Packages: []project.Package{declared},
		},
		BuildHash: c.String("buildhash"), PackLevel: packLevel, BundleLevel: bundleLevel, Jobs: c.Int("jobs"), Report: ui,
	}
	applyLinuxFlags(c, &request.Profile.Linux)
	problems := []error{declaredErr, packErr, bundleErr}
	if jobs := c.Int("resource-pack-jobs"); jobs < 1 {
		problems = append(problems, fault.Usagef("-resource-pack-jobs is %d, expected 1 or more", jobs))
	}
	for _, text := range c.StringSlice("expect-client-runtime") {
		expected, err := project.ParseExpectedClient(text)
		if request.Profile.Expected = append(request.Profile.Expected, expected); err != nil {
			problems = append(problems, fault.Usagef("-expect-client-runtime %w", err))
		}
	}
	return request, errors.Join(problems...)
}

// givenLevel returns nil for a compression level that is left to the main config.
func givenLevel(c *cli.Context, name string) (*int, error) {
	if !c.IsSet(name) {
		return nil, nil
	}
	level := c.Int(name)
	if level < 0 || level > 9 {
		return nil, fault.Usagef("-%s is %d, expected 0 to 9", name, level)
	}
	return &level, nil
}

func engineBeside(mainConfig string) string {
	engine := filepath.Join(filepath.Dir(mainConfig), "Engine")
	if _, err := os.Stat(engine); err != nil {
		return ""
	}
	return engine
}
