package launcher

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/manifests"
)

const connections = 4

// holdings has the content hash of each of the client's packs that is intact, by file name.
type holdings map[string]string

// survey checks the packs that the client mounts now, and those that it will.
func (l *launcher) survey(ctx context.Context, in *install.Install) (holdings, error) {
	names := in.Settings().Packs
	for _, pack := range l.wanted.Packs {
		names = append(names, pack.Path)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	hashes := make([]string, len(names))
	err := parallel.Each(ctx, l.Jobs, len(names), func(i int) error {
		if in.Health(ctx, names[i]) == install.Intact {
			hashes[i] = heldHash(in, names[i])
		}
		return ctx.Err()
	})
	held := holdings{}
	for i, name := range names {
		held[name] = hashes[i]
	}
	return held, err
}

func heldHash(in *install.Install, name string) string {
	pair, err := in.Pair(name)
	if err != nil {
		return ""
	}
	return pair.Header.ContentHash.String()
}

// contentHash is what the signed manifest says that a pack holds, or "" if it does not say.
func (l *launcher) contentHash(pack content.File) string {
	id, _ := manifests.FindID(l.goal.Manifest.IDs, pack.SHA256)
	return id.ID
}

// mayBeCurrent goes by the engine's hash.
func (l *launcher) mayBeCurrent(pack content.File, held holdings) bool {
	hash := l.contentHash(pack)
	return held[pack.Path] != "" && (hash == "" || hash == held[pack.Path])
}

// inUse returns the path of a file that an installed client has in its root, or else from its installer.
func inUse(in *install.Install, name string) string {
	if _, err := os.Stat(in.NativePath(name)); err == nil {
		return in.NativePath(name)
	}
	return filepath.Join(in.Dir, name)
}

func isListed(path string, listed content.File) bool {
	file, err := content.Stat(path, path)
	if err != nil || file.Size != listed.Size {
		return false
	}
	file, err = file.Hashed()
	return err == nil && file.SHA256 == listed.SHA256
}

// staleNatives returns, under the client's names for them, the native files that it needs. The runtime is last.
func (l *launcher) staleNatives(in *install.Install) (stale []content.File) {
	program, _ := l.wanted.Program(in.Host.BuildName)
	for _, file := range program.Natives {
		var current bool
		name, _ := in.NativeName(file.Path)
		switch name {
		case "":
			continue
		case in.HostSymbolsName(): // it goes with the host, and the game's updater only wants one to be there
			_, err := os.Stat(in.NativePath(name))
			current = err == nil
		case in.RuntimeName():
			current = isListed(in.RuntimePath, file)
		default:
			current = isListed(inUse(in, name), file)
		}
		if !current {
			stale = append(stale, file.Named(name))
		}
	}
	return stale
}

// replaceWhole changes nothing until every file has arrived and has the digest that the manifest lists.
func (l *launcher) replaceWhole(ctx context.Context, in *install.Install, packs, natives []content.File) error {
	files := slices.Concat(packs, natives)
	if len(files) == 0 {
		return nil
	}
	temps, needed := make([]*install.Temp, len(files)), int64(0)
	for i, file := range files {
		open := in.NativeTemp
		if i < len(packs) {
			open = in.PackTemp
		}
		temp, err := open(file.Path)
		if err != nil {
			return err
		}
		defer temp.Close()
		held, _ := temp.Size()
		temps[i], needed = temp, needed+max(0, file.Size-held)
	}
	if err := temps[0].NeedSpace(needed); err != nil {
		return err
	}
	fetched, err := l.fetchWhole(ctx, in, files, temps)
	if err != nil {
		return err
	}
	for i, file := range files {
		if err := temps[i].Commit(ctx.Err); err != nil {
			return err
		}
		l.record(Step{file.Path, "whole", fetched[i]})
	}
	if files[len(files)-1].Path != in.RuntimeName() {
		return nil
	}
	return in.SelectUpdatedRuntime()
}

func (l *launcher) fetchWhole(ctx context.Context, in *install.Install, files []content.File, temps []*install.Temp) ([]int64, error) {
	task := l.reporter.Start("downloading", content.TotalSize(files))
	defer task.Done()
	fetched := make([]int64, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for i, file := range files {
		group.Go(func() (err error) {
			// An installed client has the PDB of its own host beside it.
			if own, err := content.Stat(file.Path, filepath.Join(in.Dir, file.Path)); err == nil && file.Path == in.HostSymbolsName() {
				task.Add(file.Size)
				return copyInto(temps[i], own)
			}
			fetched[i], err = l.root.Resume(ctx, site.Whole(file, l.index.PartSize), l.index.PartSize, temps[i], task.Add)
			return fault.In(file.Path, err)
		})
	}
	return fetched, group.Wait()
}

func copyInto(temp *install.Temp, file content.File) error {
	return file.Read(func(r *content.Reader) error {
		size, err := io.Copy(io.NewOffsetWriter(temp, 0), r)
		return errors.Join(err, temp.Truncate(size))
	})
}

func (l *launcher) record(step Step) {
	l.result.Steps, l.result.Fetched = append(l.result.Steps, step), l.result.Fetched+step.Bytes
}
