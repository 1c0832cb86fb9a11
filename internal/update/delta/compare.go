package delta

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
)

// A comparison holds two packages open, unit by unit. Its slices are indexed by catalog number.
type comparison struct {
	options  CreateOptions
	header   *Header
	files    []*content.File // nil where a package lacks the unit
	catalogs []catalog
	natives  []*io.SectionReader
	digests  []content.Digest
	opened   []io.Closer

	compatible bool   // the engine's updater would keep the old runtime
	embedded   []byte // as in Created
}

func newComparison(from, to *client, options CreateOptions) *comparison {
	header := &Header{
		Version: Version, Target: to.target, BuildNames: from.sharedBuildNames(to),
		From: cmp.Or(options.From, from.Config.Get(fomain.GameVersionKey)), To: cmp.Or(options.To, to.Config.Get(fomain.GameVersionKey)),
		Compatibility: to.Compatibility, Release: options.Release,
	}
	c := &comparison{options: options, header: header, compatible: to.Compatibility != "" && to.Compatibility == from.Compatibility}
	removed := slices.DeleteFunc(slices.Clone(from.units), func(unit Unit) bool {
		return unit.Kind == Native || slices.Contains(to.units, unit)
	})
	for _, unit := range slices.Concat(removed, to.units) {
		if !unit.isFor(c.header.BuildNames...) {
			continue
		}
		c.header.Units = append(c.header.Units, unit)
		for _, side := range []*client{from, to} {
			c.files = append(c.files, nil)
			if file, found := side.files[unit]; found {
				c.files[len(c.files)-1] = &file
			}
		}
	}
	count := len(c.files)
	c.catalogs, c.natives, c.digests = make([]catalog, count), make([]*io.SectionReader, count), make([]content.Digest, count)
	return c
}

func (c *comparison) close() (err error) {
	for _, file := range c.opened {
		err = errors.Join(err, file.Close())
	}
	return err
}

// scan hashes the decoded content of both packages, and fills in all of the header but the body's part.
func (c *comparison) scan(ctx context.Context) error {
	var total int64
	for number, file := range c.files {
		if file == nil {
			continue
		}
		size, err := c.open(number, file)
		if err != nil {
			return fault.In(file.Where, err)
		}
		total += size
	}
	task := c.options.Reporter.Start("reading", total)
	defer task.Done()
	if err := c.hash(ctx, fores.ReadOptions{Jobs: c.options.Jobs, Progress: task.Add}); err != nil {
		return err
	}
	for i := range c.header.Units {
		c.judge(i)
	}
	c.header.Kept = keptDigest(c.header.Units, func(unit int) content.Digest { return c.catalogs[oldCatalog(unit)].outline() })
	return nil
}

// open returns the file's decoded size.
func (c *comparison) open(number int, file *content.File) (int64, error) {
	reader, err := file.Open()
	if err != nil {
		return 0, err
	}
	c.opened = append(c.opened, reader)
	if c.header.Units[number/2].Kind == Native {
		c.natives[number] = io.NewSectionReader(reader, 0, file.Size)
		return file.Size, nil
	}
	pack, err := fores.Open(reader, file.Size)
	if err != nil {
		return 0, err
	}
	c.catalogs[number] = catalogOf(pack)
	size := pack.DecodedSize()
	pack.Entries = nil // the catalog has its own copy
	return size, nil
}

// hash decodes each payload once: a new entry takes the digest of an old one with the same bytes.
func (c *comparison) hash(ctx context.Context, options fores.ReadOptions) error {
	known := map[contentKey]*file{}
	for unit := range c.header.Units {
		old := c.catalogs[oldCatalog(unit)]
		for i := range old {
			known[keyOf(old[i].Entry)] = &old[i]
		}
	}
	same := make([]counterparts, len(c.files))
	err := eachUnit(ctx, options.Jobs, len(c.files), func(number int) (err error) {
		if c.files[number] != nil {
			same[number], err = c.hashFile(ctx, number, known, options)
			err = fault.In(c.files[number].Where, err)
		}
		return err
	})
	for _, side := range []func(int) int{oldCatalog, newCatalog} {
		for unit := range c.header.Units {
			if number := side(unit); c.catalogs[number] != nil {
				c.catalogs[number].inherit(same[number])
				c.digests[number] = c.catalogs[number].digest()
			}
		}
	}
	return err
}

func (c *comparison) hashFile(ctx context.Context, number int, known map[contentKey]*file, options fores.ReadOptions) (counterparts, error) {
	if native := c.natives[number]; native != nil {
		defer options.Progress(native.Size())
		digest, _, err := wholeFile.measure(native)
		c.digests[number] = digest
		return nil, err
	}
	if isOld(number) {
		known = nil
	}
	same, err := c.catalogs[number].counterpartsAmong(ctx, options.Jobs, known)
	if err != nil {
		return nil, err
	}
	return same, c.catalogs[number].hashDistinct(ctx, options, same)
}

func (c *comparison) judge(i int) {
	unit, base, result := &c.header.Units[i], c.digests[oldCatalog(i)], c.digests[newCatalog(i)]
	switch {
	case base.IsZero():
		unit.State = Added
	case result.IsZero():
		unit.State = Removed
	case base != result:
		unit.State = Changed
	}
	if unit.isKeptPack() {
		outline := c.catalogs[oldCatalog(i)].outline()
		copy(unit.hint[:], outline[:])
	}
	if unit.hasBase() {
		unit.Base = base
	}
	if unit.hasResult() {
		unit.Result = result
	}
}
