package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/pack"
)

func newCheckCommand() *cli.Command {
	return &cli.Command{
		Name:  "check",
		Usage: "find every problem that a build would meet, and print the plan",
		Description: `Runs the checks that build starts with, and writes nothing. It takes the flags
of build. With --verbose the plan lists every file and where it comes from.

Example:
   fopack check --profile release`,
		Flags:  buildFlags(),
		Action: action(0, 0, runCheck),
	}
}

func runCheck(c *cli.Context, ui *console) error {
	request, err := buildRequest(c, ui)
	if err != nil {
		return err
	}
	defer closeRequest(request)
	plan, err := pack.Check(c.Context, request)
	if err != nil {
		return err
	}
	return printResult(ui, plan, func(w io.Writer) { writePlan(w, plan, ui.verbose) })
}

func writePlan(w io.Writer, plan *pack.Summary, everyFile bool) {
	fmt.Fprintf(w, "%s %s, profile %s\n", plan.Game, plan.Version, plan.Profile)
	table{
		{"layout", plan.Layout},
		{"config", cmp.Or(plan.Config, fomain.RootConfig)},
		{"build hash", plan.BuildHash},
		{"compatibility", cmp.Or(plan.Compatibility, "unknown")},
		{"signatures", cmp.Or(strings.Join(plan.Signatures, ", "), "none (UNSIGNED)")},
		{"output", plan.Output},
	}.write(w, 2)
	var packs table
	for _, baked := range plan.Packs {
		packs.row(baked.Name, cmp.Or(baked.Side, "both sides"), countFiles(baked.Files), formatSize(baked.Size))
	}
	packs.writeUnder(w, "Packs")
	plannedBinaries(plan.Binaries).writeUnder(w, "Binaries (bytes used of each patch area)")
	if len(plan.Packages) > 0 {
		fmt.Fprint(w, "\nPackages\n")
	}
	for _, pkg := range plan.Packages {
		var artifacts []string
		for _, artifact := range pkg.Artifacts {
			artifacts = append(artifacts, artifactName(pkg.Package, artifact))
		}
		fmt.Fprintf(w, "  %s (%s)\n", strings.Join(artifacts, ", "), countFiles(len(pkg.Files)))
		if everyFile {
			plannedFiles(pkg.Files).write(w, 4)
		}
	}
	if len(plan.Included) > 0 && everyFile {
		fmt.Fprint(w, "\nIncluded\n")
		plannedFiles(plan.Included).write(w, 4)
	} else if len(plan.Included) > 0 {
		fmt.Fprintf(w, "  and %s included\n", countFiles(len(plan.Included)))
	}
	fmt.Fprintln(w)
	writeLeftOut(w, plan.LeftOut)
	fmt.Fprintln(w, "No problems found.")
}

func plannedBinaries(binaries []pack.BinarySummary) (rows table) {
	var areas []string // a column each
	for _, binary := range binaries {
		for _, area := range binary.Areas {
			if !slices.Contains(areas, area.Name) {
				areas = append(areas, area.Name)
			}
		}
	}
	for i, binary := range binaries {
		if i == 0 {
			rows.row(slices.Concat([]string{""}, areas)...)
		}
		uses := make([]string, len(areas))
		for _, area := range binary.Areas {
			uses[slices.Index(areas, area.Name)] = fmt.Sprintf("%d/%d", area.Used, area.Capacity)
		}
		rows.row(slices.Concat([]string{binary.Name}, uses, []string{binary.From})...)
	}
	return rows
}

func plannedFiles(files []pack.FileSummary) (rows table) {
	for _, file := range files {
		rows.row(file.Path, file.From)
	}
	return rows
}

func countFiles(count int) string { return english.Plural(count, "file", "") }
