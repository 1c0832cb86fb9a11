package updater

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/wire"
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
		return Whole, u.fetchWhole(entry)
	}
	health := u.install.Health(ctx, entry.Name)
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if health == install.Unusable {
		return Whole, u.fetchWhole(entry)
	}
	pair, err := u.install.Pair(entry.Name)
	if err != nil {
		return "", err
	}
	var options fores.PlanOptions
	if health == install.Intact && u.options.TrustIntact {
		options = reuseUnread()
	}
	task := u.reporter.Start("comparing "+entry.Name, int64(entry.Header.IndexStoredSize))
	fetch := func(catalog span) io.Reader { return u.session.fetch(&entry, []span{catalog}, task.Add) }
	plan, err := planPatch(ctx, pair, entry, fetch, options)
	task.Done()
	if err != nil {
		return "", err
	}
	if plan == nil {
		return Whole, u.fetchWhole(entry)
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

var errWrongBytes = errors.New("arrived damaged")

// fetchWhole completes a file's temporary copy and installs it.
func (u *update) fetchWhole(entry wire.Entry) error {
	temp, err := u.openTemp(entry)
	if err != nil {
		return err
	}
	defer func() { _ = temp.Close() }()
	held, err := temp.Size()
	if err != nil {
		return err
	}
	if !canResume(temp, held, entry) {
		u.nativeRetried = u.nativeRetried || entry.Kind == wire.Native
		held, err = 0, temp.Truncate(0)
	}
	for err == nil {
		err = u.complete(temp, entry, held)
		if !errors.Is(err, errWrongBytes) || !u.takeRetry(entry, held > 0) {
			break
		}
		u.reporter.Warnf("%v; fetching it again", err)
		held, err = 0, temp.Truncate(0)
	}
	return err
}

func (u *update) openTemp(entry wire.Entry) (*install.Temp, error) {
	if entry.Kind == wire.Pack {
		if err := u.install.NoteUpdate(); err != nil {
			return nil, err
		}
		return u.install.PackTemp(entry.Name)
	}
	local, _ := u.install.NativeName(entry.Name)
	return u.install.NativeTemp(local)
}

// canResume is false for leftovers that plainly belong to another file.
func canResume(temp io.ReaderAt, held int64, entry wire.Entry) bool {
	if held > entry.Size || entry.Kind == wire.Native {
		return held <= entry.Size
	}
	start, err := io.ReadAll(io.NewSectionReader(temp, 0, fores.HeaderSize))
	return err == nil && bytes.HasPrefix(entry.Header.Bytes(), start)
}

// takeRetry reports whether a file that failed its check starts again from
// nothing: a pack if old bytes may be to blame, and a native file once in a run.
func (u *update) takeRetry(entry wire.Entry, resumed bool) bool {
	if entry.Kind == wire.Pack {
		return resumed
	}
	first := !u.nativeRetried
	u.nativeRetried = true
	return first
}

// complete only ever appends, because the file's length is where a later run resumes.
func (u *update) complete(temp *install.Temp, entry wire.Entry, held int64) error {
	if err := temp.NeedSpace(entry.Size - held); err != nil {
		return err
	}
	task := u.reporter.Start("fetching "+entry.Name, entry.Size)
	defer task.Done()
	sum := &runningHash{Hasher: fores.NewHasher()}
	if entry.Kind == wire.Pack {
		sum.skip = fores.HeaderSize
	}
	if _, err := io.Copy(sum, io.NewSectionReader(temp, 0, held)); err != nil {
		return err
	}
	task.Add(held)
	rest := u.session.fetch(&entry, []span{{held, entry.Size - held}}, task.Add)
	if _, err := rest.WriteTo(hashingWriter{io.NewOffsetWriter(temp, held), sum}); err != nil {
		return err
	}
	return temp.Commit(func() error {
		if err := u.checkWhole(temp, entry, uint64(sum.Sum())); err != nil {
			return fault.Inputf("%s: %w: %w", entry.Name, errWrongBytes, err)
		}
		return nil
	})
}

func (u *update) checkWhole(file io.ReaderAt, entry wire.Entry, found uint64) error {
	if found != entry.Hash {
		return fmt.Errorf("its hash is %016x, and the server announced %016x", found, entry.Hash)
	}
	if entry.Kind == wire.Native {
		return nil
	}
	base, err := fores.Open(file, entry.Size)
	if err == nil && base.Header != entry.Header {
		return errors.New("its header differs from the one that the server announced")
	}
	return err
}

// runningHash hashes what is written to it, after the first skip bytes.
type runningHash struct {
	*fores.Hasher
	skip int
}

func (h *runningHash) Write(p []byte) (int, error) {
	skipped := min(h.skip, len(p))
	h.skip -= skipped
	_, _ = h.Hasher.Write(p[skipped:])
	return len(p), nil
}

// hashingWriter writes on another core while it hashes, because FNV is the
// largest part of a download on a fast link.
type hashingWriter struct {
	file io.Writer
	sum  *runningHash
}

func (w hashingWriter) Write(p []byte) (n int, err error) {
	var writing sync.WaitGroup
	writing.Go(func() { n, err = w.file.Write(p) })
	_, _ = w.sum.Write(p)
	writing.Wait()
	return n, err
}
