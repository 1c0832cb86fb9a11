package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/pack"
)

func init() { register(newCheckCommand) }

func newCheckCommand() *cli.Command {
	return &cli.Command{
		Name:  "check",
		Usage: "find every problem that a build would meet, and print the plan",
		Description: `Runs the checks that build starts with, and writes nothing. It takes the flags
of build. With --verbose the plan lists every file and where it comes from.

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
	heading := func(title string, rows int) {
		if rows > 0 {
			fmt.Fprintf(table, "\n%s\n", title)
		}
	}
	heading("Packs", len(plan.Packs))
	for _, baked := range plan.Packs {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", baked.Name, cmp.Or(baked.Side, "both sides"), countFiles(baked.Files), formatSize(baked.Size))
	}
	heading("Binaries (bytes used of each patch area)", len(plan.Binaries))
	for _, binary := range plan.Binaries {
		fmt.Fprintf(table, "  %s", binary.Name)
		for _, area := range binary.Areas {
			fmt.Fprintf(table, "\t%s %d/%d", area.Name, area.Used, area.Capacity)
		}
		fmt.Fprintf(table, "\t%s\n", binary.From)
	}
	heading("Packages", len(plan.Packages))
	listFiles := func(files []pack.FileSummary) {
		for _, file := range files {
			fmt.Fprintf(table, "    %s\t%s\n", file.Path, file.From)
		}
	}
	for _, pkg := range plan.Packages {
		var artifacts []string
		for _, artifact := range pkg.Artifacts {
			artifacts = append(artifacts, artifactName(pkg.Package, artifact))
		}
		fmt.Fprintf(table, "  %s (%s)\n", strings.Join(artifacts, ", "), countFiles(len(pkg.Files)))
		if everyFile {
			listFiles(pkg.Files)
		}
	}
	heading("Included", len(plan.Included))
	listFiles(plan.Included)
	fmt.Fprintln(table, "\nNo problems found.")
}

func countFiles(count int) string {
	if count == 1 {
		return "1 file"
	}
	return fmt.Sprintf("%d files", count)
}
