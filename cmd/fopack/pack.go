package main

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/packfile"
)

func newPackCommand() *cli.Command {
	return &cli.Command{
		Name:        "pack",
		Usage:       "create, list, verify or extract one resource pack",
		Subcommands: []*cli.Command{newPackCreateCommand(), newPackListCommand(), newPackVerifyCommand(), newPackExtractCommand()},
	}
}

func newPackCreateCommand() *cli.Command {
	return &cli.Command{
		Name:      "create",
		Usage:     "pack every file of a directory",
		ArgsUsage: "DIR OUT.fores",
		Description: `The same files and settings give the same bytes on any machine. OUT is replaced whole,
after every compressed file has been decoded and compared with its source.

Example:
  fopack pack create Baking/Art Art.fores --level 6`,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "level", Value: fores.DefaultLevel, Usage: "compress like zlib at level `N`, 0 (store) to 9"},
			&cli.IntFlag{Name: "min-gain", Value: fores.DefaultMinGain, Usage: "store a file unless it shrinks by more than `N` percent"},
			jobsFlag(),
		},
		Action: action(2, 2, runPackCreate),
	}
}

func newPackListCommand() *cli.Command {
	return &cli.Command{
		Name:      "list",
		Usage:     "list the files of a pack",
		ArgsUsage: "PACK",
		Description: `Reads the catalog only, with the checks that the engine makes when it mounts a pack.

Example:
  fopack pack list Art.fores --json`,
		Flags:  []cli.Flag{patchFlag()},
		Action: action(1, 1, withPack(runPackList)),
	}
}

func newPackVerifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "decode and check every file of a pack",
		ArgsUsage: "PACK",
		Description: `Makes every check that the engine makes when it downloads, mounts and reads a pack.
These find damage, not forgery: 'fopack verify' checks a release's signature.

Example:
  fopack pack verify Art.fores`,
		Flags:  []cli.Flag{patchFlag(), jobsFlag()},
		Action: action(1, 1, withPack(runPackVerify)),
	}
}

func newPackExtractCommand() *cli.Command {
	return &cli.Command{
		Name:      "extract",
		Usage:     "write the files of a pack into a new directory",
		ArgsUsage: "PACK DIR",
		Description: `DIR must be missing or empty. It appears with every file, checked, or not at all.

Example:
  fopack pack extract Art.fores Art`,
		Flags:  []cli.Flag{patchFlag(), jobsFlag()},
		Action: action(2, 2, withPack(runPackExtract)),
	}
}

func patchFlag() cli.Flag {
	return &cli.StringFlag{Name: "patch", Usage: "read the pack as the engine does with the patch `FILE` beside it", TakesFile: true}
}

func runPackCreate(c *cli.Context, ui *console) error {
	options := fores.Options{Level: c.Int("level"), MinGain: c.Int("min-gain"), Jobs: c.Int("jobs")}
	if err := options.Check(); err != nil {
		return fault.Usagef("%w", err)
	}
	summary, err := packfile.Create(c.Context, c.Args().Get(0), c.Args().Get(1), options, ui)
	if err != nil {
		return err
	}
	return printResult(ui, summary, func(w io.Writer) { fmt.Fprintln(w, describePack(summary)) })
}

// withPack mounts the pack that is the command's first argument.
func withPack(run func(*cli.Context, *console, *packfile.Pack) error) func(*cli.Context, *console) error {
	return func(c *cli.Context, ui *console) error {
		return packfile.Read(c.Args().First(), c.String("patch"), ui, func(pack *packfile.Pack) error { return run(c, ui, pack) })
	}
}

type packListing struct {
	packfile.Summary
	Entries []fores.Entry `json:"entries"`
}

func runPackList(_ *cli.Context, ui *console, pack *packfile.Pack) error {
	listing := packListing{pack.Summary(), pack.Entries}
	return printResult(ui, listing, func(w io.Writer) {
		const row = "%11v %11v  %-7v  %s\n"
		fmt.Fprintf(w, row, "SIZE", "PACKED", "CODEC", "PATH")
		for _, e := range listing.Entries {
			fmt.Fprintf(w, row, e.Size, e.StoredSize, e.Codec, printable(e.Path))
		}
		fmt.Fprintln(w, describePack(listing.Summary))
	})
}

func runPackVerify(c *cli.Context, ui *console, pack *packfile.Pack) error {
	if err := pack.Verify(c.Context, c.Int("jobs")); err != nil {
		return err
	}
	return printResult(ui, pack.Summary(), func(w io.Writer) { fmt.Fprintln(w, "ok", describePack(pack.Summary())) })
}

func runPackExtract(c *cli.Context, ui *console, pack *packfile.Pack) error {
	dir, summary := c.Args().Get(1), pack.Summary()
	if err := pack.Extract(c.Context, dir, c.Int("jobs")); err != nil {
		return err
	}
	return printResult(ui, summary, func(w io.Writer) {
		fmt.Fprintf(w, "%s: %s, %s\n", dir, english.Plural(summary.Files, "file", ""), formatSize(summary.DecodedSize))
	})
}

func describePack(s packfile.Summary) string {
	return fmt.Sprintf("%s: %s, %s packed into %s, content hash %s",
		s.Path, english.Plural(s.Files, "file", ""), formatSize(s.DecodedSize), formatSize(s.Size), s.ContentHash)
}
