package pack

import (
	"errors"
	"fmt"

	"github.com/fopack/fopack/internal/fault"
)

// fail records the problems that err holds, and reports whether there were any.
func (p *planner) fail(err error) bool {
	for _, problem := range fault.Split(err) {
		if reworded := p.borrowed.reword(problem.Error()); reworded != problem.Error() {
			renamed := fault.Inputf("%s", reworded)
			renamed.Kind, renamed.Hint = fault.KindOf(problem), fault.HintOf(problem)
			problem = renamed
		}
		if p.isNews(problem.Error()) {
			p.problems = append(p.problems, problem)
		}
	}
	return err != nil
}

// failIfSigning records something that would spoil a release for players but may be fine on a developer's desk:
// a problem in a profile that signs, else a warning.
func (p *planner) failIfSigning(problem *fault.Error) {
	if p.Profile.Sign != nil {
		p.fail(problem)
	} else {
		p.warnf("%v", problem)
	}
}

func (p *planner) warnf(format string, args ...any) {
	if warning := p.borrowed.reword(fmt.Sprintf(format, args...)); p.isNews(warning) {
		p.Report.Warnf("%s", warning)
	}
}

// isNews is true the first time only: an input that several packages share is met several times.
func (p *planner) isNews(message string) bool {
	said := p.said[message]
	p.said[message] = true
	return !said
}

// shownAlike is how many problems of one kind are listed before the rest are counted.
const shownAlike = 10

// foldedProblems keeps a fault that thousands of files share from burying the others.
func (p *planner) foldedProblems() error {
	var kinds []fault.Class
	alike := map[fault.Class][]error{}
	for _, problem := range p.problems {
		kind := fault.ClassOf(problem)
		if alike[kind] == nil {
			kinds = append(kinds, kind)
		}
		alike[kind] = append(alike[kind], problem)
	}
	var shown []error
	for _, kind := range kinds {
		problems := alike[kind]
		if len(problems) <= shownAlike+1 {
			shown = append(shown, problems...)
			continue
		}
		rest := problems[shownAlike:]
		for _, problem := range rest {
			p.Report.Debugf("%v", problem)
		}
		count := fault.Inputf("and %d more like that; --verbose lists them", len(rest))
		count.Kind, count.Hint = fault.KindOf(rest[0]), fault.HintOf(rest[0])
		shown = append(append(shown, problems[:shownAlike]...), count)
	}
	return errors.Join(shown...)
}
