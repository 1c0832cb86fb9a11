package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/oci"
	"github.com/fopack/fopack/internal/update/deploy"
)

func newDeployCommand() *cli.Command {
	return &cli.Command{
		Name:      "deploy",
		Usage:     "install a release's Linux server beside its earlier versions, or roll back",
		ArgsUsage: "RELEASE DIR | --rollback DIR",
		Description: `Verifies the server package of RELEASE, puts it into DIR/releases, and points DIR/current
at it in one step. RELEASE is a directory, an archive or an oci:// reference. Files that an
earlier version has are not fetched again.

DIR/run starts the headless server, which writes to DIR/state. fopack never changes a file
there. A running server keeps its version until you restart it.

Example:
   fopack deploy oci://registry.example/mygame/private:stable /srv/mygame --key release.pub
   fopack deploy --rollback /srv/mygame`,
		Flags: slices.Concat([]cli.Flag{
			&cli.BoolFlag{Name: "rollback", Usage: "go back to the version that was in use before the current one", DisableDefaultText: true},
		}, deployFlags()),
		Action: action(1, 2, runDeploy),
	}
}

// deployFlags are those that a rollback has no use for.
func deployFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "package", Usage: "deploy the package `NAME`, if the release has several servers"},
		&cli.IntFlag{Name: "keep", Usage: "keep the last `N` versions, and any that is in use", Value: deploy.DefaultKeep},
		&cli.BoolFlag{Name: "allow-older", Usage: "accept a version that is older than the current one", DisableDefaultText: true},
	}, trustFlags(), registryFlags())
}

func runDeploy(c *cli.Context, ui *console) error {
	dir := c.Args().Get(c.NArg() - 1)
	switch {
	case c.Bool("rollback") && c.NArg() > 1:
		return usageError(c, fault.Usagef("--rollback takes DIR alone"), false)
	case !c.Bool("rollback") && c.NArg() < 2:
		return usageError(c, fault.Usagef("missing argument: expected %s RELEASE DIR", c.Command.HelpName), false)
	case dir == "" || oci.IsReference(dir):
		return fault.Usagef("the last argument is not a directory to deploy into")
	case c.Bool("rollback"):
		return runRollback(c, ui, dir)
	case c.Int("keep") < 1:
		return fault.Usagef("--keep is %d, expected at least 1, which is the current version", c.Int("keep"))
	}
	if err := refuseEmpty(c, "package"); err != nil {
		return err
	}
	policy, err := trustPolicy(c, ui, c.Args().First())
	if err != nil {
		return err
	}
	if err := policy.Check(); err != nil {
		return err
	}
	r, fetched, err := openForDeploy(c, ui, dir)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := authenticateServer(r, policy); err != nil {
		return err
	}
	result, err := deploy.Deploy(c.Context, r, dir, deploy.Options{
		Package: c.String("package"), Keep: c.Int("keep"), AllowOlder: c.Bool("allow-older"), Unsigned: policy.Trust == nil, Reporter: ui,
		Verify: func(ctx context.Context, copied release.Tree, decoded map[content.Digest]bool) error {
			return verify.Server(ctx, r, copied, decoded, verify.Options{Policy: policy, Reporter: ui})
		},
	})
	if err != nil {
		return err
	}
	if fetched != nil {
		result.TransferredBytes = fetched()
	}
	return printDeployed(ui, "DEPLOYED", dir, result)
}

// openForDeploy reads of a registry only what the current version lacks. fetched is nil for a release on disk.
func openForDeploy(c *cli.Context, ui *console, dir string) (r *release.Release, fetched func() int64, err error) {
	if !oci.IsReference(c.Args().First()) {
		r, err = openRelease(c, ui, c.Args().First())
		return r, nil, err
	}
	ref, err := parseReference(c, c.Args().First())
	if err != nil {
		return nil, nil, err
	}
	return oci.Registry{Reporter: ui}.OpenBeside(c.Context, ref, deploy.CurrentFiles(dir))
}

func authenticateServer(r *release.Release, policy verify.Policy) error {
	switch {
	case r.Manifest != nil:
		return verify.Authenticate(r, policy)
	case policy.Trust != nil || !policy.Expect.IsZero():
		return fault.Unavailablef("%s: has no release.json, so it has no signature and no identity to check", r.Name).
			Hintf("deploy the release that holds it, or pass --unsigned alone")
	}
	return nil
}

func runRollback(c *cli.Context, ui *console, dir string) error {
	for _, flag := range deployFlags() {
		if name := flag.Names()[0]; c.IsSet(name) {
			return fault.Usagef("--%s does not go with --rollback, which takes what is in DIR", name)
		}
	}
	result, err := deploy.Rollback(c.Context, dir, ui)
	if err != nil {
		return err
	}
	return printDeployed(ui, "ROLLED BACK", dir, result)
}

func printDeployed(ui *console, verdict, dir string, result *deploy.Result) error {
	if len(result.Running) > 0 {
		ui.Infof("%s is still in use; restart the server with %s", strings.Join(result.Running, ", "), filepath.Join(dir, "run"))
	}
	if result.Unchanged {
		verdict = "ALREADY " + verdict
	}
	if result.Unsigned {
		verdict += ", UNSIGNED"
	}
	subject := fmt.Sprintf("%s %s, profile %s, identity sha256:%s", result.Game, result.Version, result.Profile, result.Identity)
	if result.Profile == "" {
		subject = fmt.Sprintf("%s %s (no manifest)", result.Game, result.Version)
	}
	return printResult(ui, result, func(w io.Writer) {
		var facts table
		facts.fact("package", result.Package)
		facts.fact("current", result.Current)
		facts.fact("previous", result.Previous)
		facts.fact("removed", strings.Join(result.Removed, ", "))
		if transferred := formatSize(result.TransferredBytes); result.TransferredBytes > result.Bytes { // a registry sends its lists too
			facts.row("transferred", transferred)
		} else if result.TransferredBytes > 0 {
			facts.row("transferred", transferred+" of "+formatSize(result.Bytes))
		}
		facts.write(w, 0)
		_, _ = fmt.Fprintf(w, "\n%s: %s\n", verdict, printable(subject))
	})
}
