package launcher

import (
	"context"
	"fmt"
	"os"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/update/delta"
	"github.com/fopack/fopack/internal/update/install"
)

// unprovenPacks returns the release's packs that the client is not shown to hold by SHA-256.
// The engine's hash can pick a route, but two contents can share it.
func (l *launcher) unprovenPacks(ctx context.Context, in *install.Install, held holdings) (stale []content.File) {
	for _, pack := range l.wanted.Packs {
		if !l.mayBeCurrent(pack, held) || !l.prove(ctx, in, pack) {
			stale = append(stale, pack)
		}
	}
	return stale
}

func (l *launcher) prove(ctx context.Context, in *install.Install, pack content.File) bool {
	if l.Install.CacheDir != "" && l.memory.Packs[pack.Path].Proof == proofOf(in, pack) {
		return true
	}
	if paths := in.PackPaths(pack.Path); len(paths) == 1 && isListed(paths[0], pack) {
		return true
	}
	pair, err := in.Pair(pack.Path)
	if err != nil {
		return false
	}
	task := l.reporter.Start("checking "+pack.Path, 0)
	defer task.Done()
	expected, signed := l.statement(ctx, l.goal.Manifest.Version, l.goal.Identity).Contents[pack.SHA256]
	if !signed {
		return l.root.HasPayloadsOf(ctx, pack, l.index.PartSize, pair.Pack)
	}
	if l.made[pack.Path] == expected {
		return true
	}
	found, err := delta.PackDigest(ctx, pair.Pack, fores.ReadOptions{Jobs: l.Jobs, Progress: task.Add})
	return err == nil && found == expected
}

// proofOf says that the pack's files, as they are now, hold the listed pack.
func proofOf(in *install.Install, pack content.File) string {
	proof := pack.SHA256.String()
	for _, path := range in.PackPaths(pack.Path) {
		if info, err := os.Stat(path); err == nil {
			proof += fmt.Sprintf(" %d %d", info.Size(), info.ModTime().UnixNano())
		}
	}
	return proof
}
