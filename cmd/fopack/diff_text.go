package main

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/audit/diff"
)

// printDiff goes from the detail to the verdict, which is what stays on the screen.
func printDiff(w io.Writer, report *diff.Report, everyFile bool) {
	line := func(indent int, format string, args ...any) {
		_, _ = fmt.Fprintln(w, strings.Repeat(" ", indent)+printable(fmt.Sprintf(format, args...)))
	}
	heading := func(format string, args ...any) {
		line(0, "")
		line(0, format, args...)
	}
	line(0, "%s -> %s", report.Old, report.New)
	outline := report.Outline()
	isEcho, echoes := echoesIn(report, outline), false
	for _, section := range slices.Concat(outline.Packs, outline.Files) {
		changes := section.Changes
		if !everyFile {
			changes = slices.DeleteFunc(slices.Clone(changes), isEcho)
		}
		echoes = echoes || len(changes) < len(section.Changes)
		if len(changes) > 0 || len(section.Changes) == 0 {
			heading("%s", section.Heading)
			printChanges(line, changes)
		}
	}
	for _, topic := range outline.Topics {
		heading("%s", topic.Heading)
		for _, text := range topic.Lines {
			line(2, "%s", text)
		}
		line(2, "(in %s)", strings.Join(topic.In, ", "))
	}
	if echoes {
		heading("Other files differ only because they hold these changes; --verbose lists them.")
	}
	printDownloads(w, report)
	line(0, "")
	printFindings(w, report.Notes, report.Findings)
	if len(report.Notes)+len(report.Findings) > 0 {
		line(0, "")
	}
	line(0, "%s", report.Verdict())
}

// echoesIn returns a test for the changes that tell nothing new: that of a pack whose entries are listed,
// and that of a program or a config whose settings and embedded files are.
func echoesIn(report *diff.Report, outline diff.Outline) func(diff.Change) bool {
	listed := map[string]bool{}
	for _, pack := range report.Packs {
		listed[pack.Name] = listed[pack.Name] || len(pack.Entries) > 0
	}
	for _, topic := range outline.Topics {
		for _, name := range topic.In {
			listed[name] = true
		}
	}
	return func(change diff.Change) bool {
		return change.Kind == diff.Changed && listed[path.Base(change.Path)] &&
			!slices.ContainsFunc(change.Details, func(detail string) bool { return detail != "config" && detail != "embedded resources" })
	}
}

func printChanges(line func(indent int, format string, args ...any), changes []diff.Change) {
	for _, change := range changes {
		name := change.Path
		if change.Kind == diff.Renamed {
			name = change.OldPath + " -> " + name
		}
		line(2, "%-7s  %s  (%s)", change.Kind, name, change.Sizes())
		for _, detail := range change.Details {
			line(len("  changed    "), "%s", detail)
		}
	}
}

// printDownloads has one heading for the clients that fetch the same.
func printDownloads(w io.Writer, report *diff.Report) {
	var downloads []table
	var clients [][]string
	for _, client := range report.Clients {
		download := downloadOf(client, report.Link)
		at := slices.IndexFunc(downloads, func(other table) bool { return slices.EqualFunc(other, download, slices.Equal) })
		if at < 0 {
			at, downloads, clients = len(downloads), append(downloads, download), append(clients, nil)
		}
		clients[at] = append(clients[at], client.Label())
	}
	for i, download := range downloads {
		download.writeUnder(w, "Download of "+strings.Join(clients[i], ", "))
	}
}

func downloadOf(client diff.Client, link diff.Link) (rows table) {
	for _, fetch := range client.Fetches {
		rows.row(string(fetch.Method), fetch.Name+"  "+diff.Cost{Bytes: fetch.Bytes}.Size())
	}
	total := func(cost diff.Cost, condition string) {
		rows.row("total", fmt.Sprintf("%s, %s at %s%s", cost.Size(), cost.Time(), link, condition))
	}
	if client.WithoutRuntime == nil {
		total(client.Download, "")
	} else {
		total(*client.WithoutRuntime, ", if the compatibility string is the same")
		total(client.Download, ", if it changed (it is unknown)")
	}
	return rows
}
