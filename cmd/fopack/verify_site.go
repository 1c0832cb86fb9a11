package main

import (
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/manifests"
)

// siteVersion reports whether the user named the directory of a version on a download site, and not a whole release.
func siteVersion(name string) (site.Source, bool, error) {
	source, err := site.At(name)
	if err != nil || site.IsURL(name) {
		return source, true, err
	}
	index := filepath.Join(name, site.IndexFile)
	if _, err := os.Stat(index); err != nil {
		return source, false, nil //nolint:nilerr // it is something else
	}
	if manifest := release.ManifestAbove(index); manifest != nil {
		_, included := manifest.File(site.IndexFile)
		return source, !included, nil
	}
	return source, true, nil
}

// verifyDownloads checks a version of a site, or with --manifest one file of it.
func verifyDownloads(c *cli.Context, ui *console, source site.Source, options verify.Options) (err error) {
	for _, flag := range []string{"rebuild", "server", "server-key", "authenticode-roots", "timestamp-roots"} {
		if c.IsSet(flag) {
			return fault.Usagef("--%s needs the whole release; downloads are only compared with their signed %s", flag, manifests.ReleaseFile)
		}
	}
	var report *verify.Report
	if c.IsSet("manifest") {
		report, err = verifyOneDownload(c, options)
	} else {
		report, err = verify.Site(c.Context, source, options)
	}
	if err != nil {
		return err
	}
	return printReport(ui, report)
}

func verifyOneDownload(c *cli.Context, options verify.Options) (*verify.Report, error) {
	path := c.Args().First()
	if info, err := os.Stat(path); path == "" || site.IsURL(path) || err == nil && info.IsDir() || c.String("manifest") == "" {
		return nil, fault.Usagef("--manifest is for one downloaded file").Hintf("run 'fopack verify FILE --manifest release.json --key PUB'")
	}
	manifest, err := site.At(c.String("manifest"))
	if err != nil {
		return nil, err
	}
	return verify.Download(c.Context, path, manifest, options)
}
