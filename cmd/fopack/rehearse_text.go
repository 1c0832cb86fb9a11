package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fopack/fopack/internal/audit/rehearse"
	"github.com/fopack/fopack/internal/update/updater"
)

func (r rehearseResult) print(w io.Writer) {
	var sides table
	for _, old := range r.Olds {
		sides.row("from", old.String())
	}
	sides.row("to", r.New.String())
	sides.write(w, 0)
	cases := 0
	for _, client := range r.Clients {
		writeRehearsed(w, client)
		cases += len(client.Cases)
	}
	if len(r.Notes)+len(r.Findings) > 0 {
		_, _ = fmt.Fprintln(w)
	}
	printFindings(w, r.Notes, r.Findings)
	verdict := "NOT PASSED"
	if r.Passed {
		verdict = "PASSED"
	}
	if !r.Signed {
		verdict += ", UNSIGNED"
	} else if !r.OldSigned {
		verdict += ", OLD NOT AUTHENTICATED"
	}
	if r.NoServer {
		verdict += ", NO SERVER"
	}
	verdict += ": " + english.Plural(cases, "case", "") + " of " + english.Plural(len(r.Clients), "client", "")
	if open := r.Findings.IDs(false); len(open) > 0 {
		verdict += "; findings: " + strings.Join(open, ", ")
	}
	if len(r.Accepted) > 0 {
		verdict += "; accepted: " + strings.Join(r.Accepted, ", ")
	}
	_, _ = fmt.Fprintf(w, "\n%s\n", printable(verdict))
}

// writeRehearsed prints a client's cases, each portable one beside the installed one that follows it.
func writeRehearsed(w io.Writer, client rehearse.Client) {
	_, _ = fmt.Fprintf(w, "\n%s\n", printable(client.Label(" ("+client.Target+")")))
	if len(client.AlsoFor) > 0 {
		_, _ = fmt.Fprintf(w, "  the same as in %s\n", printable(strings.Join(client.AlsoFor, ", ")))
	}
	for _, note := range client.Notes {
		_, _ = fmt.Fprintf(w, "  ! %s\n", printable(note))
	}
	var matrix table
	for i, c := range client.Cases {
		if i == 0 || c.Outdated != client.Cases[i-1].Outdated {
			compatibility := "unchanged"
			if c.Outdated {
				compatibility = "changed"
			}
			matrix.row("compatibility "+compatibility, "portable", "installed")
		}
		if !c.Installed {
			matrix.row("  " + c.Scenario)
		}
		matrix[len(matrix)-1] = append(matrix[len(matrix)-1], caseOutcome(c))
	}
	matrix.write(w, 2)
}

func caseOutcome(c rehearse.Case) string {
	switch {
	case c.Problem != "":
		return "FAILED"
	case c.Finding != "":
		return "STRANDED"
	case slices.Contains(c.Results, updater.PlatformUnsupported):
		return "told to update by hand"
	}
	return "ok " + formatSize(c.Fetched)
}
