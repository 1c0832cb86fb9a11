package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/remote"
)

func newExportSiteCommand() *cli.Command {
	return &cli.Command{
		Name:      "site",
		Usage:     "add a release to a download site, and point a channel at it",
		ArgsUsage: "RELEASE DIR",
		Description: `Writes the players' downloads to DIR/<version>, a download page, what 'fopack apply' needs to
update a client, and last DIR/<channel>.json. Any static host can serve DIR, and no file of
a server is in it.

OLD is an earlier release, or the directory or URL of its version on the site.

Example:
   fopack export site dist/release site
   fopack export site dist/release site --channel beta --deltas-from site/1.3.0 site/1.2.0`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "channel", Value: site.DefaultChannel, Usage: "point the channel `NAME` at this version"},
			&cli.StringFlag{Name: "split", Usage: "cut files that are larger than `SIZE`, such as 1900MB, into parts"},
			&cli.StringSliceFlag{Name: "deltas-from", Usage: "add deltas from `OLD`; more may follow it"},
			&cli.StringFlag{Name: "delta-key", Usage: "sign the deltas with `KEY`: a file, env://NAME or a KMS URI", DefaultText: "the profile's sign.key"},
			&cli.BoolFlag{Name: "allow-older", Usage: "let the channel move to an older version or another profile", DisableDefaultText: true},
			&cli.BoolFlag{Name: "without-server", Usage: "accept a RELEASE that has only its client packages", DisableDefaultText: true},
			jobsFlag(),
		}, trustFlags(), registryFlags()),
		Action: action(2, -1, runExportSite),
	}
}

func partSize(c *cli.Context) (int64, error) {
	if !c.IsSet("split") {
		return 0, nil
	}
	size, err := humanize.ParseBytes(c.String("split"))
	if err != nil || size == 0 || size > math.MaxInt64 {
		return 0, fault.Usagef("--split: %q is no size, expected one such as 25MiB or 1900MB", c.String("split"))
	}
	return int64(size), nil
}

func runExportSite(c *cli.Context, ui *console) error {
	options := site.Options{Channel: c.String("channel"), AllowOlder: c.Bool("allow-older"), Jobs: c.Int("jobs"), Reporter: ui}
	var sizeErr, oldErr error
	options.PartSize, sizeErr = partSize(c)
	options.DeltasFrom, oldErr = valuesOf(c, "deltas-from")
	if err := errors.Join(sizeErr, oldErr, site.CheckChannel(options.Channel)); err != nil {
		return err
	}
	limitMemory()
	e, err := openExport(c, ui)
	if err != nil {
		return err
	}
	defer e.Close()
	if len(options.DeltasFrom) > 0 {
		if options.DeltaKey, err = e.deltaKey(c, ui); err != nil {
			return err
		}
		options.OpenOld = func(name, scratch string) (*release.Release, error) { return e.openOld(c, ui, name, scratch) }
	}
	if err := e.verify(c, manifests.Selection{WithoutServer: c.Bool("without-server")}); err != nil {
		return err
	}
	index, err := site.Export(c.Context, e.Release, e.dir, options)
	if err != nil {
		return err
	}
	result := struct {
		exported
		Channel   string          `json:"channel"`
		Directory string          `json:"directory"`
		Downloads []site.Download `json:"downloads"`
		Deltas    []site.Delta    `json:"deltas,omitempty"`
	}{e.result(), index.Channel, index.Directory, index.Downloads, index.Deltas}
	return printResult(ui, result, func(w io.Writer) {
		writeSite(w, index)
		result.writeVerdict(w)
	})
}

func writeSite(w io.Writer, index *site.Index) {
	var files table
	row := func(file site.File) {
		size := humanize.Bytes(uint64(file.Size))
		if parts := len(file.Parts(index.PartSize)); parts > 1 {
			size += fmt.Sprintf(" in %d parts", parts)
		}
		files.row(index.Directory+"/"+file.Name, size)
	}
	for _, download := range index.Downloads {
		row(download.File)
	}
	for _, delta := range index.Deltas {
		row(delta.File)
	}
	files.write(w, 0)
	_, _ = fmt.Fprintf(w, "channel %s is at %s\n", index.Channel, printable(index.Version))
}

// deltaKey refuses a key that is not the release's, since launchers know no other.
func (e *exporting) deltaKey(c *cli.Context, ui *console) (*signing.Key, error) {
	ref := c.String("delta-key")
	if ref == "" {
		if file, err := project.Load(project.FileName); err == nil {
			if profile := file.Profiles[cmp.Or(c.String("profile"), e.Manifest.Profile)]; profile != nil && profile.Sign != nil {
				ref = profile.Sign.Key
			}
		}
	}
	if ref == "" || ref == project.Keyless {
		return nil, fault.Usagef("deltas are signed with the release's key, and no profile here names one").Hintf("pass --delta-key KEY")
	}
	key, err := remote.LoadKey(c.Context, ref, func() ([]byte, error) { return askKeyPassword(ui, "Password of the release key") })
	if err != nil {
		return nil, err
	}
	if trust := e.judge.policy.Trust; trust != nil && trust.Accept(signing.Identity{Key: key.Public().Fingerprint()}) != nil {
		return nil, fault.Usagef("the deltas' key %s is not trusted, so no launcher would take them", key.Public().Fingerprint()).
			Hintf("pass the key that signs the releases with --delta-key")
	}
	return key, nil
}

// openOld opens and verifies the clients of an earlier release.
func (e *exporting) openOld(c *cli.Context, ui *console, name, scratch string) (*release.Release, error) {
	judge := e.judge
	judge.policy.Expect = content.Digest{} // which is about the new one
	if source, isSite, err := siteVersion(name); err != nil {
		return nil, err
	} else if isSite {
		records, err := source.Records(c.Context, manifests.ReleaseFile)
		if err == nil {
			err = fault.In(source.String(), judge.Authenticate(c.Context, records))
		}
		if err != nil {
			return nil, err
		}
		return source.Fetch(c.Context, records, scratch, ui)
	}
	old, err := openRelease(c, ui, name)
	if err != nil {
		return nil, err
	}
	if err := judge.Verify(c.Context, old, manifests.Selection{WithoutServer: true}); err != nil {
		return nil, errors.Join(fault.In(old.Name, err), old.Close())
	}
	return old, nil
}
