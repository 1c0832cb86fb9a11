package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/rehearse"
	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
)

func newRehearseCommand() *cli.Command {
	return &cli.Command{
		Name:      "rehearse",
		Usage:     "prove that every client of earlier releases can update to a new one",
		ArgsUsage: "OLD... NEW",
		Description: `Serves NEW on loopback and updates scratch copies of OLD's clients: portable and installed,
undisturbed, with the connection cut, with a damaged pack and with a leftover staged file.
Each must end with NEW's content and the runtime that is due, and then fetch nothing more.
Fails on each finding that 'fopack diff' shows, such as a runtime that would not load in the
old install, unless --accept names it. With several OLDs, the oldest first, a client is also
walked through them in order. The trust flags apply to NEW.

Example:
   fopack rehearse releases/1.3.0 dist/release --require-runtime
   fopack rehearse releases/1.1.0 releases/1.2.0 releases/1.3.0 dist/release --accept server-address`,
		Flags: append(append([]cli.Flag{
			acceptFlag(),
			&cli.BoolFlag{Name: "require-runtime", Usage: "fail if a runtime's code changed and players would not be sent it", DisableDefaultText: true},
			&cli.StringSliceFlag{Name: "old-compatibility", Usage: "OLD's compatibility `STRING`, if it does not tell; once for each OLD"},
			&cli.StringFlag{Name: "new-compatibility", Usage: "NEW's compatibility `STRING`, if it does not tell"},
			&cli.StringFlag{Name: "scratch", Usage: "make the copies below `DIR`", DefaultText: "the temporary directory"},
			jobsFlag(),
		}, trustFlags()...), registryFlags()...),
		Action: action(2, -1, runRehearse),
	}
}

type rehearseResult struct {
	*rehearse.Report
	Passed   bool     `json:"passed"`
	Accepted []string `json:"accepted"`
	// Signed and OldSigned report that the signatures of NEW and of every OLD passed their check.
	Signed    bool `json:"signed"`
	OldSigned bool `json:"old_signed"`
}

func runRehearse(c *cli.Context, ui *console) error {
	names, given := c.Args().Slice(), c.StringSlice("old-compatibility")
	last := len(names) - 1
	if len(given) > 0 && len(given) != last {
		return fault.Usagef("--old-compatibility: found %d, expected one for each of the %d old releases", len(given), last).
			Hintf(`repeat it in their order, with "" for a release that tells its own`)
	}
	accepted, err := acceptedIDs(c)
	if err != nil {
		return err
	}
	policy, err := trustPolicy(c, ui, names[last])
	if err != nil {
		return err
	}
	releases := make([]*release.Release, len(names))
	for i, name := range names {
		if releases[i], err = openRelease(c, ui, name); err != nil {
			return err
		}
		defer func() { _ = releases[i].Close() }()
	}
	olds, next := releases[:last], releases[last]
	// As in verify, having no trusted key stops nothing but the pass.
	untrusted := policy.Check()
	if untrusted != nil {
		policy.Unsigned = true
	}
	oldSigned, err := authenticateAll(ui, olds, next, policy)
	if err != nil {
		return err
	}
	report, err := rehearse.Run(c.Context, olds, next, rehearse.Options{
		RequireRuntime:   c.Bool("require-runtime"),
		OldCompatibility: given,
		Trust:            signersTrusted(c, ui, names[last]),
		NewCompatibility: c.String("new-compatibility"),
		ScratchDir:       c.String("scratch"),
		Jobs:             c.Int("jobs"),
		Reporter:         ui,
	})
	if err != nil {
		return err
	}
	acceptFindings(ui, report.Findings, accepted)
	err = errors.Join(report.Err(), untrusted)
	result := rehearseResult{Report: report, Passed: err == nil, Accepted: report.Findings.IDs(true), Signed: policy.Trust != nil, OldSigned: oldSigned}
	return errors.Join(withoutRepeats(ui, err, report.Findings), printResult(ui, result, result.print))
}

// authenticateAll only warns about an OLD: players have it whoever signed it, and keys change.
func authenticateAll(ui *console, olds []*release.Release, next *release.Release, policy verify.Policy) (oldSigned bool, err error) {
	if next.Manifest == nil && policy.Trust == nil && policy.Expect.IsZero() {
		return false, nil
	}
	if err := verify.Authenticate(next, policy); err != nil || policy.Trust == nil {
		return false, err
	}
	policy.Expect = content.Digest{}
	oldSigned = true
	for _, old := range olds {
		if verify.Authenticate(old, policy) != nil {
			oldSigned = false
			ui.Warnf("%s is not signed by %s; rehearsing from it as it is", old.Name, policy.Trust)
		}
	}
	return oldSigned, nil
}
