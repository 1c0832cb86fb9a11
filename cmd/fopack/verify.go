package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
)

func newVerifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "prove that a release is signed, whole, and the same for clients and servers",
		ArgsUsage: "[RELEASE]",
		Description: `Reads every file of RELEASE, opens every archive, installer and pack, and prints a table
of checks with a verdict. RELEASE is a directory, an archive of one, or an oci:// reference.
It defaults to the profile's output. Nothing is unpacked to disk.

RELEASE may also be one version of a download site, by its directory or URL, or with
--manifest one downloaded file. Those are compared with the signed release.json, and the
verdict says PARTIAL.

Exits 0 if every check passed, 1 if the release is wrong, and 3 if something could not be
checked, as when no key is trusted.

Example:
   fopack verify
   fopack verify downloads/1.4.0 --key release.pub --authenticode-roots root.pem
   fopack verify https://example.com/mygame/1.4.0 --key release.pub
   fopack verify MyGame-1.4.0-windows-win64.msi --manifest release.json --key release.pub
   fopack verify --client-dir Game-Client --server-dir Game-Server --unsigned`,
		Flags: slices.Concat(trustFlags(), selectionFlags(), []cli.Flag{
			&cli.StringFlag{Name: "rebuild", Usage: "also prove that the release `OTHER` differs in signatures only"},
			&cli.StringFlag{Name: "manifest", Usage: "check one download against the release.json in `FILE`, whose signature lies beside it"},
			&cli.StringSliceFlag{Name: "client-dir", Usage: "check the client package in `DIR`, which has no release.json; may be repeated"},
			&cli.StringSliceFlag{Name: "server-dir", Usage: "check the server package in `DIR`, which has no release.json"},
		}, endpointFlags(), registryFlags()),
		Action: action(0, 1, runVerify),
	}
}

func runVerify(c *cli.Context, ui *console) error {
	options := verify.Options{Selection: selectionOf(c), Reporter: ui}
	if c.IsSet("server") || c.IsSet("server-key") {
		endpoint, err := endpointOf(c)
		if err != nil {
			return err
		}
		options.Live = &endpoint
	}
	if c.IsSet("client-dir") || c.IsSet("server-dir") {
		return verifyPackages(c, ui, options)
	}
	name, err := releaseToVerify(c)
	if err != nil {
		return err
	}
	if options.Policy, err = trustPolicy(c, ui, name); err != nil {
		return err
	}
	if source, isSite, err := siteVersion(name); err != nil {
		return err
	} else if isSite || c.IsSet("manifest") {
		return verifyDownloads(c, ui, source, options)
	}
	if c.IsSet("rebuild") {
		if options.Rebuild, err = openRelease(c, ui, c.String("rebuild")); err != nil {
			return err
		}
		defer options.Rebuild.Close()
	}
	report, err := verifyRelease(c, ui, name, options)
	if err != nil {
		return err
	}
	return printReport(ui, report)
}

// releaseToVerify returns the argument, or else the profile's output.
func releaseToVerify(c *cli.Context) (string, error) {
	if c.Args().Present() {
		return c.Args().First(), nil
	}
	file, err := project.Load(project.FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.Usagef("no release was named, and there is no %s here to tell one", project.FileName).
			Hintf("run 'fopack verify RELEASE --key PUB'")
	} else if err != nil {
		return "", err
	}
	profile, err := file.Profile(cmp.Or(c.String("profile"), project.DefaultProfile))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(profile.Output); errors.Is(err, fs.ErrNotExist) {
		return "", fault.Inputf("%s: does not exist", profile.Output).Hintf("run 'fopack build --profile %s' first", profile.Name)
	}
	return profile.Output, nil
}

// verifyRelease opens and checks the release that the user named.
func verifyRelease(c *cli.Context, ui *console, name string, options verify.Options) (*verify.Report, error) {
	r, err := openRelease(c, ui, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := r.NeedManifest(); err != nil && fault.HintOf(err) == "" {
		return nil, fault.Inputf("%w", err).Hintf("check a download with --manifest, and packages that have none with --client-dir and --server-dir")
	}
	return verify.Release(c.Context, r, options)
}

func verifyPackages(c *cli.Context, ui *console, options verify.Options) (err error) {
	for _, flag := range []string{"profile", "key", "identity", "expect", "rebuild", "manifest", "package", "without-server"} {
		if c.IsSet(flag) {
			return fault.Usagef("--%s needs a release.json, and --client-dir and --server-dir are for packages without one", flag)
		}
	}
	if c.Args().Present() {
		return fault.Usagef("unexpected argument %q", c.Args().First()).Hintf("repeat --client-dir for each client")
	}
	var sides [2][]release.Tree
	for i, flag := range []string{"client-dir", "server-dir"} {
		for _, dir := range c.StringSlice(flag) {
			r, tree, err := openBarePackage(c, dir)
			if err != nil {
				return err
			}
			defer r.Close()
			sides[i] = append(sides[i], tree)
		}
	}
	if options.Policy, err = trustPolicy(c, ui, ""); err != nil {
		return err
	}
	report, err := verify.Packages(c.Context, sides[0], sides[1], options)
	if err != nil {
		return err
	}
	return printReport(ui, report)
}

func openBarePackage(c *cli.Context, path string) (*release.Release, release.Tree, error) {
	r, err := release.Open(c.Context, path)
	if err != nil {
		return nil, release.Tree{}, err
	}
	if r.Manifest != nil {
		err = fault.Usagef("%s: is a whole release, not a package", path).Hintf("run 'fopack verify %s'", path)
	} else {
		err = r.CheckArchive(c.Context)
	}
	if err != nil {
		return nil, release.Tree{}, errors.Join(err, r.Close())
	}
	tree, err := r.Package(c.Context, path)
	return r, tree, err
}

// printReport prints the table and the verdict, and returns the problems.
func printReport(ui *console, report *verify.Report) error {
	text := func(w io.Writer) { writeReport(w, report) }
	addJobSummary(ui, "fopack verify", text)
	return errors.Join(printResult(ui, report, text), report.Err())
}

func writeReport(w io.Writer, report *verify.Report) {
	var checks table
	for _, check := range report.Checks {
		checks.row(check.Name, string(check.Status), check.Detail)
	}
	checks.write(w, 0)
	_, _ = fmt.Fprintf(w, "\n%s\n", printable(report.Headline()))
}
