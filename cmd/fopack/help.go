package main

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

func init() {
	// The library's templates cannot fit the screen, and sort jobs and flags by name.
	cli.HelpPrinter = func(w io.Writer, _ string, subject any) {
		command, isCommand := subject.(*cli.Command)
		if app, isApp := subject.(*cli.App); !isCommand && isApp {
			command = &cli.Command{HelpName: app.Name, Usage: app.Usage, Description: app.Description, Subcommands: app.Commands, Flags: app.Flags}
		}
		writeHelp(w.(*screen), command)
	}
}

func writeHelp(to *screen, command *cli.Command) {
	// A pipe leads to a pager, and very long lines are hard to read.
	s := &screen{out: to.out, width: min(cmp.Or(to.width, 80), 100), colour: to.colour}
	heading := func(title string) {
		_ = s.show([]string{"", s.painted(strings.TrimSuffix(title, ":")+":", headingColours)})
	}
	_, _ = fmt.Fprintf(s, "%s: %s\n", command.HelpName, command.Usage)
	heading("Usage")
	subcommands := command.VisibleCommands()
	if len(subcommands) == 0 || len(command.VisibleFlags()) > len(commonFlags())+2 {
		_, _ = fmt.Fprintln(s, strings.TrimRight("  "+command.HelpName+" [options] "+command.ArgsUsage, " "))
	}
	if len(subcommands) > 0 {
		_, _ = fmt.Fprintf(s, "  %s COMMAND [options] [arguments]\n", command.HelpName)
	}
	for paragraph := range strings.SplitSeq(command.Description, "\n\n") {
		if title, list, isList := strings.Cut(paragraph, ":\n "); isList && !strings.Contains(title, "\n") {
			heading(title)
			writeExamples(s, list)
		} else if paragraph != "" {
			_ = s.show(append([]string{""}, wrapped(strings.ReplaceAll(paragraph, "\n", " "), s.width, 0)...))
		}
	}

	var groups helpGroups
	for _, subcommand := range subcommands {
		groups.add(cmp.Or(subcommand.Category, "Commands"), fmt.Sprintf("%-10s", subcommand.Name), subcommand.Usage)
	}
	groups = append(groups, helpGroup{title: "Options"})
	var common table
	for _, flag := range command.VisibleFlags() {
		name, meaning := describeFlag(flag)
		if slices.ContainsFunc(append(commonFlags(), cli.HelpFlag, cli.VersionFlag), func(f cli.Flag) bool { return f.String() == flag.String() }) {
			common.row(name, meaning)
		} else {
			groups.add(cmp.Or(flag.(cli.CategorizableFlag).GetCategory(), "Options"), name, meaning)
		}
	}
	groups = append(groups, helpGroup{"General options", common})
	if !strings.Contains(command.HelpName, " ") { // fopack itself
		groups = append(groups, helpGroup{"Exit codes", exitCodes})
	}
	for _, group := range groups {
		if len(group.rows) > 0 {
			heading(group.title)
			group.rows.write(s, 2)
		}
	}
}

type helpGroup struct {
	title string
	rows  table
}

// helpGroups keep the order in which commands and flags are declared.
type helpGroups []helpGroup

func (groups *helpGroups) add(title string, cells ...string) {
	at := slices.IndexFunc(*groups, func(group helpGroup) bool { return group.title == title })
	if at < 0 {
		at, *groups = len(*groups), append(*groups, helpGroup{title: title})
	}
	(*groups)[at].rows.row(cells...)
}

func describeFlag(flag cli.Flag) (name, meaning string) {
	name, meaning, _ = strings.Cut(flag.String(), "\t")
	name, _, _ = strings.Cut(name, " [ ") // the library spells out a repeat
	return name, strings.TrimSuffix(meaning, " (default: false)")
}

// writeExamples breaks a long command as a shell allows, so that it can be pasted.
func writeExamples(s *screen, examples string) {
	// A flag stays with its value.
	argument := regexp.MustCompile(`-\S+ (?:'[^']*'|[^-'\s]\S*)|'[^']*'|\S+`)
	for example := range strings.Lines(strings.ReplaceAll(examples, "\\\n", "")) {
		words := argument.FindAllString(example, -1)
		lines := []string{"  " + words[0]}
		for i, word := range words[1:] {
			last, room := &lines[len(lines)-1], s.width
			if i+2 < len(words) {
				room -= len(` \`)
			}
			if len(*last+" "+word) <= room {
				*last += " " + word
			} else {
				*last += ` \`
				lines = append(lines, "      "+word)
			}
		}
		_ = s.show(lines)
	}
}
