package delta

import (
	"context"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
)

// PackDigest names a pack's paths and decoded files by SHA-256, however they are stored, as a delta's header does.
func PackDigest(ctx context.Context, pack *fores.Pack, options fores.ReadOptions) (content.Digest, error) {
	files := catalogOf(pack)
	err := files.hash(ctx, options)
	return files.digest(), err
}
