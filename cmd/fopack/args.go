package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst rewrites a command line as command, flags, arguments: the only order that urfave/cli parses.
func flagsFirst(app *cli.App, args []string) []string {
	var path, flags, operands []string
	subcommands, known := app.Commands, app.Flags
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--":
			operands = append(operands, args[i+1:]...)
			i = len(args)
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
			if !takesValue(known, strings.TrimLeft(arg, "-")) {
				continue
			}
			if i++; i == len(args) {
				return slices.Concat(path, flags) // the parser names the flag that lacks its value
			}
			flags = append(flags, args[i])
		default:
			found := slices.IndexFunc(subcommands, func(c *cli.Command) bool { return c.HasName(arg) })
			if found < 0 || len(operands) > 0 {
				operands = append(operands, arg)
				continue
			}
			path = append(path, arg)
			subcommands, known = subcommands[found].Subcommands, subcommands[found].Flags
		}
	}
	if len(operands) > 0 {
		flags = append(flags, "--")
	}
	return slices.Concat(path, flags, operands)
}

func takesValue(flags []cli.Flag, name string) bool {
	return slices.ContainsFunc(flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}
