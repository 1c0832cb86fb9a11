package main

import (
	"errors"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/diff"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/postfix"
)

func newDiffCommand() *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "show what changed, and what the update costs a player",
		ArgsUsage: "OLD NEW",
		Description: `OLD and NEW are releases (directories or oci:// references), packages or packs.
Lists the files, pack entries and settings that differ, gives the exact bytes that each
client's updater will fetch, and flags changes that would strand players.

Example:
   fopack diff dist/1.3.0 dist/release --link 56k --max-download 50MB --html diff.html`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "link", Value: "10mbit", Usage: "give times for a connection of `SPEED`, such as 56k, 10mbit or 5KB/s"},
			&cli.StringFlag{Name: "max-download", Usage: "fail if any client fetches more than `SIZE`, such as 50MB or 2GiB"},
			&cli.BoolFlag{Name: "strict", Usage: "fail if a change would strand players", DisableDefaultText: true},
			acceptFlag(),
			&cli.StringFlag{Name: "key", Usage: "take it for a rotation if the trust file `PUB` has the keys of both releases", DefaultText: "the profile's"},
			showServerValuesFlag(),
			&cli.StringFlag{Name: "html", Usage: "also write the report as one page to `FILE`"},
		}, registryFlags()...),
		Action: action(2, 2, runDiff),
	}
}

func runDiff(c *cli.Context, ui *console) error {
	options, err := diffOptions(c)
	if err != nil {
		return err
	}
	accepted, err := acceptedIDs(c)
	if err != nil {
		return err
	}
	options.Trust = signersTrusted(c, ui, c.Args().Get(1))
	var sides [2]*release.Release
	for i := range sides {
		if sides[i], err = openDiffSide(c, ui, i); err != nil {
			return err
		}
		defer func() { _ = sides[i].Close() }()
	}
	report, err := diff.Compare(c.Context, sides[0], sides[1], options)
	if err != nil {
		return err
	}
	acceptFindings(ui, report.Findings, accepted)
	if page := c.String("html"); page != "" {
		if err := report.WriteHTML(page); err != nil {
			return err
		}
	}
	text := func(w io.Writer) { printDiff(w, report, ui.verbose) }
	addJobSummary(ui, "fopack diff", text)
	if err := printResult(ui, report, text); err != nil {
		return err
	}
	return withoutRepeats(ui, diffGate(report, c.Bool("strict")), report.Findings)
}

func diffOptions(c *cli.Context) (options diff.Options, err error) {
	options.ShowServerValues = c.Bool("show-server-values")
	if options.Link, err = diff.ParseLink(c.String("link")); err != nil {
		return options, fault.Usagef("--link: %w", err)
	}
	if c.IsSet("max-download") {
		limit, err := humanize.ParseBytes(c.String("max-download"))
		if err != nil || limit > math.MaxInt64 {
			return options, fault.Usagef("--max-download: %q is not a size such as 50MB or 2GiB", c.String("max-download"))
		}
		options.MaxDownload = new(int64(limit))
	}
	return options, nil
}

func openDiffSide(c *cli.Context, ui *console, index int) (*release.Release, error) {
	old, updated := c.Args().Get(0), c.Args().Get(1)
	switch {
	case postfix.IsPack(strings.ToLower(old)) != postfix.IsPack(strings.ToLower(updated)):
		return nil, fault.Usagef("only one of %s and %s is a pack", old, updated).Hintf("compare a pack with a pack")
	case postfix.IsPack(strings.ToLower(old)):
		return diff.OpenPack(c.Args().Get(index), strings.TrimSuffix(filepath.Base(updated), filepath.Ext(updated))+postfix.PackExtension)
	}
	return openRelease(c, ui, c.Args().Get(index))
}

func diffGate(report *diff.Report, strict bool) error {
	var problems []error
	if report.MaxDownload != nil && len(report.Clients) == 0 {
		problems = append(problems, fault.Unavailablef("--max-download was not checked: %s has no client that %s updates",
			report.Old.Name, report.New.Name))
	}
	for _, client := range report.Clients {
		if client.OverLimit {
			problems = append(problems, fault.Inputf("%s fetches %s, and --max-download allows %s",
				client.Label(), client.Download.Size(), diff.Cost{Bytes: *report.MaxDownload}.Size()))
		}
	}
	if strict && len(report.MissingServers) > 0 {
		problems = append(problems, fault.Unavailablef("the new release lacks %s, so --strict cannot tell that nobody is stranded", strings.Join(report.MissingServers, ", ")).
			Hintf("name a copy that has its servers"))
	}
	if strict {
		problems = append(problems, report.Findings.Err())
	}
	return errors.Join(problems...)
}
