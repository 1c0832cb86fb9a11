package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/buildinfo"
	"github.com/fopack/fopack/internal/fault"
)

// commands lists every command by its job, in the order in which a team meets them.
func commands() []*cli.Command {
	job := func(name string, commands ...*cli.Command) []*cli.Command {
		for _, command := range commands {
			command.Category = name
		}
		return commands
	}
	return slices.Concat(
		job("Begin", newDemoCommand(), newInitCommand(), newKeygenCommand()),
		job("Build a release", newCheckCommand(), newBuildCommand(), newSignCommand()),
		job("Check it", newVerifyCommand(), newInspectCommand(), newDiffCommand(), newRehearseCommand()),
		job("Deliver it", newPublishCommand(), newPromoteCommand(), newPullCommand(), newListCommand(), newExportCommand(), newDeployCommand()),
		job("Update players", newServeCommand(), newUpdateCommand(), newDeltaCommand(), newApplyCommand()),
		job("Use a single tool", newPackageCommand(), newPackCommand(), newCacheCommand(), newCompletionCommand()),
	)
}

var exitCodes = table{
	{"0", "done; for verify, every check that the policy asks for ran and passed"},
	{"1", "the inputs or the release are wrong"},
	{"2", "the command line or fopack.yaml is wrong"},
	{"3", "could not finish or could not check"},
	{"130", "interrupted"},
}

func newApp(ui *console) *cli.App {
	app := &cli.App{
		Name:                      "fopack",
		Usage:                     "build, sign and verify releases of FOnline games",
		Description:               "Start with 'fopack demo'. For more on a command, run 'fopack COMMAND --help'.",
		Version:                   buildinfo.Version,
		Commands:                  commands(),
		Flags:                     commonFlags(),
		Writer:                    newScreen(ui.stdout),
		ErrWriter:                 ui.stderr,
		DisableSliceFlagSeparator: true,
		HideHelpCommand:           true, // flagsFirst turns it into --help
		Action:                    chooseCommand,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	finishCommands(app.Commands)
	return app
}

func finishCommands(commands []*cli.Command) {
	for _, command := range commands {
		command.Flags = append(command.Flags, commonFlags()...)
		command.OnUsageError = usageError
		// Without this, a file named "help" or "h" could not be an argument.
		command.HideHelpCommand = true
		if command.Action == nil {
			command.Action = chooseCommand
		}
		finishCommands(command.Subcommands)
	}
}

func commonFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "C", Usage: "run as if started in `DIR`"},
		&cli.BoolFlag{Name: "json", Usage: "print the result as JSON", DisableDefaultText: true},
		&cli.BoolFlag{Name: "quiet", Usage: "print no progress", DisableDefaultText: true},
		&cli.BoolFlag{Name: "verbose", Usage: "print every step", DisableDefaultText: true},
	}
}

// chooseCommand runs when the command line names no command, or an unknown one.
func chooseCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowSubcommandHelp(c)
	}
	var names []string
	for _, command := range c.Command.VisibleCommands() {
		names = append(names, command.Name)
	}
	return fault.Usagef("unknown command %q", c.Args().First()).Hintf("%s has: %s", c.Command.HelpName, strings.Join(names, ", "))
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fault.Usagef("%w", err).Hintf("see '%s --help'", c.Command.HelpName)
}

type consoleKey struct{}

// action applies the common flags and counts the arguments before it runs a command. A negative maxArgs means any number.
func action(minArgs, maxArgs int, runCommand func(*cli.Context, *console) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		ui := c.Context.Value(consoleKey{}).(*console)
		ui.started = true
		ui.json, ui.quiet, ui.verbose = c.Bool("json"), c.Bool("quiet"), c.Bool("verbose")
		if c.NArg() < minArgs {
			return usageError(c, fault.Usagef("missing argument: expected %s %s", c.Command.HelpName, c.Command.ArgsUsage), false)
		}
		if maxArgs >= 0 && c.NArg() > maxArgs {
			return usageError(c, fault.Usagef("unexpected argument %q", c.Args().Get(maxArgs)), false)
		}
		if dir := c.String("C"); dir != "" {
			if err := os.Chdir(dir); err != nil {
				return fault.Usagef("-C: %w", err)
			}
		}
		return runCommand(c, ui)
	}
}

// run executes one command line. It is the only place where an error becomes an exit code.
func run(ctx context.Context, args []string, ui *console) int {
	ui.interrupted = ctx.Done()
	app := newApp(ui)
	if len(args) > 1 && args[0] == completeRequest {
		for _, candidate := range completions(app, args[1:]) {
			fmt.Fprintln(ui.stdout, candidate)
		}
		return 0
	}
	err := app.RunContext(context.WithValue(ctx, consoleKey{}, ui), slices.Concat([]string{app.Name}, flagsFirst(app, args)))
	ui.endProgress()
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		err = interruption{}
	case !ui.started && fault.KindOf(err) != fault.Usage:
		err = fault.Usagef("%w", err)
	}
	ui.fail(err)
	return int(fault.KindOf(err))
}

type interruption struct{}

func (interruption) Error() string { return "interrupted" }
func (interruption) Unwrap() error { return context.Canceled }
