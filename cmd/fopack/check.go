package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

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
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "%s %s, profile %s\n", plan.Game, plan.Version, plan.Profile)
	for _, row := range [][2]string{
		{"layout", plan.Layout},
		{"config", cmp.Or(plan.Config, fomain.RootConfig)},
		{"build hash", plan.BuildHash},
		{"compatibility", cmp.Or(plan.Compatibility, "unknown")},
		{"signatures", cmp.Or(strings.Join(plan.Signatures, ", "), "none (UNSIGNED)")},
		{"output", plan.Output},
	} {
		fmt.Fprintf(table, "  %s\t%s\n", row[0], row[1])
	}
	writePlanSection(table, "Packs", plan.Packs, writePlannedPack)
	writePlanSection(table, "Binaries (bytes used of each patch area)", plan.Binaries, writePlannedBinary)
	writePlanSection(table, "Packages", plan.Packages, func(w io.Writer, pkg pack.PackageSummary) { writePlannedPackage(w, pkg, everyFile) })
	if everyFile {
		writePlanSection(table, "Included", plan.Included, writePlannedFile)
	} else if len(plan.Included) > 0 {
		fmt.Fprintf(table, "  and %s included\n", countFiles(len(plan.Included)))
	}
	fmt.Fprintln(table)
	writeLeftOut(table, plan.LeftOut)
	fmt.Fprintln(table, "No problems found.")
}

func writePlanSection[Row any](w io.Writer, title string, rows []Row, write func(io.Writer, Row)) {
	if len(rows) > 0 {
		fmt.Fprintf(w, "\n%s\n", title)
	}
	for _, row := range rows {
		write(w, row)
	}
}

func writePlannedPack(w io.Writer, baked pack.PackSummary) {
	fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", baked.Name, cmp.Or(baked.Side, "both sides"), countFiles(baked.Files), formatSize(baked.Size))
}

func writePlannedBinary(w io.Writer, binary pack.BinarySummary) {
	fmt.Fprintf(w, "  %s", binary.Name)
	for _, area := range binary.Areas {
		fmt.Fprintf(w, "\t%s %d/%d", area.Name, area.Used, area.Capacity)
	}
	fmt.Fprintf(w, "\t%s\n", binary.From)
}

func writePlannedPackage(w io.Writer, pkg pack.PackageSummary, everyFile bool) {
	var artifacts []string
	for _, artifact := range pkg.Artifacts {
		artifacts = append(artifacts, artifactName(pkg.Package, artifact))
	}
	fmt.Fprintf(w, "  %s (%s)\n", strings.Join(artifacts, ", "), countFiles(len(pkg.Files)))
	if everyFile {
		for _, file := range pkg.Files {
			writePlannedFile(w, file)
		}
	}
}

func writePlannedFile(w io.Writer, file pack.FileSummary) {
	fmt.Fprintf(w, "    %s\t%s\n", file.Path, file.From)
}

func countFiles(count int) string {
	if count == 1 {
		return "1 file"
	}
	return fmt.Sprintf("%d files", count)
}
