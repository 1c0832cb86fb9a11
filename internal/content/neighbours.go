package content

import (
	"context"
	"errors"

	"github.com/fopack/fopack/internal/parallel"
)

// Neighbours reads files one after another, and is fastest when they are small and lie side by side: it keeps
// their directory open, so that the system does not walk the whole path for each. It is for one goroutine.
type Neighbours struct{ dir openDir }

// ReadAt fills p from the file. Like File.Read, it fails if the file has changed since it was listed.
func (n *Neighbours) ReadAt(file *File, p []byte, offset int64) error {
	if file.Disk() != "" && !file.Special && n.dir.readAt(file, p, offset) {
		return nil
	}
	return file.Read(func(r *Reader) (err error) {
		if len(p) > 0 {
			_, err = r.ReadAt(p, offset)
		}
		return err
	})
}

func (n *Neighbours) stat(name, diskPath string) (File, error) {
	if size, modTime, regular := n.dir.stat(diskPath); regular {
		return snapshot(name, diskPath, size, modTime), nil
	}
	return Stat(name, diskPath)
}

// Close lets go of the directory.
func (n *Neighbours) Close() { n.dir.close() }

// eachNeighbour calls work for 0 to count-1, in runs on every core, and joins all of its errors in that order.
func eachNeighbour(ctx context.Context, count int, work func(n *Neighbours, i int) error) error {
	const run = 256
	problems := make([]error, (count+run-1)/run)
	err := parallel.Each(ctx, 0, len(problems), func(at int) error {
		var n Neighbours
		defer n.Close()
		var failed []error
		for i := at * run; i < min(count, (at+1)*run); i++ {
			if err := work(&n, i); err != nil {
				failed = append(failed, err)
			}
		}
		problems[at] = errors.Join(failed...)
		return nil
	})
	return errors.Join(append(problems, err)...)
}
