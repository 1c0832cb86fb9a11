package delta

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/install"
)

// commit puts the prepared results in place, one unit at a time.
func (a *application) commit(ctx context.Context) ([]Written, error) {
	order, staged := commitOrder(a.pending)
	for _, u := range staged {
		if err := a.stage(ctx, u); err != nil {
			return nil, fault.In(u.FileName(), err)
		}
	}
	// From here on an interrupted run needs what was staged.
	a.temps = slices.DeleteFunc(a.temps, func(temp *install.Temp) bool {
		return slices.ContainsFunc(staged, func(u *update) bool { return u.temp == temp })
	})
	written := []Written{}
	for _, u := range order {
		method, err := a.commitUnit(ctx, u)
		if err != nil {
			return nil, err
		}
		written = append(written, Written{u.FileName(), method, u.Result})
	}
	return written, nil
}

// commitOrder puts each unit before those that it is made from, so that a run
// that stops anywhere leaves what the next one needs. Where packs traded files
// there is no such order, and one of them has to be staged: written out whole
// before anything changes.
func commitOrder(pending []*update) (order, staged []*update) {
	order, pending = addedFirst(pending)
	isLender := func(lender *update) bool {
		return slices.ContainsFunc(pending, func(u *update) bool { return slices.Contains(u.lenders, lender.index) })
	}
	for len(pending) > 0 {
		if next := slices.IndexFunc(pending, func(u *update) bool { return !isLender(u) }); next >= 0 &&
			(pending[next].Kind == Pack || pending[0].Kind == Native) {
			order = append(order, pending[next])
			pending = slices.Delete(pending, next, next+1)
			continue
		}
		u := pending[slices.IndexFunc(pending, func(u *update) bool { return len(u.lenders) > 0 })]
		u.lenders, staged = nil, append(staged, u)
	}
	return order, staged
}

// addedFirst takes out the added packs. Another version of one is replaced only in a client whose changed packs
// are untouched, so they cannot wait. What is made from them is then made from their lenders.
func addedFirst(pending []*update) (added, rest []*update) {
	for _, u := range pending {
		if u.Kind != Pack || u.State != Added {
			rest = append(rest, u)
			continue
		}
		added = append(added, u)
		for _, borrower := range pending {
			if slices.Contains(borrower.lenders, u.index) {
				borrower.lenders = slices.DeleteFunc(slices.Concat(borrower.lenders, u.lenders), func(i int) bool { return i == borrower.index })
			}
		}
	}
	return added, rest
}

func (a *application) stage(ctx context.Context, u *update) error {
	if err := a.writeWhole(ctx, u); err != nil {
		return err
	}
	return errors.Join(u.temp.Sync(), a.disk().SyncDir(filepath.Dir(u.temp.Path)))
}

func (a *application) writeWhole(ctx context.Context, u *update) (err error) {
	if u.temp, err = a.open(a.install.PackTemp(u.FileName())); err != nil {
		return err
	}
	files := a.catalogs[newCatalog(u.index)]
	if err := u.temp.NeedSpace(storedSize(files.byKey())); err != nil {
		return err
	}
	borrowed := make([]fores.Borrowed, len(files))
	for i, f := range files {
		borrowed[i] = f.Borrowed
	}
	if _, err := fores.Assemble(ctx, u.temp, borrowed, packOptions(a.options.Jobs)); err != nil {
		return err
	}
	_, err = a.checkWhole(ctx, u)
	return err
}

func (a *application) commitUnit(ctx context.Context, u *update) (Method, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if u.temp == nil {
		files := a.catalogs[newCatalog(u.index)]
		plan, err := a.planPatch(ctx, u, files)
		if err != nil {
			return "", fault.In(u.FileName(), err)
		}
		if plan != nil {
			return Patched, a.install.CommitPatch(ctx, u.FileName(), plan, files.payloads)
		}
		if err := a.writeWhole(ctx, u); err != nil {
			return "", fault.In(u.FileName(), err)
		}
	}
	if u.Kind == Pack && a.keptRuntime && !a.options.KeepOtherRuntime {
		if err := a.install.NoteUpdate(); err != nil {
			return "", err
		}
	}
	if err := u.temp.Commit(func() error { return nil }); err != nil {
		return "", err
	}
	if name, _ := a.install.NativeName(u.Name); u.Kind == Native && name == a.install.RuntimeName() {
		return Replaced, a.install.SelectUpdatedRuntime()
	}
	return Replaced, nil
}

// planPatch returns nil if the pack is to be replaced whole.
//
// The engine's plan takes two files of one size and FNV hash for the same. Here
// they must have the same SHA-256 too, or the result would not be the signed one.
func (a *application) planPatch(ctx context.Context, u *update, files catalog) (*fores.Plan, error) {
	if u.State == Added {
		return nil, nil
	}
	target, contents := make([]fores.Entry, len(files)), files.byKey()
	for i, f := range files {
		if target[i] = f.Entry; contents[keyOf(f.Entry)].sum != f.sum {
			return nil, nil
		}
	}
	pair, err := a.install.Pair(u.FileName())
	if err != nil {
		return nil, err
	}
	old := a.catalogs[oldCatalog(u.index)]
	plan, err := pair.Plan(ctx, target, fores.PlanOptions{Jobs: a.options.Jobs, Reusable: func(local, _ fores.Entry) bool {
		if i, found := old.find(local.Path); found && old[i].Entry == local {
			return old[i].sum == contents[keyOf(local)].sum
		}
		sum, err := content.DigestOf(pair.Open(local))
		return err == nil && sum == contents[keyOf(local)].sum
	}})
	if err != nil || !plan.SmallerThan(fores.HeaderSize+storedSize(contents)+int64(plan.Commit.IndexStoredSize)) {
		return nil, err
	}
	return plan, nil
}

// copyHostSymbols gives an installed client's root the host's PDB, which its updater would otherwise download.
func (a *application) copyHostSymbols() error {
	name := a.install.HostSymbolsName()
	if _, err := os.Stat(a.install.NativePath(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	symbols, err := content.Stat(name, filepath.Join(a.install.Dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	temp, err := a.open(a.install.NativeTemp(name))
	if err != nil {
		return err
	}
	if err := symbols.Read(func(r *content.Reader) error {
		_, err := io.Copy(io.NewOffsetWriter(temp, 0), r)
		return err
	}); err != nil {
		return err
	}
	return temp.Commit(func() error { return nil })
}
