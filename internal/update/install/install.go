// Package install is a player's install, and the writes that bring it up to
// date. It leaves files as the engine's updater and host would, so that either
// can carry on where the other stopped.
//
// A portable client changes its own directory. An installed one leaves that
// alone and writes below a root. Whenever a write is interrupted, each pack
// and the runtime read as they did before or as they will after.
package install

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

const lockRetry = 250 * time.Millisecond

// Options are the settings of Client.Open. The zero value acts as the engine does.
type Options struct {
	// Root is the writable root, as in the engine's Common.UserWritablePath.
	Root string
	// CacheDir remembers which packs have passed their checks. Without it they are read anew on every run.
	CacheDir string
	// Releases are those that the runtime may have come from. Their records say where it was patched.
	Releases []*manifests.Release
	// MendsRuntime is for a caller that replaces a runtime which it cannot read. A stray byte can make one ambiguous.
	MendsRuntime bool
	Reporter     progress.Reporter
	Disk         Disk
}

// Install is a client whose files are locked for an update.
type Install struct {
	Client
	Root string // "" for a portable client
	// RuntimePath is the library that the host loads. It may be absent.
	RuntimePath string
	// Program is the code that would run: the runtime, or else the engine built into the host.
	Program *contents.Program

	binaryDir    string // where native files are written
	packDir      string // where packs and patches are written
	installedDir string // where the packs that came with the client are

	disk     Disk
	reporter progress.Reporter
	locks    []*safefile.Lock

	passed *passedChecks

	opening sync.Mutex
	packs   map[string]*localPack
}

// Open does what a launch does before it connects. It waits for the lock,
// undoes an interrupted replacement, and promotes a staged runtime.
func (c Client) Open(ctx context.Context, options Options) (*Install, error) {
	root, err := c.writableRoot(options)
	if err != nil {
		return nil, err
	}
	in := &Install{
		Client:    c,
		Root:      root,
		Program:   c.Host,
		binaryDir: cmp.Or(root, c.Dir),
		disk:      cmp.Or[Disk](options.Disk, System{}),
		reporter:  cmp.Or[progress.Reporter](options.Reporter, progress.Silent{}),
		packs:     map[string]*localPack{},
	}
	if err := in.launch(ctx, options); err != nil {
		in.Close()
		return nil, err
	}
	in.passed = loadPassedChecks(options.CacheDir, in.installedDir)
	return in, nil
}

func (in *Install) launch(ctx context.Context, options Options) error {
	if err := in.lockPacks(ctx); err != nil {
		return err
	}
	if !in.Platform().IsDesktop() {
		return nil
	}
	in.RuntimePath = in.selectRuntime()
	if err := in.promote(in.RuntimePath); err != nil {
		in.reporter.Warnf("the staged runtime has to wait: %v", err)
	}
	runtime, err := contents.OpenProgram(in.RuntimePath, contents.Hints{Releases: options.Releases})
	if errors.Is(err, binpatch.ErrAmbiguous) && !options.MendsRuntime {
		return err // the host would load it, so its config counts
	} else if err != nil {
		in.reporter.Warnf("going by the engine built into the host: %v", err)
		return nil
	}
	in.Program = runtime
	return in.lockPacks(ctx) // a newer runtime may keep its packs elsewhere
}

func (in *Install) lockPacks(ctx context.Context) error {
	relative := layout.DirectoriesOf(in.Program.Config).Client
	if relative != "." {
		if err := safefile.CheckName(relative, safefile.Host); err != nil {
			return fault.In("the resource directory of "+in.Name, err)
		}
	}
	dir := filepath.Join(in.binaryDir, relative)
	if dir == in.packDir {
		return nil
	}
	in.packDir, in.installedDir = dir, filepath.Join(cmp.Or(in.launcher.workingDir, in.Dir), relative)
	if err := in.disk.MkdirAll(dir); err != nil {
		return err
	}
	if err := in.lock(ctx, dir); err != nil {
		return err
	}
	return errors.Join(in.recoverBackups(dir), in.recoverBackups(in.binaryDir))
}

func (in *Install) lock(ctx context.Context, dir string) error {
	for waited := false; ; waited = true {
		lock, err := safefile.LockDir(dir)
		if err == nil {
			in.locks = append(in.locks, lock)
		}
		if !errors.Is(err, safefile.ErrLocked) {
			return err
		}
		if !waited {
			in.reporter.Infof("waiting for another program that is updating %s", dir)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockRetry):
		}
	}
}

// Close releases the files and the lock.
func (in *Install) Close() {
	for name := range in.packs {
		in.release(name)
	}
	in.passed.save()
	for _, lock := range in.locks {
		lock.Unlock()
	}
}
