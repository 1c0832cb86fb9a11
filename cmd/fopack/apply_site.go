package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/launcher"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/signing"
)

// launcherFlags are those that apply has for a site.
func launcherFlags() []cli.Flag {
	const category = "For a SITE:"
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "channel", Value: site.DefaultChannel, Usage: "take the version of channel `NAME`"},
		&cli.StringFlag{Category: category, Name: "profile", Usage: "require profile `P` of the channel, and move the client to it", DefaultText: "the client's"},
		&cli.BoolFlag{Category: category, Name: "allow-older", Usage: "go back to an older version", DisableDefaultText: true},
		&cli.BoolFlag{Category: category, Name: "no-cache", Usage: "check packs again even if they have not changed", DisableDefaultText: true},
	}
}

// orSite makes a command that applies a file take a site as well.
func orSite(applyFile func(*cli.Context, *console) error) func(*cli.Context, *console) error {
	return func(c *cli.Context, ui *console) error {
		if info, err := os.Stat(c.Args().First()); site.IsURL(c.Args().First()) || err == nil && info.IsDir() {
			return runLauncher(c, ui)
		}
		for _, flag := range []string{"channel", "profile", "allow-older"} {
			if c.IsSet(flag) {
				return fault.Usagef("--%s is for a site, and %s is neither a URL nor a directory", flag, c.Args().First())
			}
		}
		return applyFile(c, ui)
	}
}

func runLauncher(c *cli.Context, ui *console) error {
	root, err := site.At(c.Args().First())
	if err != nil {
		return err
	}
	if c.String("key") == "" {
		return fault.Unavailablef("there is no trusted key to check the site with").Hintf("give the publisher's public key with --key")
	}
	if root.Dir() != "" && liesIn(c.String("key"), root.Dir()) && !strings.HasPrefix(c.String("key"), "env://") {
		return fault.Unavailablef("%s: lies inside the site, so it cannot vouch for it", c.String("key")).Hintf("ship the key with the launcher")
	}
	trust, err := signing.TrustKey(c.String("key"))
	if err != nil {
		return err
	}
	limitMemory()
	result, err := launcher.Run(c.Context, root, c.Args().Get(1), launcher.Options{
		Channel: c.String("channel"), Profile: c.String("profile"), AllowOlder: c.Bool("allow-older"),
		Authenticate: func(r *release.Release) error { return verify.Authenticate(r, verify.Policy{Trust: trust}) },
		Keys:         trust.Keys(), Install: installOptions(c, ui), Jobs: c.Int("jobs"),
	})
	if err != nil {
		return err
	}
	return printResult(ui, result, func(w io.Writer) {
		for _, step := range result.Steps {
			_, _ = fmt.Fprintf(w, "%-5s  %8s  %s\n", step.Method, humanize.Bytes(uint64(step.Bytes)), printable(step.Name))
		}
		outcome := "is updated to"
		if len(result.Steps) == 0 {
			outcome = "was up to date already, at"
		}
		_, _ = fmt.Fprintf(w, "fetched %s bytes\n%s (%s) %s %s, profile %s, identity sha256:%s\n", humanize.Comma(result.Fetched),
			printable(result.BuildName), result.Target, outcome, printable(result.Version), printable(result.Profile), result.Identity)
	})
}
