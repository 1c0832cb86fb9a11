package cache

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/secret"
)

// helperVariable is the name that the engine's packager reads.
const helperVariable = "FO_RESOURCE_ARCHIVE_CACHE_HELPER"

// The helper's exit codes, besides 0.
const (
	exitMiss        = 2
	exitUnavailable = 3
)

// shownLines of the helper's output hold a Python traceback.
const shownLines = 40

// A helper is a project's own Python script that shares packs between machines.
type helper struct {
	python, script string
	reporter       progress.Reporter
	unavailable    atomic.Bool
}

func findHelper(reporter progress.Reporter) (*helper, error) {
	script := os.Getenv(helperVariable)
	if script == "" {
		return nil, nil
	}
	if info, err := os.Stat(script); err != nil || !info.Mode().IsRegular() {
		return nil, fault.Usagef("%s names %s, which is not a file", helperVariable, script)
	}
	names := []string{"python3", "python"}
	if runtime.GOOS == "windows" {
		slices.Reverse(names) // python3 is often the Store's placeholder
	}
	for _, name := range names {
		if python, err := exec.LookPath(name); err == nil {
			return &helper{python: python, script: script, reporter: reporter}, nil
		}
	}
	return nil, fault.Unavailablef("%s is set, but no python3 or python is on PATH to run it", helperVariable).
		Hintf("install Python, unset the variable, or pass --no-cache")
}

// restoreOrWrite leaves the request's pack at its destination.
func (h *helper) restoreOrWrite(ctx context.Context, r Request, write func() error) error {
	if h.unavailable.Load() {
		return write()
	}
	key, err := helperKey(ctx, r)
	if err != nil {
		return err
	}
	if err := os.Remove(r.Dest); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	restored, err := h.call(ctx, "restore", key, r.Dest)
	if err != nil {
		return err
	}
	if restored {
		if err = adopt(ctx, r); err == nil {
			r.reportRestored()
			return nil
		}
		if ctx.Err() == nil {
			h.reporter.Warnf("%s: making it again, because the cache helper's copy is wrong: %v", filepath.Base(r.Dest), err)
		}
		_ = os.Remove(r.Dest)
	}
	if err := write(); err != nil {
		// Also after an interrupt, or other machines would wait for this one's claim.
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_, _ = h.call(cleanup, "release", key, r.Dest)
		return err
	}
	_, err = h.call(ctx, "store", key, r.Dest)
	return err
}

// adopt checks a private copy of what the helper restored, which may be a link
// into the helper's own store.
func adopt(ctx context.Context, r Request) error {
	restored := r.Dest + ".restored"
	if err := os.Rename(r.Dest, restored); err != nil {
		return err
	}
	if err := errors.Join(copyTo(ctx, r.Dest, restored), os.Remove(restored)); err != nil {
		return err
	}
	return r.check(ctx)
}

// call runs the script and reports whether it did what was asked.
func (h *helper) call(ctx context.Context, verb string, key content.Digest, archive string) (done bool, err error) {
	if h.unavailable.Load() {
		return false, nil
	}
	command := exec.CommandContext(ctx, h.python, h.script, verb, "--key", key.String(), "--archive", archive)
	command.WaitDelay = time.Second // it may leave a daemon that holds its output open
	output, err := command.CombinedOutput()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	said := secret.Tail(output, shownLines)
	switch code := command.ProcessState.ExitCode(); {
	case err != nil && ctx.Err() != nil:
		return false, ctx.Err()
	case err == nil, code == exitMiss && verb == "restore":
		if said != "" {
			h.reporter.Infof("the cache helper, asked to %s %s:%s", verb, filepath.Base(archive), said)
		}
		return err == nil, nil
	case code == exitUnavailable:
		if !h.unavailable.Swap(true) {
			h.reporter.Warnf("the cache helper %s is unavailable; going on without it%s", h.script, said)
		}
		return false, nil
	}
	return false, fault.Unavailablef("the cache helper %s failed to %s %s: %w%s", h.script, verb, filepath.Base(archive), err, said).
		Hintf("--no-cache builds without it")
}

// helperKey adds the compressor to the engine's key, so that a cache which also
// serves the engine's packager never mixes their bytes.
func helperKey(ctx context.Context, r Request) (content.Digest, error) {
	key, err := engineKey(ctx, r)
	return sha256.Sum256(append(key[:], fores.Identity...)), err
}

// engineKey hashes the settings and every file as the engine's packager does.
func engineKey(ctx context.Context, r Request) (content.Digest, error) {
	const keyFormat = 2
	le, hash := binary.LittleEndian, sha256.New()
	_ = binary.Write(hash, le, []uint32{keyFormat, uint32(r.Options.Level), uint32(r.Options.MinGain)})
	err := deflate.Files(ctx, r.Files, r.Options.Jobs, func(batch *deflate.Batch) (func() error, error) {
		return func() error {
			for _, piece := range batch.Pieces {
				if file := &r.Files[piece.File]; piece.Offset == 0 {
					sizes := le.AppendUint64(le.AppendUint64(nil, uint64(len(file.Path))), uint64(file.Size))
					hash.Write(append(sizes, file.Path...))
				}
				hash.Write(piece.Data)
			}
			return nil
		}, nil
	})
	return content.Digest(hash.Sum(nil)), err
}
