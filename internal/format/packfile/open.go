package packfile

import (
	"context"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
)

// A Pack is a pack on disk, mounted.
type Pack struct {
	*fores.Pack
	path     string
	reporter progress.Reporter
}

// Read mounts the pack at path, under the patch at patchPath unless that is "",
// and hands it to use.
func Read(path, patchPath string, reporter progress.Reporter, use func(*Pack) error) error {
	return readFile(path, func(r *content.Reader) error {
		pack, err := fores.Open(r, r.Size())
		if err != nil {
			return fault.In(path, err)
		}
		p := &Pack{Pack: pack, path: path, reporter: reporter}
		if patchPath == "" {
			return use(p)
		}
		return readFile(patchPath, func(patch *content.Reader) error {
			if err := p.mount(patch, patchPath); err != nil {
				return fault.In(patchPath, err)
			}
			return use(p)
		})
	})
}

// mount says what the engine passes over in silence.
func (p *Pack) mount(patch *content.Reader, patchPath string) error {
	pair, err := fores.Mount(p.Pack, patch, patch.Size())
	switch {
	case err != nil:
		return err
	case !pair.Bound:
		p.reporter.Warnf("%s: not a patch for %s; the engine ignores it", patchPath, p.path)
	case pair.Commit == nil:
		p.reporter.Warnf("%s: has no finished update; the engine ignores it", patchPath)
	default:
		if rest := patch.Size() - int64(pair.Commit.CommittedSize); rest > 0 {
			p.reporter.Warnf("%s: the last %d bytes are an unfinished update; the engine ignores them", patchPath, rest)
		}
		p.Pack, p.path = pair.Pack, p.path+" + "+patchPath
	}
	return nil
}

func readFile(path string, use func(*content.Reader) error) error {
	file, err := content.Stat(path, path)
	if err != nil {
		return err
	}
	return file.Read(use)
}

// Summary describes the pack.
func (p *Pack) Summary() Summary { return summarize(p.path, p.Header, p.DecodedSize()) }

// Verify decodes and checks the whole pack.
func (p *Pack) Verify(ctx context.Context, jobs int) error {
	task := p.reporter.Start("verifying "+p.path, p.DecodedSize())
	defer task.Done()
	return fault.In(p.path, p.Pack.Verify(ctx, fores.ReadOptions{Jobs: jobs, Progress: task.Add}))
}
