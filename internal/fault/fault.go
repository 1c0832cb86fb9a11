// Package fault gives errors a kind, which decides the exit code, and a hint for the user.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Kind says whose problem an error is. Its value is the exit code.
type Kind int

// The kinds of failure.
const (
	Input       Kind = 1 // the inputs or the release are wrong
	Usage       Kind = 2 // the command line or fopack.yaml is wrong
	Unavailable Kind = 3 // could not finish or could not check
	Interrupted Kind = 130
)

// Error is a problem that the user can act on.
type Error struct {
	Kind Kind
	Hint string
	// Consequences are what else is wrong because of this problem.
	Consequences []string
	format       string
	paths        []Path
	err          error
}

func newError(kind Kind, format string, args ...any) *Error {
	e := &Error{Kind: kind, format: format, err: fmt.Errorf(format, args...)}
	for _, arg := range args {
		if path, isPath := arg.(Path); isPath {
			e.paths = append(e.paths, path)
		}
	}
	return e
}

// Inputf reports wrong inputs or a wrong release.
func Inputf(format string, args ...any) *Error { return newError(Input, format, args...) }

// Usagef reports a wrong command line or project file.
func Usagef(format string, args ...any) *Error { return newError(Usage, format, args...) }

// Unavailablef reports work that could not be finished or checked.
func Unavailablef(format string, args ...any) *Error { return newError(Unavailable, format, args...) }

// Hintf adds the user's next step.
func (e *Error) Hintf(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.err.Error() }

func (e *Error) Unwrap() error { return e.err }

// KindOf classifies an error. Of several problems the lowest kind wins:
// "wrong" is known for certain, whatever else could not be checked.
func KindOf(err error) Kind {
	lowest := Interrupted
	for _, problem := range Split(err) {
		lowest = min(lowest, kindOfOne(problem))
	}
	return lowest
}

func kindOfOne(err error) Kind {
	var classified *Error
	switch {
	case errors.Is(err, context.Canceled):
		return Interrupted
	case isDeviceFailure(err):
		return Unavailable
	case errors.As(err, &classified):
		return classified.Kind
	case errors.Is(err, fs.ErrPermission), isNetworkFailure(err):
		return Unavailable
	}
	return Input
}

// networkError is net.Error, spelled out so that the format packages link no network code.
type networkError interface {
	error
	Timeout() bool
	Temporary() bool
}

func isNetworkFailure(err error) bool {
	found, ok := errors.AsType[networkError](err)
	// A bare error number has these methods too, and comes from a file.
	_, isErrno := error(found).(syscall.Errno) //nolint:errorlint // only the outermost match counts
	return ok && !isErrno
}

// HintOf returns the outermost hint in an error's chain.
func HintOf(err error) string {
	for classified := (*Error)(nil); errors.As(err, &classified); err = classified.err {
		if classified.Hint != "" {
			return classified.Hint
		}
	}
	return ""
}

// ConsequencesOf returns those of the outermost Error in an error's chain.
func ConsequencesOf(err error) []string {
	if classified, found := errors.AsType[*Error](err); found {
		return classified.Consequences
	}
	return nil
}

// Class is equal for problems that differ only in their particulars: the file, a name, a number.
type Class string

// ClassOf goes by the formats that made a problem, and by the error of the system or library at its root.
func ClassOf(err error) Class {
	class, formatted := "", false
	if problems := Split(err); len(problems) == 1 {
		err = problems[0]
	}
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		own, isOwn := cause.(*Error) //nolint:errorlint // each link of the chain is looked at
		if isOwn {
			class += own.format
		} else if errors.Unwrap(cause) == nil && !formatted {
			class += cause.Error()
		}
		formatted = isOwn
	}
	return Class(class)
}

// Split undoes errors.Join, at any depth.
func Split(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	// An error made with two %w verbs unwraps in the same way, but is one message.
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var problems []error
	for _, part := range joined.Unwrap() {
		problems = append(problems, Split(part)...)
	}
	return problems
}

// In puts a file's name in front of each problem that err joins.
func In(name string, err error) error {
	problems := Split(err)
	for i, problem := range problems {
		problems[i] = about{fmt.Errorf("%s: %w", name, problem), Path(name)}
	}
	return errors.Join(problems...)
}
