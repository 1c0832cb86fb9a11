package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/pack"
)

func newIncludeCommand() *cli.Command {
	return &cli.Command{
		Name:  "include",
		Usage: "copy files into the shared directory and its SingleZip archive",
		Description: `Example:
   fopack package include -maincfg Game.fomain -input . -source 'Docs/*.txt' \
    -output Output/Game-Public -target Docs -singlezip Output/Game-Public.zip`,
		Flags: []cli.Flag{
			textFlag("maincfg", "the game's .fomain `FILE`"),
			textFlag("input", "the `DIR` where the pattern starts"),
			textFlag("source", "the `PATTERN` of files and directories to copy"),
			textFlag("output", "the `DIR` that all parts share"),
			textFlag("target", "the `DIR` in the output that is replaced"),
			textFlag("singlezip", "an archive `FILE` to update too, if it exists"),
		},
		Action: action(0, 0, runInclude),
	}
}

func runInclude(c *cli.Context, ui *console) error {
	if err := requireFlags(c, "maincfg", "input", "source", "output", "target", "singlezip"); err != nil {
		return err
	}
	include, err := project.Include{Source: c.String("source"), Target: c.String("target")}.Clean()
	if err != nil {
		return err
	}
	request := pack.Request{
		Project: &project.File{MainConfig: c.String("maincfg")},
		Profile: &project.Profile{Output: filepath.Clean(c.String("output")), Include: []project.Include{include}},
		Report:  ui,
	}
	result, err := pack.IncludePart(c.Context, request, c.String("input"), c.String("singlezip"))
	if err != nil {
		return err
	}
	return printResult(ui, result, func(w io.Writer) {
		fmt.Fprintf(w, "[Package] included %s in %s\n", countFiles(len(result.Files)), filepath.Join(result.Output, include.Target))
	})
}
