package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
)

// flagsFirst rewrites a command line as command, flags, arguments: the only order that urfave/cli parses.
func flagsFirst(app *cli.App, args []string) []string {
	var path, flags, operands []string
	subcommands, known := app.Commands, app.Flags
	isHelp, asksForHelp := func(flag string) bool { return flag == "--help" || flag == "-help" || flag == "-h" }, false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if len(path)+len(operands) == 0 && (arg == "help" || arg == "h") {
			arg = "--help"
		}
		switch {
		case arg == "--":
			operands = append(operands, args[i+1:]...)
			i = len(args)
		case len(arg) > 1 && arg[0] == '-':
			flags, asksForHelp = append(flags, arg), asksForHelp || isHelp(arg)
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
	// The library would take an argument for the name of a command to explain.
	if len(operands) > 0 && asksForHelp {
		if len(subcommands) > 0 { // so that the unknown command is named
			flags = slices.DeleteFunc(flags, isHelp)
		} else {
			operands = nil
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

// refuseEmpty fails for a flag that was given no text. That is an unset variable in a script, and must not mean the default.
func refuseEmpty(c *cli.Context, names ...string) error {
	for _, name := range names {
		if c.IsSet(name) && (c.String(name) == "" || slices.Contains(c.StringSlice(name), "")) {
			return fault.Usagef("--%s is empty", name)
		}
	}
	return nil
}
