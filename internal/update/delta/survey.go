package delta

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// A finding is what the client holds in the place of a unit.
type finding struct {
	files   catalog
	digest  content.Digest
	problem error // why there is no digest
}

// survey finds the units that are still to be updated. It refuses a client with
// any unit that is neither at the delta's base nor at its result.
func (a *application) survey(ctx context.Context) error {
	found := a.read(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	a.catalogs = make([]catalog, 2*len(a.header.Units))
	var problems, missingSources []error
	for i, unit := range a.header.Units {
		switch f := found[i]; {
		case !a.covers(unit):
		case unit.hasResult() && f.digest == unit.Result:
			a.catalogs[newCatalog(i)] = f.files
		case unit.State == Added:
			a.catalogs[oldCatalog(i)] = catalog{}
			a.pending = append(a.pending, &update{Unit: unit, index: i})
		case f.problem == nil && (f.digest == unit.Base || unit.isKeptPack() && [hintSize]byte(f.digest[:]) == unit.hint):
			a.catalogs[oldCatalog(i)] = f.files
			if unit.hasResult() {
				a.pending = append(a.pending, &update{Unit: unit, index: i})
			}
		case unit.State == Removed:
			missingSources = append(missingSources, wrongBase(unit.FileName(), f.problem))
		case unit.Kind == Native && f.problem == nil:
			problems = append(problems, fault.Inputf("%s: "+otherVersion, unit.Name).Hintf(oldRuntimeHint))
		default:
			problems = append(problems, wrongBase(unit.FileName(), f.problem))
		}
	}
	kept := keptDigest(a.header.Units, func(i int) content.Digest { return found[i].digest })
	if len(problems) == 0 && a.withPacks && kept != a.header.Kept {
		problems = append(problems, wrongBase("one of the packs that the delta leaves alone", nil))
	}
	// A client that was installed at the new version never had the packs that it drops.
	if slices.ContainsFunc(a.pending, func(u *update) bool { return u.Kind == Pack }) {
		problems = append(problems, missingSources...)
	}
	return errors.Join(problems...)
}

const (
	otherVersion   = "the client has another version than the one that this delta starts from"
	wrongBaseHint  = "nothing was changed; use the delta for this client's version, or let the game update itself"
	oldRuntimeHint = "a game that updates itself keeps its runtime until the compatibility string changes"
)

func wrongBase(name string, problem error) error {
	switch {
	case errors.Is(problem, fs.ErrNotExist):
		return fault.Inputf("%s: is missing from the client", name).Hintf(wrongBaseHint)
	case problem == nil:
		return fault.Inputf("%s: "+otherVersion, name).Hintf(wrongBaseHint)
	case fault.KindOf(problem) != fault.Input:
		return problem
	}
	return fault.Inputf("%s: %w", name, problem).Hintf(wrongBaseHint)
}

// read hashes the decoded content of each of the client's units.
func (a *application) read(ctx context.Context) []finding {
	found := make([]finding, len(a.header.Units))
	var total int64
	for i, unit := range a.header.Units {
		if unit.Kind == Native || !a.covers(unit) {
			continue
		}
		if pair, err := a.install.Pair(unit.FileName()); err != nil {
			found[i].problem = err
		} else {
			found[i].files = catalogOf(pair.Pack)
			total += pair.DecodedSize()
		}
	}
	task := a.options.Reporter.Start("Checking the client", total)
	defer task.Done()
	_ = eachUnit(ctx, a.options.Jobs, len(found), func(i int) error {
		if f, unit := &found[i], a.header.Units[i]; unit.Kind == Native {
			f.digest, f.problem = a.hashNative(unit)
		} else if f.files != nil {
			if f.problem = f.files.hash(ctx, fores.ReadOptions{Jobs: a.options.Jobs, Progress: task.Add}); f.problem == nil {
				f.digest = f.files.digest()
			}
		}
		return nil
	})
	return found
}

func (a *application) hashNative(unit Unit) (content.Digest, error) {
	file, err := a.native(unit)
	if err == nil {
		file, err = file.Hashed()
	}
	return file.SHA256, err
}

// native finds the file that the client uses for a native unit. The result has the client's name for it.
func (a *application) native(unit Unit) (content.File, error) {
	in := a.install
	name, mine := in.NativeName(unit.Name)
	switch {
	case !mine:
		return content.File{}, fs.ErrNotExist
	case name == in.RuntimeName():
		return content.Stat(name, in.RuntimePath)
	}
	path := in.NativePath(name)
	if _, err := os.Stat(path); err != nil {
		path = filepath.Join(in.Dir, name)
	}
	return content.Stat(name, path)
}
