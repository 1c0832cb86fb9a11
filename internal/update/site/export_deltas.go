package site

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/update/delta"
)

func (e *exporter) addDeltas(ctx context.Context) error {
	if len(e.DeltasFrom) > 0 && len(e.release.Manifest.IDs) == 0 {
		return fault.Inputf("%s: records no content hashes, so a launcher could not check what a delta leaves", e.release.Name).
			Hintf("export it without deltas, or build it with this version of fopack")
	}
	for _, name := range e.DeltasFrom {
		if err := e.addDeltasFrom(ctx, name); err != nil {
			return err
		}
	}
	slices.SortFunc(e.index.Deltas, func(a, b Delta) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (e *exporter) addDeltasFrom(ctx context.Context, name string) error {
	scratch, err := os.MkdirTemp(e.out.Scratch, "")
	if err != nil {
		return err
	}
	defer func() { _ = safefile.RemoveAll(scratch) }()
	old, err := e.OpenOld(name, filepath.Join(scratch, "old"))
	if err != nil {
		return err
	}
	defer old.Close()
	from, to := old.Manifest, e.release.Manifest
	fromDir, err := release.VersionDir(from.Version)
	switch order, _ := versions.Compare(from.Version, to.Version); {
	case err != nil:
		return fault.In(old.Name, err)
	case old.Identity == e.release.Identity: // a pattern such as releases/* matches the new one too
		return nil
	case from.NiceName != to.NiceName:
		return fault.Inputf("%s: is of the game %s, and the new release is of %s", old.Name, from.NiceName, to.NiceName)
	case from.Profile != to.Profile:
		return fault.Inputf("%s: has profile %s, and the new release has %s", old.Name, from.Profile, to.Profile).Hintf("a delta stays within one profile")
	case order > 0 || fromDir == e.index.Directory:
		return fault.Inputf("%s: has version %s, which is not older than %s", old.Name, from.Version, to.Version)
	}
	if err := errors.Join(e.addToHistory(old, fromDir), e.follow(ctx, old)); err != nil {
		return err
	}
	oldClients, taken := Clients(from), names{}
	for _, client := range Clients(to) {
		d := Delta{Package: client.Name, From: from.Version, FromDirectory: fromDir}
		d.Name = taken.unique(stem(to, fromDir+"-to-"+e.index.Directory, systemOf(client.Package)), ".fodelta")
		if slices.ContainsFunc(e.index.Deltas, func(known Delta) bool { return known.Name == d.Name }) {
			continue
		}
		at := slices.IndexFunc(oldClients, client.continues)
		if at < 0 {
			e.Reporter.Infof("%s has no package that %s follows, so there is no delta of it", old.Name, client.Name)
			continue
		}
		before, err := old.Package(ctx, oldClients[at].Name)
		if errors.Is(err, fs.ErrNotExist) {
			e.Reporter.Warnf("%v, so there is no delta of it", err)
			continue
		} else if err != nil {
			return err
		}
		if err := e.addDelta(ctx, d, side{oldClients[at], before}, client, filepath.Join(scratch, d.Name)); err != nil {
			return err
		}
	}
	return nil
}

// side is one end of a delta.
type side struct {
	Client
	tree release.Tree
}

func (e *exporter) addDelta(ctx context.Context, d Delta, from side, client Client, path string) error {
	tree, err := e.release.Package(ctx, client.Name)
	if err != nil {
		return err
	}
	to := side{client, tree}
	created, err := delta.Create(ctx, from.tree, to.tree, path, delta.CreateOptions{
		Key: e.DeltaKey, From: d.From, To: e.index.Version, Release: e.release.Identity, EmbeddedApart: true, Jobs: e.Jobs, Reporter: e.Reporter,
	})
	if err != nil {
		return err
	}
	if zip := created.Embedded; zip != nil {
		file := content.Bytes("the embedded resources", zip)
		d.Embedded = &Embedded{file.Size, file.SHA256}
		if _, err := e.put(ctx, ".", d.Embedded.File(e.index.PartSize), file, progress.Silent{}); err != nil {
			return err
		}
	}
	if d.Packs, err = changes(from, to, side.packHashes); err != nil {
		return err
	}
	if d.Runtimes, err = changes(from, to, side.runtimeCodes); err != nil {
		return err
	}
	made, err := content.StatHashed(d.Name, path)
	if err != nil {
		return err
	}
	d.Size, d.SHA256 = made.Size, made.SHA256
	sums, err := e.put(ctx, e.index.Directory, d.File, made, progress.Silent{})
	if parts := d.Parts(e.index.PartSize); len(parts) > 1 {
		for _, name := range parts {
			d.PartSums = append(d.PartSums, sums[name])
		}
	}
	maps.Copy(e.sums, sums)
	e.index.Deltas = append(e.index.Deltas, d)
	return err
}

func changes(from, to side, states func(side) (map[string]string, error)) (map[string]Change, error) {
	before, beforeErr := states(from)
	after, afterErr := states(to)
	changes := map[string]Change{}
	for name, state := range after {
		changes[name] = Change{before[name], state}
	}
	return changes, errors.Join(beforeErr, afterErr)
}

// packHashes reads the packs, as an old release may record no hashes.
func (s side) packHashes() (map[string]string, error) {
	hashes := map[string]string{}
	for _, listed := range s.Packs {
		file, err := findContent(s.tree, listed)
		if err != nil {
			return nil, err
		}
		id, err := contents.Identify(file.Named(listed.Path))
		if err != nil {
			return nil, err
		}
		hashes[listed.Path] = id.ID
	}
	return hashes, nil
}

func (s side) runtimeCodes() (map[string]string, error) {
	codes := map[string]string{}
	for _, program := range s.Programs {
		file, err := findContent(s.tree, program.Runtime())
		if err != nil {
			return nil, err
		}
		code, err := new(contents.Reader).Program(s.tree, file).Code()
		if err != nil {
			return nil, err
		}
		codes[program.Runtime().Path] = code.String()
	}
	return codes, nil
}
