package pack

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
)

// write fills the directory of the borrowed binaries.
func (u *unpacking) write(into *borrowed) error {
	place := func(name string) (string, error) {
		if err := safefile.CheckName(name, safefile.Host); err != nil {
			return "", fault.In(into.from.Name, err)
		}
		diskPath := filepath.Join(into.dir, binariesDir, filepath.FromSlash(name))
		return diskPath, os.MkdirAll(filepath.Dir(diskPath), 0o700)
	}
	for _, name := range u.built {
		diskPath, err := place(name)
		if err == nil {
			err = os.WriteFile(diskPath, []byte(u.BuildHash), 0o600)
		}
		if err != nil {
			return err
		}
	}
	var tasks []func() error
	for _, name := range slices.Sorted(maps.Keys(u.inputs)) {
		diskPath, err := place(name)
		if err != nil {
			return err
		}
		outcomes := u.inputs[name]
		into.outcomes[diskPath] = outcomes
		// Patching cut the name of the PDB short, so the longest that is left has room for every other.
		longest := slices.MaxFunc(outcomes, func(a, b *contents.Program) int { return len(a.File.Path) - len(b.File.Path) })
		tasks = append(tasks, func() error { return u.restore(diskPath, longest) })
	}
	for entry, pack := range u.managed {
		tasks = append(tasks, func() error {
			return u.unpackClassLibraries(pack, into.dir, func(name string) (string, error) { return place(entry.String() + "/" + name) })
		})
	}
	return parallel.Each(u.ctx, u.Jobs, len(tasks), func(i int) error { return tasks[i]() })
}

// restore writes a file of the release as the compiler left it.
func (u *unpacking) restore(diskPath string, program *contents.Program) error {
	signed := program.Image != nil && u.BinariesFrom.ownSignature(program.File) != nil
	if err := copyListed(u.ctx, diskPath, program.File); err != nil || program.Patched == nil && !signed {
		return err
	}
	return restoreInPlace(diskPath, func(file *os.File) error { return fault.In(program.File.Where, program.Restore(file, file, signed)) })
}

func (u *unpacking) unpackClassLibraries(file content.File, scratch string, place func(string) (string, error)) error {
	if !file.SHA256.IsZero() { // a pack in a Web bundle is not listed
		dir, err := os.MkdirTemp(scratch, "pack")
		diskPath := filepath.Join(dir, "managed")
		if err == nil {
			err = copyListed(u.ctx, diskPath, file)
		}
		if err == nil {
			file, err = content.Stat(file.Path, diskPath)
		}
		if err != nil {
			return err
		}
	}
	return contents.ReadPack(file, func(pack *fores.Pack) error {
		for _, entry := range pack.Entries {
			if !isClassLibrary(entry) {
				continue
			}
			diskPath, err := place(entry.Path)
			if err == nil {
				err = safefile.WriteInPlace(diskPath, func(out *os.File) error {
					_, err := io.Copy(out, content.Watched(u.ctx, pack.Open(entry), nil))
					return err
				})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
