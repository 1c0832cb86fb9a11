package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/audit/trust"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/signing"
)

func acceptFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "accept", Usage: "let the finding with this `ID` pass, or all of its kind; may be repeated"}
}

// acceptedIDs also takes a list with commas, but for one in a finding's subject.
func acceptedIDs(c *cli.Context) (ids []string, err error) {
	for _, value := range c.StringSlice("accept") {
		for i, id := range strings.Split(value, ",") {
			if err := finding.CheckID(strings.TrimSpace(id)); err == nil {
				ids = append(ids, strings.TrimSpace(id))
			} else if i > 0 && strings.Contains(ids[len(ids)-1], ":") {
				ids[len(ids)-1] += "," + id
			} else {
				return nil, fault.In("--accept", err)
			}
		}
	}
	return ids, nil
}

func acceptFindings(ui *console, findings finding.List, ids []string) {
	for _, id := range ids {
		if !findings.Accept(id) {
			ui.Warnf("--accept %s: this release has no such finding; take it out, or it lets a later one pass", id)
		}
	}
}

// signersTrusted looks up the trusted keys even under --unsigned, since they tell a rotation.
func signersTrusted(c *cli.Context, ui *console, releaseName string) func() (*signing.Trust, error) {
	return sync.OnceValues(func() (*signing.Trust, error) {
		policy, err := trust.Wishes{Profile: c.String("profile"), Trust: project.Trust{Key: c.String("key")}}.Policy(releaseName, ui)
		return policy.Trust, err
	})
}

func printFindings(w io.Writer, notes []string, findings finding.List) {
	line := func(format string, args ...any) { _, _ = fmt.Fprintln(w, printable(fmt.Sprintf(format, args...))) }
	for _, note := range notes {
		line("note: %s", note)
	}
	for _, f := range findings {
		label := "STRANDS PLAYERS"
		if f.Accepted {
			label = "accepted"
		}
		line("%s: %s", label, f.Problem)
		facts := table{{"id", f.ID}, {"hits", strings.Join(f.Players, ", ")}}
		if f.Uncertain {
			facts.row("unsure", "a compatibility string is unknown")
		}
		facts.row("way out", f.WayOut)
		facts.write(w, 2)
	}
}

// withoutRepeats replaces the findings in err by their IDs, if the result has just told them on the same screen.
func withoutRepeats(ui *console, err error, findings finding.List) error {
	if ui.json || !ui.terminal || terminalWidth(ui.stdout) == 0 {
		return err
	}
	problems, told := fault.Split(err), fault.Split(findings.Err())
	others := slices.DeleteFunc(slices.Clone(problems), func(problem error) bool {
		// One of another kind has an exit code and a hint of its own.
		return fault.KindOf(problem) == fault.Input && slices.ContainsFunc(told, func(one error) bool { return one.Error() == problem.Error() })
	})
	if len(others) == len(problems) {
		return err
	}
	return errors.Join(append(others, fault.Inputf("not accepted: %s", strings.Join(findings.IDs(false), ", ")).
		Hintf("take the way out above, or let a finding pass with --accept ID"))...)
}
