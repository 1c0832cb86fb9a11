package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
)

func newCompletionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a script that completes commands and flags in a shell",
		ArgsUsage: "bash|zsh|fish|powershell",
		Description: `Put the line for your shell into its start-up file, such as ~/.bashrc. That of zsh is like that of bash.

Example:
   source <(fopack completion bash)
   fopack completion fish | source
   fopack completion powershell | Out-String | Invoke-Expression`,
		Action: action(1, 1, runCompletion),
	}
}

// completeRequest starts the command line with which the scripts ask for candidates. Nothing after it is run.
const completeRequest = "__complete"

func runCompletion(c *cli.Context, ui *console) error {
	var script string
	switch shell := c.Args().First(); shell {
	case "bash":
		script = `_fopack() {
  COMPREPLY=($(fopack __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "=${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _fopack fopack`
	case "zsh":
		script = `_fopack() {
  local -a found=(${(f)"$(fopack __complete "${(@)words[2,CURRENT-1]}" "=${words[CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _fopack fopack`
	case "fish":
		script = `complete -c fopack -a '(fopack __complete (commandline -opc)[2..-1] "="(commandline -ct))'`
	case "powershell":
		script = `Register-ArgumentCompleter -Native -CommandName fopack -ScriptBlock {
  param($word, $ast, $cursor)
  $before = @($ast.CommandElements | Select-Object -Skip 1 | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { "$_" })
  fopack __complete @before "=$word"
}`
	default:
		return fault.Usagef("unknown shell %q, expected %s", shell, c.Command.ArgsUsage)
	}
	return printResult(ui, script, func(w io.Writer) { fmt.Fprintln(unfolded(w), script) })
}

// completions returns the commands or flags that can finish the last word. None leaves the shell to offer files.
// That word arrives behind "=", because not every shell passes an empty argument.
func completions(app *cli.App, words []string) (candidates []string) {
	commands, flags := app.VisibleCommands(), app.VisibleFlags()
	partial := strings.TrimPrefix(words[len(words)-1], "=")
	for i := 0; i < len(words)-1; i++ {
		if at := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(words[i]) }); at >= 0 {
			commands, flags = commands[at].VisibleCommands(), commands[at].VisibleFlags()
		} else if strings.HasPrefix(words[i], "-") && takesValue(flags, strings.TrimLeft(words[i], "-")) {
			if i++; i == len(words)-1 {
				return nil
			}
		}
	}
	for _, command := range commands {
		candidates = append(candidates, command.Name)
	}
	if strings.HasPrefix(partial, "-") {
		for _, flag := range flags {
			candidates = append(candidates, dashed(flag.Names()[0]))
		}
	}
	return slices.DeleteFunc(candidates, func(candidate string) bool { return !strings.HasPrefix(candidate, partial) })
}

func dashed(flagName string) string {
	if len(flagName) == 1 {
		return "-" + flagName
	}
	return "--" + flagName
}
