package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/pack"
)

func newBuildCommand() *cli.Command {
	return &cli.Command{
		Name:  "build",
		Usage: "build a profile's release",
		Description: `Checks everything, makes the packs, patches and signs the binaries, writes the
packages and signs release.json. The output is replaced whole or not at all.

Example:
   fopack build --profile release
   fopack build --binaries-from releases/1.4.0`,
		Flags:  buildFlags(),
		Action: action(0, 0, runBuild),
	}
}

func buildFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "profile", Value: project.DefaultProfile, Usage: "use profile `P` of fopack.yaml"},
		&cli.StringFlag{Name: "output", Usage: "write the release to `DIR`", DefaultText: "the profile's output"},
		&cli.StringSliceFlag{Name: "input", Usage: "read the build's output from `DIR`, in place of inputs; may be repeated", KeepSpace: true},
		&cli.StringFlag{Name: "binaries-from", Usage: "take the binaries from `RELEASE`, and only the bake from the inputs"},
		&cli.StringSliceFlag{Name: "package", Usage: "build only the package `NAME`; may be repeated"},
		&cli.StringFlag{Name: "build-hash", Usage: "require that every input was built from `HASH`", DefaultText: "the bake's"},
		&cli.StringFlag{Name: "compatibility", Usage: "record `STRING`, which decides whether players get a new runtime", DefaultText: "the config's"},
		&cli.BoolFlag{Name: "unsigned", Usage: "sign nothing, and need no keys", DisableDefaultText: true},
		&cli.BoolFlag{Name: "no-cache", Usage: "neither read nor fill the cache", DisableDefaultText: true},
		forceFlag(),
		jobsFlag(),
	}, linuxFlags(), finishedFlags("--binaries-from"))
}

func projectRequest(ui *console, projectPath, profileName string) (pack.Request, error) {
	request, err := pack.Load(projectPath, profileName)
	request.Report = ui
	request.KeyPassword = func() ([]byte, error) { return askKeyPassword(ui, "Password of the release key") }
	request.CodePassword = func() ([]byte, error) {
		return ui.password("Password of the Authenticode key", "FOPACK_AUTHENTICODE_PASSWORD")
	}
	return request, err
}

// buildRequest leaves BinariesFrom open, for closeRequest.
func buildRequest(c *cli.Context, ui *console) (pack.Request, error) {
	if err := refuseEmpty(c, "output", "input", "binaries-from", "package", "build-hash", "compatibility"); err != nil {
		return pack.Request{}, err
	}
	request, err := projectRequest(ui, project.FileName, c.String("profile"))
	request.Force = c.Bool("force")
	if err != nil {
		return request, err
	}
	if output := c.String("output"); output != "" {
		request.Profile.Output = filepath.Clean(output)
	}
	if c.IsSet("input") {
		request.Project.Inputs = c.StringSlice("input")
	}
	applyLinuxFlags(c, &request.Profile.Linux)
	request.BuildHash, request.Compatibility = c.String("build-hash"), c.String("compatibility")
	request.Unsigned, request.NoCache, request.Jobs = c.Bool("unsigned"), c.Bool("no-cache"), c.Int("jobs")
	request.Only = c.StringSlice("package")
	if !c.IsSet("binaries-from") {
		for _, flag := range finishedFlags("") {
			if name := flag.Names()[0]; c.IsSet(name) {
				return request, fault.Usagef("--%s is about the release that --binaries-from names", name)
			}
		}
		return request, nil
	}
	leniency := vouchedOnly
	if request.Unsigned || request.Profile.Sign == nil {
		leniency = unlessSigned
	}
	request.BinariesFrom, err = openFinished(c, ui, c.String("binaries-from"), request.Profile, leniency)
	return request, err
}

func closeRequest(request pack.Request) {
	if request.BinariesFrom != nil {
		_ = request.BinariesFrom.Close() // it was only read
	}
}

func runBuild(c *cli.Context, ui *console) error {
	limitMemory()
	request, err := buildRequest(c, ui)
	if err != nil {
		return err
	}
	defer closeRequest(request)
	result, err := pack.Build(c.Context, request)
	if err != nil {
		return err
	}
	text := func(w io.Writer) { writeBuilt(w, result) }
	addJobSummary(ui, "fopack build", text)
	return printResult(ui, result, text)
}

func writeBuilt(w io.Writer, result *pack.Result) {
	release := result.Release
	state := "signed"
	if release.Signers.Release == nil {
		state = "UNSIGNED"
	}
	fmt.Fprintf(w, "Built %s %s, profile %s, %s, in %s\n", release.Game, release.Version, release.Profile, state+partialNote(release), result.Output)
	if from := release.BinariesFrom; from != nil {
		fmt.Fprintf(w, "Binaries from %s, profile %s, sha256:%s\n", printable(from.Version), printable(from.Profile), from.Identity)
	}
	writeArtifacts(w, release.Packages, release.Files)
	writeLeftOut(w, result.LeftOut)
	fmt.Fprintf(w, "Identity sha256:%s\n", result.Identity)
}

// partialNote follows the profile in a headline.
func partialNote(release *manifests.Release) string {
	if len(release.Omitted) > 0 {
		return ", PARTIAL"
	}
	return ""
}

func writeArtifacts(w io.Writer, packages []manifests.Package, files []manifests.File) {
	var artifacts table
	shown := map[manifests.Artifact]bool{}
	for _, pkg := range packages {
		for _, artifact := range pkg.Artifacts {
			if artifact.Kind.IsFile() && shown[artifact] {
				continue
			}
			shown[artifact] = true
			var size int64
			for _, file := range files {
				if pkg.Holds(artifact, file) {
					size += file.Size
				}
			}
			artifacts.row(artifactName(pkg, artifact), formatSize(size))
		}
	}
	artifacts.write(w, 2)
}

func artifactName(pkg manifests.Package, artifact manifests.Artifact) string {
	switch artifact.Kind {
	case manifests.Directory:
		return artifact.Path + "/"
	case manifests.Root:
		return "./ (" + pkg.Name + ")"
	}
	return artifact.Path
}

// writeLeftOut is part of the result, so that --quiet does not hide it.
func writeLeftOut(w io.Writer, packs []pack.LeftOut) {
	var total int
	var each []string
	for _, left := range packs {
		total, each = total+left.Files, append(each, fmt.Sprintf("%d of %s", left.Files, left.Pack))
	}
	if total > 0 {
		fmt.Fprintf(w, "Left out %s that Resources.usage.json does not list: %s\n", countFiles(total), strings.Join(each, ", "))
	}
}
