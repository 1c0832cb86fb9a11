package site

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

func (e *exporter) addWholeFiles(ctx context.Context) error {
	var total int64
	sources := map[content.Digest]content.File{}
	for _, client := range Clients(e.release.Manifest) {
		tree, err := e.release.Package(ctx, client.Name)
		if err != nil {
			return err
		}
		for _, wanted := range client.Files() {
			if _, seen := sources[wanted.SHA256]; !seen {
				if sources[wanted.SHA256], err = findContent(tree, wanted); err != nil {
					return err
				}
				total += wanted.Size
			}
		}
	}
	task := e.Reporter.Start("writing the packs and runtimes", total)
	defer task.Done()
	for _, source := range sources {
		if _, err := e.put(ctx, ".", Whole(source, e.index.PartSize), source, task); err != nil {
			return err
		}
	}
	return nil
}

func findContent(tree release.Tree, wanted content.File) (content.File, error) {
	if i := slices.IndexFunc(tree.Files, func(file content.File) bool { return file.SHA256 == wanted.SHA256 }); i >= 0 {
		return tree.Files[i], nil
	}
	return content.File{}, fault.Inputf("%s: lacks %s", tree.Name, wanted.Path)
}

func (e *exporter) addDownloads(ctx context.Context) error {
	var total int64
	for _, download := range e.index.Downloads {
		total += download.Size
	}
	task := e.Reporter.Start("writing the downloads", total)
	defer task.Done()
	for _, download := range e.index.Downloads {
		source, found := e.release.Find(download.Path)
		if !found {
			return fault.Inputf("%s: lacks %s", e.release.Name, download.Path)
		}
		sums, err := e.put(ctx, e.index.Directory, download.File, source, task)
		if err != nil {
			return err
		}
		maps.Copy(e.sums, sums)
	}
	return nil
}

// put stores a file below a directory of the site, in parts if it is large, unless its bytes are there already.
func (e *exporter) put(ctx context.Context, dir string, file File, source content.File, task progress.Task) (Sums, error) {
	partSize := e.index.PartSize
	parts := file.Parts(partSize)
	if len(parts) > maxParts {
		return nil, fault.Usagef("%s: would be cut into more than %d parts", source.Where, maxParts).Hintf("give --split a larger size")
	}
	if dir == "." && e.out.Has(parts[0]) { // named by its digest, and added in this run
		return nil, nil
	}
	if sums, err := e.root.Sub(dir).Read(ctx, file, partSize, io.Discard, nil); err == nil {
		task.Add(file.Size)
		return sums, nil
	}
	sums, buffer := Sums{}, make([]byte, 256<<10)
	return sums, release.ReadListed(ctx, source, task.Add, func(r io.Reader) error {
		for i, name := range parts {
			err := e.out.Add(path.Join(dir, name), 0o644, func(out *os.File) error {
				hash, to := sha256.New(), io.MultiWriter(out)
				if len(parts) > 1 {
					to = io.MultiWriter(out, hash)
				}
				_, err := io.CopyBuffer(to, io.LimitReader(r, file.sizeOfPart(i, partSize)), buffer)
				if sums[name] = file.SHA256; len(parts) > 1 {
					sums[name] = content.Digest(hash.Sum(nil))
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *exporter) addRecords(context.Context) error {
	records, err := recordsOf(e.release)
	if err != nil {
		return err
	}
	// A version that was retired may come back as another release, and then that one counts.
	if !slices.Contains(e.history, e.index.Directory) {
		e.history = append(e.history, e.index.Directory)
	}
	if err := e.addFiles(History(e.index.Directory), records); err != nil {
		return err
	}
	records[IndexFile] = e.index.encode()
	for name, data := range records {
		e.sums[name] = sha256.Sum256(data)
	}
	records[manifests.ChecksumsFile] = e.sums.Encode()
	return e.addFiles(e.index.Directory, records)
}

// addFiles writes those of some small files that a directory lacks, or has with other bytes.
func (e *exporter) addFiles(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := dir + "/" + name
		if old, err := os.ReadFile(e.out.Path(path)); err == nil && bytes.Equal(old, files[name]) {
			continue
		}
		if err := e.out.AddBytes(path, files[name]); err != nil {
			return err
		}
	}
	return nil
}
