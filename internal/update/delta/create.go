package delta

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/update/delta/bytediff"
	"github.com/fopack/fopack/internal/update/delta/head"
	"github.com/fopack/fopack/signing"
)

// CreateOptions are the settings of Create.
type CreateOptions struct {
	Key      *signing.Key
	Jobs     int // 0 for every core
	Reporter progress.Reporter
	// From and To name the two versions, in place of those in the packages' configs.
	From, To string
	// Release, if set, is the identity of the release that holds the new package. It is signed with the rest.
	Release content.Digest
	// EmbeddedApart is for a caller that publishes Created.Embedded, so that large embedded resources never have to be sent whole.
	EmbeddedApart bool
}

// Created describes a delta that has been written.
type Created struct {
	*Header
	Size   int64  `json:"size"`
	Signer string `json:"signer"` // the key's fingerprint
	// NotUpdated lists the files that differ between the packages and that no update replaces.
	NotUpdated []string `json:"not_updated"`
	// Embedded is the ZIP in the old runtimes, if a new one is made from it. See ApplyOptions.Embedded.
	Embedded []byte `json:"-"`
}

// Create writes the delta that takes the client package old to updated.
// The file at out is replaced whole or not at all.
func Create(ctx context.Context, old, updated release.Tree, out string, options CreateOptions) (*Created, error) {
	from, fromErr := openClient(old)
	to, toErr := openClient(updated)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	if err := from.checkSuccessor(to); err != nil {
		return nil, err
	}
	var files [3]*safefile.File
	for i, suffix := range []string{"", ".body", ".scratch"} {
		file, err := safefile.Create(out+suffix, 0o644)
		if err != nil {
			return nil, err
		}
		defer file.Discard()
		files[i] = file
	}
	c := newComparison(from, to, options)
	err := c.scan(ctx)
	if err == nil {
		err = c.writeBody(ctx, files[1].File, files[2].File)
	}
	// Closing tells if an input changed meanwhile, which explains any other error.
	if err := cmp.Or(c.close(), err); err != nil {
		return nil, err
	}
	created := &Created{Header: c.header, Signer: options.Key.Public().Fingerprint(), Embedded: c.embedded}
	if created.NotUpdated, err = notUpdated(from, to); err != nil {
		return nil, err
	}
	if created.Size, err = c.header.write(files[0].File, files[1].File, options.Key); err != nil {
		return nil, err
	}
	return created, files[0].Commit()
}

// write signs the header, and writes it and then the body.
func (h *Header) write(out io.Writer, body io.ReadSeeker, key *signing.Key) (int64, error) {
	statement := h.statement()
	signature, err := key.SignPayload(payloadType, statement)
	if err != nil {
		return 0, err
	}
	start := appendCounted(statement, signature)
	if len(start) > maxHeader || len(h.Units) > maxUnits {
		return 0, fault.Inputf("the client has too many packs and programs for a delta: %d", len(h.Units))
	}
	if _, err := out.Write(start); err != nil {
		return 0, err
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	size, err := io.Copy(out, body)
	return int64(len(start)) + size, err
}

// A section is the uncompressed form of one unit's share of the body.
type section struct {
	bits, text []byte // a pack's head
	changes    []bytediff.Change
}

func (c *comparison) writeBody(ctx context.Context, body io.Writer, scratch *os.File) error {
	sections, total, err := c.sections()
	if err != nil {
		return err
	}
	task := c.options.Reporter.Start("comparing", total)
	defer task.Done()
	encoder, err := bytediff.NewEncoder(parallel.Jobs(c.options.Jobs), scratch, task.Add)
	if err != nil {
		return err
	}
	hash := sha256.New()
	out := bufio.NewWriter(io.MultiWriter(body, hash))
	for i := range c.header.Units {
		if unit := &c.header.Units[i]; unit.hasResult() {
			if err := sections[i].write(ctx, &countingWriter{out, &unit.Size}, *unit, encoder); err != nil {
				return fault.In(unit.FileName(), err)
			}
		}
	}
	err = out.Flush()
	c.header.Body = content.Digest(hash.Sum(nil))
	return err
}

func (s section) write(ctx context.Context, out io.Writer, unit Unit, encoder *bytediff.Encoder) error {
	if unit.Kind == Native {
		return writeNative(ctx, out, unit, s.changes[0], encoder)
	}
	if _, err := out.Write(encoder.AppendStream(encoder.AppendStream(nil, s.bits), s.text)); err != nil {
		return err
	}
	return encoder.Encode(ctx, out, s.changes)
}

// sections returns each unit's section, and the size of all the new content in them.
func (c *comparison) sections() (sections []section, total int64, err error) {
	finder := newSourceFinder(c.catalogs)
	sections = make([]section, len(c.header.Units))
	for i, unit := range c.header.Units {
		switch {
		case !unit.hasResult():
		case unit.Kind == Native:
			if sections[i], err = c.nativeSection(i); err != nil {
				return nil, 0, fault.In(unit.FileName(), err)
			}
		default:
			if sections[i], err = c.packSection(i, finder.items(i)); err != nil {
				return nil, 0, fault.In(unit.FileName(), err)
			}
		}
		for _, change := range sections[i].changes {
			total += change.New.Size
		}
	}
	return sections, total, nil
}

func (c *comparison) nativeSection(unit int) (s section, err error) {
	old, updated := c.natives[oldCatalog(unit)], c.natives[newCatalog(unit)]
	change := bytediff.Change{New: wholeFile.stream(updated, updated.Size())}
	if old != nil {
		change.Old, err = c.chooseSource(&c.header.Units[unit], old, updated)
	}
	return section{changes: []bytediff.Change{change}}, err
}

func (c *comparison) packSection(unit int, items []head.Item) (s section, err error) {
	for i, item := range items {
		if item.Origin == head.Same {
			continue
		}
		change := bytediff.Change{New: c.catalogs[newCatalog(unit)][i].content()}
		if item.Origin == head.Edited {
			change.Old = c.catalogs[item.Source.Catalog][item.Source.Index].content()
		}
		s.changes = append(s.changes, change)
	}
	get := func(number int) (catalog, error) { return c.catalogs[number], nil }
	s.bits, s.text, err = head.Write(items, catalogsFor(unit, len(c.header.Units), get))
	return s, err
}

type countingWriter struct {
	out   io.Writer
	count *int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	*w.count += int64(n)
	return n, err
}

// notUpdated lists the files outside the units that were added, removed or changed.
func notUpdated(from, to *client) ([]string, error) {
	shared := from.sharedBuildNames(to)
	carried := map[string]bool{}
	for _, c := range []*client{from, to} {
		for unit, file := range c.files {
			carried[file.Path] = carried[file.Path] || unit.isFor(shared...) && (unit.Kind == Pack || c == to)
		}
	}
	paths := []string{}
	for _, file := range slices.Concat(from.Tree.Files, to.Tree.Files) {
		if carried[file.Path] {
			continue
		}
		carried[file.Path] = true
		a, inOld := from.Tree.Find(file.Path)
		b, inNew := to.Tree.Find(file.Path)
		same := inOld && inNew
		if same {
			var err error
			if same, err = release.Equal(a, b); err != nil {
				return nil, err
			}
		}
		if !same {
			paths = append(paths, file.Path)
		}
	}
	slices.Sort(paths)
	return paths, nil
}
