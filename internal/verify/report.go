package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// Status is the result of one check.
type Status string

// The statuses. Only a check that compared something, and found nothing wrong, is OK.
const (
	OK            Status = "ok"
	Failed        Status = "FAILED"
	NotApplicable Status = "not applicable" // there is nothing to compare
	NotChecked    Status = "not checked"    // there is, but it was left out or could not be judged
)

// Check is one row of a report.
type Check struct {
	Name     string   `json:"name"`
	Status   Status   `json:"status"`
	Detail   string   `json:"detail"`
	Problems []string `json:"problems,omitempty"`

	errs []error
}

// Verdict sums a report up.
type Verdict string

// The verdicts, which go with the exit codes 0, 1 and 3.
const (
	Passed      Verdict = "PASSED"
	Rejected    Verdict = "FAILED"
	NotVerified Verdict = "NOT VERIFIED"
)

// Report is what a verification found. Packages without a manifest have no game, version, profile or identity.
type Report struct {
	Verdict  Verdict        `json:"verdict"`
	Unsigned bool           `json:"unsigned"` // no signature was asked for
	Partial  bool           `json:"partial"`  // some of the release was left out
	Game     string         `json:"game,omitempty"`
	Version  string         `json:"version,omitempty"`
	Profile  string         `json:"profile,omitempty"`
	Identity content.Digest `json:"identity,omitzero"`
	Packages []string       `json:"packages"`
	Checks   []Check        `json:"checks"`
}

// Err joins the problems of every check. It is nil only if the verdict is Passed.
func (r *Report) Err() error {
	var problems []error
	for _, check := range r.Checks {
		problems = append(problems, check.errs...)
	}
	return errors.Join(problems...)
}

// Headline is the verdict in one line, with all that limits it.
func (r *Report) Headline() string {
	words := []string{string(r.Verdict)}
	if r.Unsigned {
		words = append(words, "UNSIGNED")
	}
	if r.Partial {
		words = append(words, "PARTIAL")
	}
	subject := strings.Join(r.Packages, ", ") + " (no manifest)"
	if !r.Identity.IsZero() {
		subject = fmt.Sprintf("%s %s, profile %s, identity sha256:%s", r.Game, r.Version, r.Profile, r.Identity)
	}
	return strings.Join(words, ", ") + ": " + subject
}

func (r *Report) add(checks ...Check) {
	r.Checks = append(r.Checks, checks...)
	switch err := r.Err(); {
	case err == nil:
		r.Verdict = Passed
	case fault.KindOf(err) == fault.Input:
		r.Verdict = Rejected
	default:
		r.Verdict = NotVerified
	}
}

// tally gathers what one check compared and what it found wrong.
type tally struct {
	compared int
	problems []error
}

func (t *tally) fail(err error) { t.problems = append(t.problems, fault.Split(err)...) }

func (t *tally) failf(format string, args ...any) { t.fail(fault.Inputf(format, args...)) }

// result makes the row of a check. If it compared nothing and found nothing, the row is otherwise.
func (t *tally) result(name, detail string, otherwise skip) Check {
	if len(t.problems) == 0 && t.compared == 0 {
		return otherwise.check(name)
	}
	return judged(name, detail, errors.Join(t.problems...))
}

// skip is why a check compared nothing.
type skip struct {
	status Status
	reason string
}

func (s skip) check(name string) Check { return Check{Name: name, Status: s.status, Detail: s.reason} }

const maxProblems = 100

// judged makes the row of a check that ran. Its problems start with the name of a file.
func judged(name, detail string, err error) Check {
	if err == nil {
		return Check{Name: name, Status: OK, Detail: detail}
	}
	check := Check{Name: name, Status: Failed}
	if fault.KindOf(err) != fault.Input {
		check.Status = NotChecked
	}
	var files []string
	problems := fault.Split(err)
	// The cut must not drop the problem that decides the exit code.
	slices.SortStableFunc(problems, func(a, b error) int { return int(fault.KindOf(a) - fault.KindOf(b)) })
	for _, problem := range problems[:min(len(problems), maxProblems)] {
		if message := problem.Error(); !slices.Contains(check.Problems, message) {
			check.Problems, check.errs = append(check.Problems, message), append(check.errs, problem)
			if file, _, _ := strings.Cut(message, ": "); !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	if hidden := len(problems) - maxProblems; hidden > 0 {
		more := fault.Inputf("%s: %s more", name, count(hidden, "problem"))
		more.Kind = fault.KindOf(err)
		check.Problems, check.errs = append(check.Problems, more.Error()), append(check.errs, more)
	}
	check.Detail = files[0]
	if len(files) > 1 {
		check.Detail += " and more"
	}
	return check
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// short is enough of a digest to tell two apart in a message.
func short(digest content.Digest) string { return digest.String()[:12] }
