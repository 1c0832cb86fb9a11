package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/audit/diff"
)

// printDiff goes from the detail to the verdict, which is what stays on the screen.
func printDiff(w io.Writer, report *diff.Report) {
	line := func(depth int, format string, args ...any) {
		_, _ = fmt.Fprintln(w, strings.Repeat("  ", depth)+printable(fmt.Sprintf(format, args...)))
	}
	heading := func(format string, args ...any) {
		line(0, "")
		line(0, format, args...)
	}
	line(0, "%s -> %s", report.Old, report.New)
	outline := report.Outline()
	for _, section := range slices.Concat(outline.Packs, outline.Files) {
		heading("%s", section.Heading)
		printChanges(line, section.Changes)
	}
	for _, topic := range outline.Topics {
		heading("%s", topic.Heading)
		for _, text := range topic.Lines {
			line(1, "%s", text)
		}
		line(1, "(in %s)", strings.Join(topic.In, ", "))
	}
	for _, client := range report.Clients {
		heading("Download of %s", client.Label())
		printDownload(line, client, report.Link)
	}
	line(0, "")
	printFindings(w, report.Notes, report.Findings)
	line(0, "%s", report.Verdict())
}

type linePrinter func(depth int, format string, args ...any)

func printChanges(line linePrinter, changes []diff.Change) {
	for _, change := range changes {
		name := change.Path
		if change.Kind == diff.Renamed {
			name = change.OldPath + " -> " + name
		}
		line(1, "%-7s  %s  (%s)", change.Kind, name, change.Sizes())
		for _, detail := range change.Details {
			line(6, "%s", detail)
		}
	}
}

func printDownload(line linePrinter, client diff.Client, link diff.Link) {
	for _, fetch := range client.Fetches {
		line(1, "%-7s  %s  %s", fetch.Method, fetch.Name, diff.Cost{Bytes: fetch.Bytes}.Size())
	}
	total := func(cost diff.Cost, condition string) {
		line(1, "%-7s  %s, %s at %s%s", "total", cost.Size(), cost.Time(), link, condition)
	}
	if client.WithoutRuntime == nil {
		total(client.Download, "")
		return
	}
	total(*client.WithoutRuntime, ", if the compatibility string is the same")
	total(client.Download, ", if it changed (it is unknown)")
}
