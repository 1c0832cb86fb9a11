package verify

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

// A damaged file fails several checks, and those that compare it would name intact files too.
// So the report has one problem for it, and the others as that one's consequences.

// Consequence is something that is wrong only because a file is damaged.
type Consequence struct {
	Of   string `json:"of"` // the file
	Text string `json:"text"`
}

// damage marks a problem that lies in its own file, whatever the other files hold.
type damage struct{ error }

func (d damage) Unwrap() error { return d.error }

func asDamage(err error) error {
	problems := fault.Split(err)
	for i, problem := range problems {
		problems[i] = damage{problem}
	}
	return errors.Join(problems...)
}

func isDamage(err error) bool {
	_, is := errors.AsType[damage](err)
	return is
}

// subjectOf returns the name of the file that a problem lies in, or "".
func subjectOf(problem error) string {
	if paths := fault.PathsOf(problem); len(paths) > 0 {
		return string(paths[0])
	}
	return ""
}

// A cause is the first damage that was found in a file.
type cause struct {
	subject string
	problem *fault.Error
}

type causes struct {
	bySubject map[string]*cause
	below     map[string]*cause // the first in each directory, at any depth
	// manifest is the cause if release.json itself was changed. No file can be blamed for differing from it then.
	manifest *cause
}

// explain moves each problem that follows from a damaged file below that file's own.
func (r *Report) explain(manifestChanged bool) {
	found := causes{bySubject: map[string]*cause{}, below: map[string]*cause{}}
	kept := make([][]error, len(r.Checks))
	isCause := map[*fault.Error]*cause{}
	for i, check := range r.Checks {
		for j, problem := range check.errs {
			if next := found.add(problem, manifestChanged); next != nil {
				r.Checks[i].errs[j], isCause[next.problem] = next.problem, next
			}
		}
	}
	for i, check := range r.Checks {
		var waitsFor string
		for _, problem := range check.errs {
			own, _ := problem.(*fault.Error) //nolint:errorlint // only a cause itself counts
			if origin := found.of(problem); isCause[own] == nil && origin != nil {
				origin.note(check.Name, problem, origin == found.manifest)
				waitsFor = cmp.Or(waitsFor, origin.subject)
			} else {
				kept[i] = append(kept[i], problem)
			}
		}
		if waitsFor != "" && kept[i] == nil {
			r.Checks[i] = skip{NotChecked, "it depends on " + waitsFor}.check(check.Name)
		} else if waitsFor != "" {
			r.Checks[i] = failure(check.Name, kept[i])
		}
	}
	for i, check := range r.Checks {
		for _, problem := range shown(check.Name, kept[i]) {
			for _, text := range fault.ConsequencesOf(problem) {
				r.Checks[i].Consequences = append(r.Checks[i].Consequences, Consequence{subjectOf(problem), text})
			}
		}
	}
}

// add returns the cause that a problem is, or nil.
func (c *causes) add(problem error, manifestChanged bool) *cause {
	subject := subjectOf(problem)
	isManifest := manifestChanged && c.manifest == nil && (subject == manifests.ReleaseFile || subject == manifests.ChecksumsFile)
	if !isManifest && (!isDamage(problem) || subject == "" || c.inside(subject) != nil) {
		return nil
	}
	next := &cause{subject, fault.Inputf("%w", problem)}
	next.problem.Kind = fault.KindOf(problem)
	c.bySubject[subject] = next
	for dir := path.Dir(subject); c.below[dir] == nil; dir = path.Dir(dir) {
		c.below[dir] = next
	}
	if isManifest {
		c.manifest = next
	} else if c.manifest != nil && concernsManifest(problem) {
		return nil
	}
	return next
}

// inside returns the cause that is a file, or the archive that holds it.
func (c *causes) inside(name string) *cause {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if found := c.bySubject[name]; found != nil {
			return found
		}
	}
	return nil
}

// of returns the cause of a problem that concerns a damaged file, or the directory that lacks it, or nil.
func (c *causes) of(problem error) *cause {
	paths := fault.PathsOf(problem)
	var found *cause
	for _, name := range paths {
		found = cmp.Or(found, c.inside(string(name)))
	}
	if found == nil && len(paths) > 0 {
		found = c.below[path.Clean(string(paths[0]))]
	}
	if c.manifest != nil && (concernsManifest(problem) || found != nil && concernsManifest(found.problem)) {
		return c.manifest
	}
	return found
}

const releaseFile fault.Path = manifests.ReleaseFile

func concernsManifest(problem error) bool {
	return slices.Contains(fault.PathsOf(problem), releaseFile)
}

// note keeps the words of more damage in the same file. Others would blame the file that it was compared with.
func (c *cause) note(check string, problem error, verbatim bool) {
	const most = 8
	text := "so " + effectOn(check)
	if subject := subjectOf(problem); isDamage(problem) && subject == c.subject {
		text = strings.TrimPrefix(problem.Error(), subject+": ")
	} else if isDamage(problem) || verbatim {
		text = problem.Error()
	}
	switch known := c.problem.Consequences; {
	case len(known) > most || slices.Contains(known, text):
	case len(known) == most:
		c.problem.Consequences = append(known, "and more")
	default:
		c.problem.Consequences = append(known, text)
	}
}

func effectOn(check string) string {
	switch check {
	case "archives", "installers":
		return "the forms of its package do not hold the same files"
	case "packs":
		return "its package lacks a sound pack that the config names"
	case "binaries":
		return "its package lacks a sound binary"
	case "debug symbols":
		return "a binary and its debug symbols do not belong together"
	case "served runtimes":
		return "what players install is not the runtime that the server sends"
	case "served packs":
		return "what players install is not the pack that the server sends"
	}
	return "the check of the " + check + " cannot pass"
}
