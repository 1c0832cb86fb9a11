package updater

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/clientdir"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/updater/wire"
)

// transferAll fetches the files one by one. Each is committed by itself.
func (u *update) transferAll(ctx context.Context, q queue) error {
	for _, entry := range q.entries {
		before := u.session.payload.Load()
		method, err := u.transfer(ctx, entry)
		if err != nil {
			return err
		}
		u.outcome.Transfers = append(u.outcome.Transfers, Transfer{entry.Name, method, u.session.payload.Load() - before})
	}
	return nil
}

func (u *update) transfer(ctx context.Context, entry wire.Entry) (Method, error) {
	if entry.Kind == wire.Native {
		return Whole, u.fetchNative(entry)
	}
	pair, _ := u.pack(ctx, entry.Name)
	if pair == nil {
		return Whole, u.fetchBase(ctx, entry)
	}
	task := u.reporter.Start("comparing "+entry.Name, int64(entry.Header.IndexStoredSize))
	fetch := func(catalog span) io.Reader { return u.session.fetch(&entry, []span{catalog}, task.Add) }
	plan, err := planPatch(ctx, pair, entry, fetch, fores.PlanOptions{})
	task.Done()
	if err != nil {
		return "", err
	}
	if plan == nil {
		return Whole, u.fetchBase(ctx, entry)
	}
	return Patch, u.fetchPatch(ctx, entry, plan)
}

func (u *update) fetchPatch(ctx context.Context, entry wire.Entry, plan *fores.Plan) error {
	_, total := spansOf(plan.Payloads)
	task := u.reporter.Start("patching "+entry.Name, total)
	defer task.Done()
	var source *download
	err := u.install.CommitPatch(ctx, entry.Name, plan, func(remaining []fores.Entry) io.Reader {
		spans, size := spansOf(remaining)
		task.Add(total - size)
		source = u.session.fetch(&entry, spans, task.Add)
		return source
	})
	if err != nil && source != nil && source.err != nil {
		return source.err // a decoder would call a cut stream damaged
	}
	return err
}

func (u *update) fetchBase(ctx context.Context, entry wire.Entry) error {
	temp, err := u.install.PackTemp(entry.Name)
	if err != nil {
		return err
	}
	check := func() error { return checkBase(ctx, temp, entry) }
	startsRight := func(size int64) bool {
		start, err := io.ReadAll(io.NewSectionReader(temp, 0, min(size, fores.HeaderSize)))
		return err == nil && bytes.HasPrefix(entry.Header.Bytes(), start)
	}
	// Old bytes may be what was wrong, but a fresh download is the server's fault.
	return u.fetchWhole(temp, entry, check, startsRight, func(resumed bool) bool { return resumed })
}

func checkBase(ctx context.Context, file io.ReaderAt, entry wire.Entry) error {
	pack, err := fores.Open(file, entry.Size)
	if err == nil && pack.Header != entry.Header {
		err = errors.New("its header differs from the one that the server announced")
	}
	if err == nil {
		err = pack.VerifyHash(ctx, fores.ReadOptions{})
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w: %w", errWrongBytes, err)
	}
	return err
}

func (u *update) fetchNative(entry wire.Entry) error {
	local, _ := u.install.NativeName(entry.Name)
	temp, err := u.install.NativeTemp(local)
	if err != nil {
		return err
	}
	check := func() error {
		if !hasHash(io.NewSectionReader(temp, 0, entry.Size), entry) {
			return fmt.Errorf("%w: its hash differs from the one that the server announced", errWrongBytes)
		}
		return nil
	}
	return u.fetchWhole(temp, entry, check, func(int64) bool { return true }, func(bool) bool {
		first := !u.nativeRetried
		u.nativeRetried = true
		return first
	})
}

var errWrongBytes = errors.New("arrived damaged")

// fetchWhole completes a temporary file and installs it. If it fails its check,
// mayRetry says whether to start again from nothing.
func (u *update) fetchWhole(temp *clientdir.Temp, entry wire.Entry, check func() error, startsRight func(size int64) bool, mayRetry func(resumed bool) bool) error {
	defer func() { _ = temp.Close() }()
	held, err := temp.Size()
	if err != nil {
		return err
	}
	if held > entry.Size || !startsRight(held) {
		mayRetry(true) // starting again counts as a retry
		held, err = 0, temp.Truncate(0)
	}
	for err == nil {
		if err = u.fetchRest(temp, entry, held); err != nil {
			return err
		}
		if err = temp.Commit(check); !errors.Is(err, errWrongBytes) || !mayRetry(held > 0) {
			return fault.In(entry.Name, err)
		}
		u.reporter.Warnf("%s: %v; fetching it again", entry.Name, err)
		held, err = 0, temp.Truncate(0)
	}
	return err
}

// fetchRest only ever appends, because the file's length is where a later run resumes.
func (u *update) fetchRest(temp *clientdir.Temp, entry wire.Entry, held int64) error {
	if err := temp.NeedSpace(entry.Size - held); err != nil {
		return err
	}
	task := u.reporter.Start("fetching "+entry.Name, entry.Size)
	defer task.Done()
	task.Add(held)
	_, err := u.session.fetch(&entry, []span{{held, entry.Size - held}}, task.Add).WriteTo(io.NewOffsetWriter(temp, held))
	return err
}
