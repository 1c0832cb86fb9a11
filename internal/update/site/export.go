package site

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/update/delta"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
	"github.com/fopack/fopack/signing"
)

// Options are the settings of Export.
type Options struct {
	Channel  string
	PartSize int64 // 0 cuts nothing
	// AllowOlder lets the channel move to a version that is not known to be newer, or to another profile.
	AllowOlder bool

	// DeltasFrom are earlier releases. OpenOld opens and verifies one, and may use scratch, which is empty.
	DeltasFrom []string
	OpenOld    func(name, scratch string) (*release.Release, error)
	DeltaKey   *signing.Key

	Jobs     int
	Reporter progress.Reporter
}

type exporter struct {
	Options
	release *release.Release
	dir     string
	root    Source
	out     *safefile.Additions
	index   *Index
	sums    Sums // of the version's directory
	history []string
}

// Export adds a verified release to the site in dir, and points a channel at it. It returns the channel's file.
// A version that is there already keeps its files, and may gain deltas.
func Export(ctx context.Context, r *release.Release, dir string, options Options) (*Index, error) {
	e := &exporter{Options: options, release: r, dir: dir, root: Source{dir: dir}, sums: Sums{}}
	if err := errors.Join(CheckChannel(e.Channel), e.describe()); err != nil {
		return nil, err
	}
	var err error
	if e.out, err = safefile.AddTo(dir); err != nil {
		return nil, err
	}
	defer e.out.Close()
	channels, err := e.readChannels(ctx)
	if err == nil {
		err = e.adoptVersion(ctx, channels)
	}
	if err == nil {
		err = e.checkMove(channels[e.Channel])
	}
	if err == nil {
		err = e.readHistory()
	}
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{e.addWholeFiles, e.addDownloads, e.addDeltas, e.addRecords} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	channel := *e.index
	channel.Channel, channel.History, channels[e.Channel] = e.Channel, newestFirst(e.history), &channel
	if err := errors.Join(e.addPage(channels), e.out.AddBytes(channelFile(e.Channel), channel.encode()), ctx.Err()); err != nil {
		return nil, err
	}
	return &channel, e.out.Commit()
}

func (e *exporter) describe() (err error) {
	manifest := e.release.Manifest
	if e.index, err = indexOf(e.release, e.PartSize); err != nil {
		return err
	}
	if lower := strings.ToLower(e.index.Directory); lower == filesDir || lower == historyDir || lower == pageFile || path.Ext(lower) == ".json" {
		return fault.Inputf("the version %q has a name that the site needs for itself", manifest.Version)
	}
	if len(manifest.Omitted) > 0 {
		return fault.Inputf("%s: was built with only some of its packages, and a channel is for every player", e.release.Name).Hintf("build it without --package")
	}
	if len(e.index.Downloads) == 0 {
		return fault.Inputf("%s: has nothing that a player could download", e.release.Name).
			Hintf("add Zip, TarGz, Wix or Apk to the pack of a client package; an archive that also holds a server does not count")
	}
	for _, p := range manifest.Packages {
		offered := slices.ContainsFunc(e.index.Downloads, func(d Download) bool { return slices.Contains(d.Packages, p.Name) })
		if !offered && p.Target == string(postfix.Client) && p.Platform != string(postfix.Web) {
			e.Reporter.Warnf("%s has no archive or installer of its own, so the site has no download of it", p.Name)
		}
	}
	subset, err := manifest.Select(manifests.Selection{WithoutServer: true})
	if err != nil {
		return err
	}
	return manifest.CheckOnlyPackages(subset)
}

// readChannels passes over the JSON files that are someone else's, unless one has the name of this channel's.
func (e *exporter) readChannels(ctx context.Context) (map[string]*Index, error) {
	entries, err := os.ReadDir(e.dir)
	if err != nil {
		return nil, err
	}
	channels := map[string]*Index{}
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), ".json")
		if entry.Name() == manifests.ReleaseFile {
			return nil, fault.Usagef("%s: holds a release or a version, and is not the root of a site", e.dir)
		} else if !isJSON {
			continue
		}
		if channel, err := e.root.Channel(ctx, name); err == nil {
			channels[name] = channel
		} else if name == e.Channel {
			return nil, err
		}
	}
	if len(channels) > 0 {
		return channels, nil
	}
	return channels, e.checkFirst(entries)
}

