package install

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
	return in.Health(ctx, name) == Intact && in.open(name).contentHash == contentHash
}

func (in *Install) check(ctx context.Context, local *localPack) Health {
	if local.err != nil {
		in.reporter.Debugf("%v", local.err)
		return Unusable
	}
	mount := sync.OnceValues(local.mount)
	passes := func(file *os.File, identity fores.Hash, size int64, verify func(*fores.Pair, fores.ReadOptions) error) bool {
		if in.passed.has(file, identity) {
			return true
		}
		task := in.reporter.Start("checking "+filepath.Base(file.Name()), size)
		defer task.Done()
		pair, err := mount()
		if err == nil {
			err = verify(pair, fores.ReadOptions{Progress: task.Add})
		}
		if err == nil {
			in.passed.add(file, identity)
		} else if ctx.Err() == nil {
			in.reporter.Warnf("%s: %v", file.Name(), err)
		}
		return err == nil
	}
	verifyBase := func(pair *fores.Pair, options fores.ReadOptions) error { return pair.Base.VerifyHash(ctx, options) }
	verifyPatch := func(pair *fores.Pair, options fores.ReadOptions) error { return pair.VerifyPatch(ctx, options) }
	if !passes(local.base, local.packHash, local.baseSize, verifyBase) {
		return Unusable
	}
	if local.commit != nil && !passes(local.patch, local.commit.IndexHash, 0, verifyPatch) {
		return DamagedPatch
	}
	return Intact
}
