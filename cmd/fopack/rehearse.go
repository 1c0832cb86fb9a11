package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/rehearse"
	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release"
)

func newRehearseCommand() *cli.Command {
	return &cli.Command{
		Name:      "rehearse",
		Usage:     "prove that every client of one release can update to the next",
		ArgsUsage: "OLD NEW",
		Description: `Serves NEW on loopback and updates scratch copies of OLD's clients: portable and installed,
undisturbed, with the connection cut, with a damaged pack and with a leftover staged file.
Each must end with NEW's content and the runtime that is due, and then fetch nothing more.
The trust flags apply to NEW.

Example:
   fopack rehearse releases/1.3.0 dist/release --require-runtime`,
		Flags: append(append([]cli.Flag{
			&cli.BoolFlag{Name: "require-runtime", Usage: "fail if a runtime changed and players would not be sent it", DisableDefaultText: true},
			&cli.StringFlag{Name: "old-compatibility", Usage: "OLD's compatibility `STRING`, if it does not tell"},
			&cli.StringFlag{Name: "new-compatibility", Usage: "NEW's compatibility `STRING`, if it does not tell"},
			&cli.StringFlag{Name: "scratch", Usage: "make the copies below `DIR`", DefaultText: "the temporary directory"},
			jobsFlag(),
		}, trustFlags()...), registryFlags()...),
		Action: action(2, 2, runRehearse),
	}
}

type rehearseResult struct {
	*rehearse.Report
	Passed bool `json:"passed"`
	// Signed and OldSigned report that the signatures of NEW and OLD passed their check.
	Signed    bool `json:"signed"`
	OldSigned bool `json:"old_signed"`
}

func runRehearse(c *cli.Context, ui *console) error {
	policy, err := trustPolicy(c, ui, c.Args().Get(1))
	if err != nil {
		return err
	}
	old, err := openRelease(c, ui, c.Args().Get(0))
	if err != nil {
		return err
	}
	defer func() { _ = old.Close() }()
	next, err := openRelease(c, ui, c.Args().Get(1))
	if err != nil {
		return err
	}
	defer func() { _ = next.Close() }()
	// As in verify, having no trusted key stops nothing but the pass.
	untrusted := policy.Check()
	if untrusted != nil {
		policy.Unsigned = true
	}
	oldSigned, err := authenticateBoth(ui, old, next, policy)
	if err != nil {
		return err
	}
	report, err := rehearse.Run(c.Context, old, next, rehearse.Options{
		RequireRuntime:   c.Bool("require-runtime"),
		OldCompatibility: c.String("old-compatibility"),
		NewCompatibility: c.String("new-compatibility"),
		ScratchDir:       c.String("scratch"),
		Jobs:             c.Int("jobs"),
		Reporter:         ui,
	})
	if err != nil {
		return err
	}
	err = errors.Join(report.Err(), untrusted)
	result := rehearseResult{Report: report, Passed: err == nil, Signed: policy.Trust != nil, OldSigned: oldSigned}
	return errors.Join(err, printResult(ui, result, result.print))
}

// authenticateBoth only warns about OLD: players have it whoever signed it, and keys change.
func authenticateBoth(ui *console, old, next *release.Release, policy verify.Policy) (oldSigned bool, err error) {
	if next.Manifest == nil && policy.Trust == nil && policy.Expect.IsZero() {
		return false, nil
	}
	if err := verify.Authenticate(next, policy); err != nil || policy.Trust == nil {
		return false, err
	}
	policy.Expect = content.Digest{}
	if oldSigned = verify.Authenticate(old, policy) == nil; !oldSigned {
		ui.Warnf("%s is not signed by %s; rehearsing from it as it is", old.Name, policy.Trust)
	}
	return oldSigned, nil
}

func (r rehearseResult) print(w io.Writer) {
	r.Print(w)
	cases := 0
	for _, client := range r.Clients {
		cases += len(client.Cases)
	}
	verdict := "NOT PASSED"
	if r.Passed {
		verdict = "PASSED"
	}
	if !r.Signed {
		verdict += ", UNSIGNED"
	} else if !r.OldSigned {
		verdict += ", OLD NOT AUTHENTICATED"
	}
	_, _ = fmt.Fprintf(w, "\n%s: %d cases of %d client(s)\n", verdict, cases, len(r.Clients))
}
