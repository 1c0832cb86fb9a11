package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/project/scaffold"
)

func newInitCommand() *cli.Command {
	return &cli.Command{
		Name:  "init",
		Usage: "write fopack.yaml from the game's DefinePackage calls",
		Description: `Reads the game's names and packages from its CMake files, without running CMake, and
writes fopack.yaml with one profile for each package. What cannot be resolved or built
is left out and marked with a FIX comment. An existing fopack.yaml is never overwritten.
It says whether the engine has the classic or the current layout, and fails if it is too old.

Example:
   fopack init
   fopack init --from ../game/CMakeLists.txt`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "from", Value: "CMakeLists.txt", Usage: "the game's top-level CMake `FILE`", TakesFile: true},
		},
		Action: action(0, 0, runInit),
	}
}

func runInit(c *cli.Context, ui *console) error {
	result, err := scaffold.Write(project.FileName, c.String("from"))
	if err != nil {
		return err
	}
	for _, mark := range result.Marks {
		ui.Warnf("%s:%d: %s", result.Path, mark.Line, mark.Problem)
	}
	return printResult(ui, result, func(w io.Writer) {
		facts := table{{"engine", result.Engine.Describe()}, {"wrote", result.Path}}
		if len(result.Marks) > 0 {
			facts.row("to fix", fmt.Sprintf("%d, marked with FIX", len(result.Marks)))
		}
		if len(result.Profiles) > 0 {
			facts.row("profiles", strings.Join(result.Profiles, ", "))
			facts.row("next", "fopack check --profile "+result.Profiles[0])
		}
		facts.write(w, 0)
	})
}
