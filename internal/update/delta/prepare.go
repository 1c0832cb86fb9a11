package delta

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/update/delta/head"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/postfix"
)

// prepare works out every pending result and checks its SHA-256. It writes temporary files only.
func (a *application) prepare(ctx context.Context) error {
	if len(a.pending) == 0 {
		return nil
	}
	var total int64
	for _, u := range a.pending {
		total += u.Size
	}
	task := a.options.Reporter.Start("unpacking the delta", total)
	defer task.Done()
	spool, err := a.newSpool()
	if err != nil {
		return err
	}
	for _, u := range a.pending {
		if u.Kind == Native {
			err = a.prepareNative(ctx, u, spool)
		} else if err = a.preparePack(ctx, u, spool); errors.Is(err, errSourceGone) {
			err = a.recoverPack(ctx, u)
		}
		if err != nil {
			return rebuildFailure(u.Unit, err)
		}
		task.Add(u.Size)
	}
	return nil
}

// newSpool names its files like unfinished packs, which the engine's updater clears away too.
func (a *application) newSpool() (s *spool, err error) {
	s = &spool{jobs: a.options.Jobs}
	for name, temp := range map[string]**install.Temp{"packs": &s.packs, "old": &s.oldFile, "new": &s.newFile} {
		if *temp, err = a.open(a.install.PackTemp("fodelta-" + name + postfix.PackExtension)); err != nil {
			return nil, err
		}
	}
	return s, nil
}

var errSourceGone = errors.New("it is made from a pack that is already updated")

func (a *application) preparePack(ctx context.Context, u *update, spool *spool) error {
	section := a.header.section(a.delta, u.index)
	items, err := readItems(section, catalogsFor(u.index, len(a.header.Units), func(number int) (catalog, error) {
		switch lender := number / 2; {
		case a.catalogs[number] == nil && isOld(number):
			return nil, errSourceGone
		case a.catalogs[number] == nil || !isOld(number) && lender > u.index:
			return nil, head.ErrCorrupt
		case lender != u.index:
			u.lenders = append(u.lenders, lender)
		}
		return a.catalogs[number], nil
	}))
	if err != nil {
		return err
	}
	files, err := rebuildPack(ctx, section, items, newCatalog(u.index), a.catalogs, spool)
	if err == nil && files.digest() != u.Result {
		return errWrongResult
	}
	a.catalogs[newCatalog(u.index)] = files
	return err
}

// recoverPack takes up the finished pack that an interrupted run left: see commitOrder.
func (a *application) recoverPack(ctx context.Context, u *update) (err error) {
	if u.temp, err = a.install.PackTemp(u.FileName()); err != nil {
		return err
	}
	u.lenders = nil
	if a.catalogs[newCatalog(u.index)], err = a.checkWhole(ctx, u); err == nil || ctx.Err() != nil {
		return err
	}
	a.temps = append(a.temps, u.temp)
	return misfitf("%w, so the client is in no state that this delta leaves", errSourceGone)
}

// checkWhole reads back the pack in u.temp, and proves that it is the result.
func (a *application) checkWhole(ctx context.Context, u *update) (catalog, error) {
	size, err := u.temp.Size()
	if err != nil {
		return nil, err
	}
	pack, err := fores.Open(u.temp, size)
	if err != nil {
		return nil, err
	}
	files, options := catalogOf(pack), fores.ReadOptions{Jobs: a.options.Jobs}
	pack.Entries = nil // the catalog has its own copy
	checks := []func(context.Context, fores.ReadOptions) error{pack.VerifyHash, files.hash}
	if err := parallel.Each(ctx, options.Jobs, len(checks), func(i int) error { return checks[i](ctx, options) }); err != nil {
		return nil, err
	}
	if files.digest() != u.Result {
		return nil, errWrongResult
	}
	return files, nil
}

func (a *application) prepareNative(ctx context.Context, u *update, spool *spool) (err error) {
	name, mine := a.install.NativeName(u.Name)
	if !mine {
		return head.ErrCorrupt
	}
	old := content.Bytes(name, nil)
	if u.hasBase() {
		if old, err = a.native(u.Unit); err != nil {
			return err
		}
	}
	if u.temp, err = a.open(a.install.NativeTemp(name)); err != nil {
		return err
	}
	return old.Read(func(r *content.Reader) error {
		from, err := spool.sourceOf(r.SectionReader, u.source, a.options.Embedded)
		if err != nil {
			return err
		}
		digest, err := rebuildNative(ctx, a.header.section(a.delta, u.index), a.header.Version, from, io.NewOffsetWriter(u.temp, 0))
		if err == nil && digest != u.Result {
			return errWrongResult
		}
		return cmp.Or(err, ctx.Err())
	})
}
