package verify

import (
	"cmp"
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
	// Consequences lists what else these problems cause, also in other checks.
	Consequences []Consequence `json:"consequences,omitempty"`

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
	r.decide()
}

func (r *Report) decide() {
	switch err := r.Err(); {
	case err == nil:
		r.Verdict = Passed
	case fault.KindOf(err) == fault.Input:
		r.Verdict = Rejected
	default:
		r.Verdict = NotVerified
	}
}

// tally gathers what one check compared and what it found wrong. A problem names its files as a fault.Path, its own first.
type tally struct {
	compared int
	problems []error
	kind     fault.Kind // that decides the exit code
	hidden   int
}

const maxProblems = 100

// oneLine keeps a name from the release from starting a line of its own.
type oneLine struct{ error }

func (o oneLine) Error() string { return strings.ReplaceAll(o.error.Error(), "\n", `\n`) }
func (o oneLine) Unwrap() error { return o.error }

func (t *tally) fail(err error) {
	for _, problem := range fault.Split(err) {
		kind := fault.KindOf(problem)
		if strings.Contains(problem.Error(), "\n") {
			problem = oneLine{problem}
		}
		switch decides := len(t.problems) == 0 || kind < t.kind; {
		case decides:
			t.problems, t.kind = append(t.problems, problem), kind
		case len(t.problems) >= maxProblems:
			t.hidden++
		case !slices.ContainsFunc(t.problems, func(known error) bool { return known.Error() == problem.Error() }):
			t.problems = append(t.problems, problem)
		}
	}
}

func (t *tally) failf(format string, args ...any) { t.fail(fault.Inputf(format, args...)) }

// result makes the row of a check. If it compared nothing and found nothing, the row is otherwise.
func (t *tally) result(name, detail string, otherwise skip) Check {
	switch {
	case len(t.problems) > 0:
		return t.failure(name)
	case t.compared == 0:
		return otherwise.check(name)
	}
	return Check{Name: name, Status: OK, Detail: detail}
}

func (t *tally) failure(name string) Check {
	check := Check{Name: name, Status: NotChecked, errs: t.problems}
	if t.kind == fault.Input {
		check.Status = Failed
	}
	if t.hidden > 0 {
		more := fault.Inputf("%s: %s", name, count(t.hidden, "more problem"))
		more.Kind = t.kind
		check.errs = append(check.errs, more)
	}
	for _, problem := range check.errs {
		check.Problems = append(check.Problems, problem.Error())
	}
	gist, _, _ := strings.Cut(check.Problems[0], ": ") // for a problem of no file
	if check.Detail = cmp.Or(subjectOf(check.errs[0]), gist); len(t.problems) > 1 {
		check.Detail += ", and " + count(len(t.problems)+t.hidden-1, "more problem")
	}
	return check
}

// judged makes the row of a check that compared one thing.
func judged(name, detail string, err error) Check {
	t := tally{compared: 1}
	t.fail(err)
	return t.result(name, detail, skip{})
}

// skip is why a check compared nothing.
type skip struct {
	status Status
	reason string
}

func (s skip) check(name string) Check { return Check{Name: name, Status: s.status, Detail: s.reason} }

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// short is enough of a digest to tell two apart in a message.
func short(digest content.Digest) string { return digest.String()[:12] }
