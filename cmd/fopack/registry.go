package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/oci"
	"github.com/fopack/fopack/manifests"
)

// policyJudge is the trust flags as publish, pull and promote apply them.
type policyJudge struct {
	policy verify.Policy
	ui     *console
}

// newJudge fails before any registry is contacted if nobody is trusted.
func newJudge(c *cli.Context, ui *console, releaseName string) (policyJudge, error) {
	policy, err := trustPolicy(c, ui, releaseName)
	if err == nil {
		err = policy.Check()
	}
	return policyJudge{policy, ui}, err
}

// openToJudge opens the first argument, and has not verified it yet. The caller closes it.
func openToJudge(c *cli.Context, ui *console) (policyJudge, *release.Release, error) {
	judge, err := newJudge(c, ui, c.Args().First())
	if err != nil {
		return judge, nil, err
	}
	r, err := openRelease(c, ui, c.Args().First())
	return judge, r, err
}

func (j policyJudge) Authenticate(_ context.Context, r *release.Release) error {
	return verify.Authenticate(r, j.policy)
}

func (j policyJudge) Verify(ctx context.Context, r *release.Release, selection manifests.Selection) error {
	report, err := verify.Release(ctx, r, verify.Options{Policy: j.policy, Selection: selection, Reporter: j.ui})
	if err != nil {
		return err
	}
	if err := report.Err(); err != nil {
		j.ui.Infof("%s", printable(report.Headline()))
		return err
	}
	j.ui.Debugf("%s", printable(report.Headline())) // the command's own verdict follows, with the same identity
	return nil
}

type transferResult struct {
	*oci.Result
	Unsigned bool `json:"unsigned"`
}

// printTransfer prints the result of publish, pull or promote, whose verb is done.
func (j policyJudge) printTransfer(done string, result *oci.Result) error {
	value := transferResult{result, j.policy.Trust == nil}
	verdict := []string{done}
	if result.Unchanged {
		verdict[0] = "ALREADY " + done
	}
	if value.Unsigned {
		verdict = append(verdict, "UNSIGNED")
	}
	if result.Partial {
		verdict = append(verdict, "PARTIAL")
	}
	return printResult(j.ui, value, func(w io.Writer) {
		var facts table
		facts.fact("reference", result.Reference)
		facts.fact("pinned", result.Pinned)
		facts.fact("replaced", result.Replaced)
		facts.fact("image", result.Image)
		facts.fact("packages", strings.Join(result.Packages, ", "))
		facts.fact("transferred", formatSize(result.TransferredBytes)+" of "+formatSize(result.Bytes))
		facts.write(w, 0)
		subject := fmt.Sprintf("%s %s, profile %s, identity sha256:%s", result.Game, result.Version, result.Profile, result.Identity)
		_, _ = fmt.Fprintf(w, "\n%s: %s\n", strings.Join(verdict, ", "), printable(subject))
	})
}
