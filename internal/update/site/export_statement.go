package site

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/delta"
	"github.com/fopack/fopack/signing"
)

// follow notes an earlier release for the statement.
func (e *exporter) follow(ctx context.Context, old *release.Release) error {
	earlier := Earlier{Version: old.Manifest.Version, Identity: old.Identity}
	for _, client := range Clients(old.Manifest) {
		tree, err := old.Package(ctx, client.Name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		hashes, err := side{client, tree}.packHashes()
		if err != nil {
			return err
		}
		earlier.Packs = slices.AppendSeq(earlier.Packs, maps.Values(hashes))
	}
	earlier.Packs = slices.Compact(slices.Sorted(slices.Values(earlier.Packs)))
	e.follows = append(e.follows, earlier)
	return nil
}

// addStatement keeps what an earlier export said. It signs only if there is more to say, since caches hold the old file.
func (e *exporter) addStatement(ctx context.Context) (err error) {
	if len(e.follows) == 0 {
		return nil
	}
	statement, _ := e.root.Statement(ctx, e.index.Version, e.release.Identity, []*signing.PublicKey{e.DeltaKey.Public()})
	if statement == nil {
		statement = &Statement{Release: e.release.Identity}
		if statement.Contents, err = e.packContents(ctx); err != nil {
			return err
		}
	}
	known := len(statement.Follows)
	for _, earlier := range e.follows {
		if !slices.ContainsFunc(statement.Follows, func(listed Earlier) bool { return listed.Identity == earlier.Identity }) {
			statement.Follows = append(statement.Follows, earlier)
		}
	}
	if len(statement.Follows) == known {
		return nil
	}
	signed, err := statement.sign(e.DeltaKey)
	if err != nil {
		return err
	}
	return e.out.AddBytes(path.Join(History(e.index.Directory), StatementFile), signed)
}

func (e *exporter) packContents(ctx context.Context) (map[content.Digest]content.Digest, error) {
	digests := map[content.Digest]content.Digest{}
	for _, client := range Clients(e.release.Manifest) {
		tree, err := e.release.Package(ctx, client.Name)
		if err != nil {
			return nil, err
		}
		for _, listed := range client.Packs {
			if _, done := digests[listed.SHA256]; done {
				continue
			}
			file, err := findContent(tree, listed)
			if err != nil {
				return nil, err
			}
			if digests[listed.SHA256], err = e.packDigest(ctx, file); err != nil {
				return nil, err
			}
		}
	}
	return digests, nil
}

func (e *exporter) packDigest(ctx context.Context, file content.File) (digest content.Digest, err error) {
	task := e.Reporter.Start("reading "+file.Path, 0)
	defer task.Done()
	err = contents.ReadPack(file, func(pack *fores.Pack) (err error) {
		digest, err = delta.PackDigest(ctx, pack, fores.ReadOptions{Jobs: e.Jobs, Progress: task.Add})
		return err
	})
	return digest, err
}