// hostFiles may be in a directory before it is a site, as in a checkout for GitHub Pages.
var hostFiles = []string{".git", ".gitattributes", ".gitignore", ".nojekyll", "CNAME", "README.md", pageFile}

// checkFirst keeps a site out of a directory that has another use, such as one with keys or servers, since all of it gets uploaded.
func (e *exporter) checkFirst(entries []os.DirEntry) error {
	// A first export that was killed has left some of these.
	own := []string{filesDir, historyDir, e.index.Directory, filepath.Base(filepath.Dir(e.out.Scratch))}
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(own, name) && !slices.Contains(hostFiles, name) && !isDisposable(entry) {
			return fault.Usagef("%s: is no site yet, and holds %s, which would be uploaded with it", e.dir, name).
				Hintf("name a new directory; files of your own can join it after the first export")
		}
	}
	return nil
}

// adoptVersion takes over what an earlier export of this release left, and refuses the files of any other.
func (e *exporter) adoptVersion(ctx context.Context, channels map[string]*Index) error {
	own := e.root.Sub(e.index.Directory)
	known := slices.Collect(maps.Values(channels))
	earlier, err := own.Index(ctx)
	if err == nil {
		known = append(known, earlier)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if entries, _ := os.ReadDir(own.dir); len(entries) > 0 {
		return fault.Inputf("%s: holds files that 'fopack export site' did not write", own).Hintf("move them away; nothing was changed")
	}
	for _, other := range known {
		switch {
		case !strings.EqualFold(other.Directory, e.index.Directory):
		case other.Identity != e.index.Identity:
			return fault.Inputf("%s: is taken by another release: version %s, profile %s, identity sha256:%s", own, other.Version, other.Profile, other.Identity).
				Hintf("players and caches may hold its files, so raise the version; give each profile a site of its own")
		case e.PartSize != 0 && e.PartSize != other.PartSize:
			return fault.Usagef("%s: was exported with another --split", own).Hintf("leave the flag out")
		default:
			e.index.cutAt(other.PartSize)
		}
	}
	if earlier != nil {
		e.keepDeltas(ctx, earlier.Deltas)
	}
	return nil
}

func (e *exporter) checkMove(current *Index) error {
	if current == nil || e.AllowOlder {
		return nil
	}
	const hint = "pass --allow-older if that is meant; launchers follow only when they are asked to"
	next := e.index
	switch order, known := versions.Compare(next.Version, current.Version); {
	case current.Profile != next.Profile:
		return fault.Inputf("channel %s has profile %s, and this release has %s", e.Channel, current.Profile, next.Profile).Hintf(hint)
	case !known:
		return fault.Inputf("channel %s is at %s, and nothing tells that %s is newer", e.Channel, current.Version, next.Version).Hintf(hint)
	case order < 0:
		return fault.Inputf("channel %s is at %s, and %s is older", e.Channel, current.Version, next.Version).Hintf(hint)
	}
	return nil
}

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
		for _, pack := range client.Packs {
			if err := e.addContents(ctx, sources[pack.SHA256]); err != nil {
				return err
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

func (e *exporter) addContents(ctx context.Context, file content.File) error {
	if _, done := e.index.Contents[file.SHA256]; done {
		return nil
	}
	if e.index.Contents == nil {
		e.index.Contents = map[content.Digest]content.Digest{}
	}
	task := e.Reporter.Start("reading "+file.Path, 0)
	defer task.Done()
	return file.Examine(func(r *io.SectionReader) error {
		pack, err := fores.Open(r, r.Size())
		if err == nil {
			e.index.Contents[file.SHA256], err = delta.PackDigest(ctx, pack, fores.ReadOptions{Jobs: e.Jobs, Progress: task.Add})
		}
		return err
	})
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

// isDisposable is false for a trash, whose files would be uploaded.
func isDisposable(entry os.DirEntry) bool {
	if entry.IsDir() {
		return content.IsDisposable(entry.Name() + "/file")
	}
	return content.IsDisposable(entry.Name())
}
