package clientdir

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/fopack/fopack/fores"
)

// Health says how much of a local pack can be built on.
type Health int

// The states of a pack.
const (
	unchecked    Health = iota
	Intact              // base and patch
	DamagedPatch        // the base is sound, and some payloads of the patch are not
	Unusable            // the base is missing or damaged
)

// Health hashes a pack's base and decodes the payloads of its patch, unless
// they passed before and have not changed. Different packs may be checked at
// once. The result means nothing if ctx has ended.
func (in *Install) Health(ctx context.Context, name string) Health {
	local := in.open(name)
	if local.health == unchecked {
		local.health = in.check(ctx, local)
	}
	return local.health
}

// Holds reports whether a pack is intact and has the given content.
func (in *Install) Holds(ctx context.Context, name string, contentHash fores.Hash) bool {
	return in.Health(ctx, name) == Intact && in.open(name).summary.ContentHash == uint64(contentHash)
}

func (in *Install) check(ctx context.Context, local *localPack) Health {
	if local.err != nil {
		in.reporter.Debugf("%v", local.err)
		return Unusable
	}
	mount := sync.OnceValues(local.mount)
	passes := func(file *os.File, identity uint64, size int64, verify func(*fores.Pair, fores.ReadOptions) error) bool {
		if in.hasPassed(file, identity) {
			return true
		}
		task := in.reporter.Start("checking "+filepath.Base(file.Name()), size)
		defer task.Done()
		pair, err := mount()
		if err == nil {
			err = verify(pair, fores.ReadOptions{Progress: task.Add})
		}
		if err == nil {
			in.notePassed(file, identity)
		} else if ctx.Err() == nil {
			in.reporter.Warnf("%s: %v", file.Name(), err)
		}
		return err == nil
	}
	verifyBase := func(pair *fores.Pair, options fores.ReadOptions) error { return pair.Base.VerifyHash(ctx, options) }
	verifyPatch := func(pair *fores.Pair, options fores.ReadOptions) error { return pair.VerifyPatch(ctx, options) }
	if !passes(local.base, local.summary.PackHash, local.baseSize, verifyBase) {
		return Unusable
	}
	if local.summary.hasCommit() && !passes(local.patch, local.summary.CommitHash, 0, verifyPatch) {
		return DamagedPatch
	}
	return Intact
}

// passedCheck describes a file when it was found sound, by what the engine's cache goes by.
type passedCheck struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Identity uint64 `json:"identity"`
}

func (p passedCheck) fileTime() int64 { return p.Modified }

func describe(file *os.File, identity uint64) (passedCheck, error) {
	info, err := file.Stat()
	if err != nil {
		return passedCheck{}, err
	}
	return passedCheck{info.Size(), info.ModTime().UnixNano(), identity}, nil
}

func (in *Install) hasPassed(file *os.File, identity uint64) bool {
	now, err := describe(file, identity)
	earlier, known := in.passed.get(file.Name())
	return err == nil && known && earlier == now
}

func (in *Install) notePassed(file *os.File, identity uint64) {
	if now, err := describe(file, identity); err == nil {
		in.passed.put(file.Name(), now)
	}
}
