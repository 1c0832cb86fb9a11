package fault

import "errors"

// Path marks an argument of a message as the name of a file, so that PathsOf finds it without reading the message.
type Path string

type about struct {
	error
	path Path
}

func (a about) Unwrap() error { return a.error }

// About records that each problem which err joins concerns a file, and leaves the messages as they are.
func About(path Path, err error) error {
	problems := Split(err)
	for i, problem := range problems {
		problems[i] = about{problem, path}
	}
	return errors.Join(problems...)
}

// PathsOf returns the files that one problem concerns, the outermost first.
func PathsOf(problem error) (paths []Path) {
	for problem != nil {
		if one := Split(problem); len(one) == 1 {
			problem = one[0]
		}
		switch link := problem.(type) { //nolint:errorlint // each link of the chain is looked at
		case about:
			paths = append(paths, link.path)
		case *Error:
			paths = append(paths, link.paths...)
		}
		problem = errors.Unwrap(problem)
	}
	return paths
}
