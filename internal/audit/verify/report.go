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

// tally gathers what one check compared and what it found wrong. Each problem starts with the name of a file.
type tally struct {
	compared int
	problems []error
	kind     fault.Kind // that decides the exit code
	hidden   int
}

const maxProblems = 100

func (t *tally) fail(err error) {
	for _, problem := range fault.Split(err) {
		kind := fault.KindOf(problem)
		// A name from the release must not start a line of its own.
		if message := problem.Error(); strings.Contains(message, "\n") {
			oneLine := fault.Inputf("%s", strings.ReplaceAll(message, "\n", `\n`))
			oneLine.Kind, oneLine.Hint = kind, fault.HintOf(problem)
			if isDamage(problem) {
				problem = damage{oneLine}
			} else {
				problem = oneLine
			}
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
	if check.Detail = subjectOf(check.errs[0]); len(t.problems) > 1 {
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
