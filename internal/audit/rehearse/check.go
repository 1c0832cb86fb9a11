package rehearse

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/audit/diff"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/install"
)

// checkReadable requires every shipped pack to be sound, whether old or new.
func (t *trial) checkReadable(ctx context.Context) error {
	held, err := t.client.Open(ctx, t.installOptions())
	if err != nil {
		return err
	}
	defer held.Close()
	packs, _ := t.Package.Packs()
	for _, pack := range packs {
		if held.Health(ctx, strings.TrimPrefix(pack.Path, t.Package.Directories.Client+"/")) != install.Intact {
			return fmt.Errorf("%s cannot be read", pack.Path)
		}
	}
	return nil
}

// checkContent compares the client with the new release by SHA-256, since the updater goes by FNV alone.
func (t *trial) checkContent(ctx context.Context) error {
	held, err := t.client.Open(ctx, t.installOptions())
	if err != nil {
		return err
	}
	defer held.Close()
	due, err := t.duePacks()
	if err != nil {
		return err
	}
	for _, pack := range due {
		if err := t.checkPack(ctx, held, pack); err != nil {
			return err
		}
	}
	runtime := t.oldRuntime
	if t.Outdated {
		runtime = t.newRuntime
	}
	if runtime == nil {
		return nil
	}
	return checkRuntime(held.RuntimePath, *runtime)
}

// provenPack names the bytes of a sound pair, so that cases which end alike are compared once.
type provenPack struct {
	name          string
	base, catalog fores.Hash
}

func (t *trial) checkPack(ctx context.Context, held *install.Install, due content.File) error {
	if held.Health(ctx, due.Path) != install.Intact {
		return fmt.Errorf("the client ends without a sound %s", due.Path)
	}
	pair, _ := held.Pair(due.Path)
	key := provenPack{name: due.Path, base: pair.Header.PackHash}
	if pair.Commit != nil {
		key.catalog = pair.Commit.IndexHash
	}
	if t.proven[key] {
		return nil
	}
	err := contents.ReadPack(due, func(want *fores.Pack) error { return t.comparePacks(ctx, due.Path, pair.Pack, want) })
	t.proven[key] = err == nil
	return err
}

func (t *trial) comparePacks(ctx context.Context, name string, got, want *fores.Pack) error {
	if len(got.Entries) != len(want.Entries) {
		return fmt.Errorf("has %d files, and the updated client's has %d", len(want.Entries), len(got.Entries))
	}
	return parallel.Each(ctx, t.options.Jobs, len(want.Entries), func(i int) error {
		g, w := got.Entries[i], want.Entries[i]
		// Equal payloads need no decoding.
		if g.Path == w.Path && (g.Codec == w.Codec && sameBytes(got.Payload(g), want.Payload(w)) || sameBytes(got.Open(g), want.Open(w))) {
			return nil
		}
		if t.findings.Has(diff.HashClashID(name, w.Path)) {
			return nil // the finding fails the release, unless it is accepted
		}
		return fmt.Errorf("%.300q differs in the updated client", w.Path)
	})
}

func sameBytes(a, b io.Reader) bool {
	equal, _, _ := content.Equal(a, b)
	return equal
}

func checkRuntime(path string, due content.File) error {
	loaded, err := content.Stat(filepath.Base(path), path)
	if err != nil {
		return fmt.Errorf("the client ends without %s", filepath.Base(path))
	}
	return loaded.Read(func(got *content.Reader) error {
		return due.Examine(func(want *io.SectionReader) error {
			if !sameBytes(got, want) {
				return fmt.Errorf("differs from the %s that the updated client loads", loaded.Path)
			}
			return nil
		})
	})
}
