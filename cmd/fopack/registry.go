package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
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
	j.ui.Infof("%s", printable(report.Headline()))
	return report.Err()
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
		for _, row := range [][2]string{
			{"reference", result.Reference}, {"pinned", result.Pinned}, {"replaced", result.Replaced}, {"image", result.Image},
			{"packages", strings.Join(result.Packages, ", ")},
			{"transferred", humanize.Bytes(uint64(result.TransferredBytes)) + " of " + humanize.Bytes(uint64(result.Bytes))},
		} {
			if row[1] != "" {
				_, _ = fmt.Fprintf(w, "%-13s%s\n", row[0], printable(row[1]))
			}
		}
		subject := fmt.Sprintf("%s %s, profile %s, identity sha256:%s", result.Game, result.Version, result.Profile, result.Identity)
		_, _ = fmt.Fprintf(w, "\n%s: %s\n", strings.Join(verdict, ", "), printable(subject))
	})
}
