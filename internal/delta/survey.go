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

// A finding is what the client holds in the place of a part.
type finding struct {
	files   catalog
	digest  content.Digest
	problem error // why there is no digest
}

// survey finds the parts that are still to be updated. It refuses a client with
// any part that is neither at the delta's base nor at its result.
func (a *application) survey(ctx context.Context) error {
	found := a.read(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	a.catalogs = make([]catalog, 2*len(a.header.Parts))
	var problems, missingSources []error
	for i, part := range a.header.Parts {
		switch f := found[i]; {
		case !a.covers(part):
		case part.hasResult() && f.digest == part.Result:
			a.catalogs[newCatalog(i)] = f.files
		case part.State == Added:
			a.catalogs[oldCatalog(i)] = catalog{}
			a.pending = append(a.pending, &update{Part: part, index: i})
		case f.problem == nil && (f.digest == part.Base || part.isKeptPack() && [hintSize]byte(f.digest[:]) == part.hint):
			a.catalogs[oldCatalog(i)] = f.files
			if part.hasResult() {
				a.pending = append(a.pending, &update{Part: part, index: i})
			}
		case part.State == Removed:
			missingSources = append(missingSources, wrongBase(part.FileName(), f.problem))
		case part.Kind == Native && f.problem == nil:
			problems = append(problems, fault.Inputf("%s: "+otherVersion, part.Name).Hintf(oldRuntimeHint))
		default:
			problems = append(problems, wrongBase(part.FileName(), f.problem))
		}
	}
	kept := keptDigest(a.header.Parts, func(i int) content.Digest { return found[i].digest })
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

// read hashes the decoded content of each of the client's parts.
func (a *application) read(ctx context.Context) []finding {
	found := make([]finding, len(a.header.Parts))
	var total int64
	for i, part := range a.header.Parts {
		if part.Kind == Native || !a.covers(part) {
			continue
		}
		if pair, err := a.install.Pair(part.FileName()); err != nil {
			found[i].problem = err
		} else {
			found[i].files = catalogOf(pair.Pack)
			total += pair.DecodedSize()
		}
	}
	task := a.options.Reporter.Start("Checking the client", total)
	defer task.Done()
	_ = eachPart(ctx, a.options.Jobs, len(found), func(i int) error {
		if f, part := &found[i], a.header.Parts[i]; part.Kind == Native {
			f.digest, f.problem = a.hashNative(part)
		} else if f.files != nil {
			if f.problem = f.files.hash(ctx, fores.ReadOptions{Jobs: a.options.Jobs, Progress: task.Add}); f.problem == nil {
				f.digest = f.files.digest()
			}
		}
		return nil
	})
	return found
}

func (a *application) hashNative(part Part) (content.Digest, error) {
	file, err := a.native(part)
	if err == nil {
		file, err = file.Hashed()
	}
	return file.SHA256, err
}

// native finds the file that the client uses for a native part. The result has the client's name for it.
func (a *application) native(part Part) (content.File, error) {
	in := a.install
	name, mine := in.NativeName(part.Name)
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
