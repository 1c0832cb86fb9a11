package delta

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/update/install"
)

// A finding is what the client holds in the place of a unit.
type finding struct {
	files   catalog
	digest  content.Digest
	problem error // why there is no digest
}

// survey finds the units that are still to be updated. It refuses a client with
// any unit that is neither at the delta's base nor at its result, but for a runtime that the engine's updater would leave.
func (a *application) survey(ctx context.Context) error {
	// One pack is searched on one core, so the search runs beside the decoding.
	var damage errgroup.Group
	damage.Go(func() error { return a.checkKeptPacks(ctx) })
	found := a.read(ctx)
	damaged := damage.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	a.catalogs = make([]catalog, 2*len(a.header.Units))
	untouched := a.weighChangedPacks(found)
	runtimeIsBase := false
	for i, unit := range a.header.Units {
		if f := found[i]; a.covers(unit) && unit.isRuntime() && unit.hasBase() && !f.isBaseOf(unit) && !f.isResultOf(unit) {
			runtimeIsBase = a.judgeRuntime(unit, f)
		}
	}
	var problems, missingSources []error
	for i, unit := range a.header.Units {
		switch f := found[i]; {
		case !a.covers(unit), unit.Kind == Native && a.keptRuntime:
		case f.isResultOf(unit):
			a.catalogs[newCatalog(i)] = f.files
		case unit.State == Added && !unit.isSymbols() && f.problem == nil && (!untouched || a.mounts(unit)):
			// Unless it is shown to be left over from an earlier version that had such a file, it may be a later version's.
			problems = append(problems, misfitf("%s: the client has another version than the one that this delta adds", unit.FileName()))
		case unit.State == Added:
			a.catalogs[oldCatalog(i)] = catalog{}
			a.pending = append(a.pending, &update{Unit: unit, index: i})
		case f.isBaseOf(unit), unit.isRuntime() && runtimeIsBase:
			a.catalogs[oldCatalog(i)] = f.files
			if unit.hasResult() {
				a.pending = append(a.pending, &update{Unit: unit, index: i})
			}
		case unit.isSymbols():
			// The engine's updater brings symbols only with a runtime, and no player needs them.
			a.options.Reporter.Debugf("%s: is missing or of another version, and is left so", unit.Name)
		case unit.State == Removed:
			missingSources = append(missingSources, wrongBase(unit.FileName(), f.problem))
		default:
			problems = append(problems, wrongBase(unit.FileName(), f.problem))
		}
	}
	kept := keptDigest(a.header.Units, func(i int) content.Digest { return found[i].digest })
	if len(problems) == 0 && a.withPacks && kept != a.header.Kept {
		problems = append(problems, wrongBase("one of the packs that the delta leaves alone", nil))
	}
	// A client that was installed at the new version never had the packs that it drops.
	// A caller that mends the client itself is stopped only by one that the result needs.
	if !a.options.KeepOtherRuntime && slices.ContainsFunc(a.pending, func(u *update) bool { return u.Kind == Pack }) {
		problems = append(problems, missingSources...)
	}
	if len(a.pending)+len(problems) > 0 || a.keptRuntime {
		if err := a.checkNotAhead(); err != nil {
			return err
		}
	}
	if len(problems) == 0 {
		return damaged
	}
	return errors.Join(problems...)
}

// checkKeptPacks finds damage in the packs that were not decoded, as the engine's updater does when the game starts.
func (a *application) checkKeptPacks(ctx context.Context) error {
	if a.header.Version == 1 || !a.withPacks || a.options.KeepOtherRuntime {
		return nil
	}
	problems := make([]error, len(a.header.Units))
	err := parallel.Each(ctx, a.options.Jobs, len(problems), func(i int) error {
		if unit := a.header.Units[i]; unit.isKeptPack() && a.install.Health(ctx, unit.FileName()) != install.Intact {
			problems[i] = misfitf("%s: is damaged", unit.FileName())
		}
		return ctx.Err()
	})
	return cmp.Or(err, errors.Join(problems...))
}

// mounts reports whether the client's config names a pack. One that is left over is named no longer,
// except by a config that the engine's updater has left behind in an earlier runtime.
func (a *application) mounts(unit Unit) bool {
	settings := a.install.Settings()
	order, known := versions.Compare(settings.Config.Get(fomain.GameVersionKey), a.header.From)
	return slices.Contains(settings.Packs, unit.FileName()) && (!known || order >= 0)
}

func (f finding) isResultOf(unit Unit) bool { return unit.hasResult() && f.digest == unit.Result }

func (f finding) isBaseOf(unit Unit) bool {
	return f.problem == nil && (f.digest == unit.Base || unit.isKeptPack() && [hintSize]byte(f.digest[:]) == unit.hint)
}

// weighChangedPacks sets behind, and reports whether the delta changes packs and all of them are at its base.
func (a *application) weighChangedPacks(found []finding) (untouched bool) {
	changed, atBase := 0, 0
	for i, unit := range a.header.Units {
		if unit.Kind == Pack && unit.State == Changed && a.covers(unit) {
			if changed++; found[i].isBaseOf(unit) {
				atBase++
			}
		}
	}
	a.behind = a.behind || atBase > 0
	return changed > 0 && atBase == changed
}

// read hashes the decoded content of the client's units. Of a pack that the delta leaves alone it reads the catalog only.
func (a *application) read(ctx context.Context) []finding {
	found := make([]finding, len(a.header.Units))
	var total int64
	for i, unit := range a.header.Units {
		if unit.Kind == Native || !a.covers(unit) {
			continue
		}
		if pair, err := a.install.Pair(unit.FileName()); err != nil {
			found[i].problem = err
		} else if found[i].files = catalogOf(pair.Pack); a.header.Version > 1 && unit.isKeptPack() {
			found[i].digest = found[i].files.outline()
		} else {
			total += pair.DecodedSize()
		}
	}
	task := a.options.Reporter.Start("checking the client", total)
	defer task.Done()
	_ = eachUnit(ctx, a.options.Jobs, len(found), func(i int) error {
		if f, unit := &found[i], a.header.Units[i]; unit.Kind == Native && a.covers(unit) {
			f.digest, f.problem = a.hashNative(unit)
		} else if f.files != nil && f.digest.IsZero() {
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
