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

	errs []error // all of them, of which Problems has those that are shown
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
		problems = append(problems, shown(check.Name, check.errs)...)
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
	seen     map[string]bool // their messages
}

const maxProblems = 100

// oneLine keeps a name from the release from starting a line of its own.
type oneLine struct{ error }

func (o oneLine) Error() string { return strings.ReplaceAll(o.error.Error(), "\n", `\n`) }
func (o oneLine) Unwrap() error { return o.error }

func (t *tally) fail(err error) {
	for _, problem := range fault.Split(err) {
		if strings.Contains(problem.Error(), "\n") {
			problem = oneLine{problem}
		}
		if t.seen == nil {
			t.seen = map[string]bool{}
		}
		if message := problem.Error(); !t.seen[message] {
			t.seen[message], t.problems = true, append(t.problems, problem)
		}
	}
}

func (t *tally) failf(format string, args ...any) { t.fail(fault.Inputf(format, args...)) }

// result makes the row of a check. If it compared nothing and found nothing, the row is otherwise.
func (t *tally) result(name, detail string, otherwise skip) Check {
	switch {
	case len(t.problems) > 0:
		return failure(name, t.problems)
	case t.compared == 0:
		return otherwise.check(name)
	}
	return Check{Name: name, Status: OK, Detail: detail}
}

func failure(name string, problems []error) Check {
	check := Check{Name: name, Status: NotChecked, errs: problems}
	for _, problem := range shown(name, problems) {
		if check.Problems = append(check.Problems, problem.Error()); fault.KindOf(problem) == fault.Input {
			check.Status = Failed
		}
	}
	gist, _, _ := strings.Cut(check.Problems[0], ": ") // for a problem of no file
	if check.Detail = cmp.Or(subjectOf(problems[0]), gist); len(problems) > 1 {
		check.Detail += ", and " + count(len(problems)-1, "more problem")
	}
	return check
}

// shown keeps a check's first problems and the one that decides the exit code, and counts the others.
func shown(check string, problems []error) []error {
	if len(problems) <= maxProblems {
		return problems
	}
	kept := slices.Clone(problems[:maxProblems])
	worst := slices.MinFunc(problems, func(a, b error) int { return cmp.Compare(fault.KindOf(a), fault.KindOf(b)) })
	if fault.KindOf(worst) < fault.KindOf(errors.Join(kept...)) {
		kept = append(kept, worst)
	}
	if hidden := len(problems) - len(kept); hidden > 0 {
		more := fault.Inputf("%s: %s", check, count(hidden, "more problem"))
		more.Kind = fault.KindOf(worst)
		kept = append(kept, more)
	}
	return kept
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
