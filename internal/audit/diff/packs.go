package diff

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"reflect"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
)

// hashClash marks an entry that changed and kept its size and FNV hash.
const hashClash = "same size and FNV hash: the engine takes it for unchanged"

// A mounted is one version of a pack. A missing one has no entries.
type mounted struct {
	*fores.Pack
	where  string
	items  []item
	remote bool
}

func mount(file *content.File, r *io.SectionReader) (mounted, error) {
	if file == nil {
		return mounted{Pack: &fores.Pack{}}, nil
	}
	pack, err := fores.Open(r, r.Size())
	if err != nil {
		return mounted{}, fault.In(file.Where, err)
	}
	m := mounted{pack, file.Where, make([]item, len(pack.Entries)), release.IsRemote(r)}
	for i, e := range pack.Entries {
		m.items[i] = item{e.Path, e.Size}
	}
	return m, nil
}

// comparePack lists the entries that differ. same says that the two files are known to be equal.
func (c *comparison) comparePack(ctx context.Context, old, updated *content.File, same bool) (*Pack, error) {
	pack := &Pack{Name: path.Base(cmp.Or(updated, old).Path), Kind: Unchanged}
	err := release.ReadBoth(old, updated, func(oldReader, newReader *io.SectionReader) error {
		after, err := mount(updated, newReader)
		if same || err != nil {
			pack.unchanged = after.items
			return err
		}
		before, err := mount(old, oldReader)
		if err != nil {
			return err
		}
		return c.compareEntries(ctx, pack, before, after)
	})
	switch {
	case old == nil:
		pack.Kind = Added
	case updated == nil:
		pack.Kind = Removed
	case len(pack.Entries) > 0:
		pack.Kind = Changed
	}
	return pack, err
}

// A fingerprint is what the engine knows content by.
type fingerprint struct {
	hash fores.Hash
	size int64
}

func (m mounted) fingerprint(index int) fingerprint {
	return fingerprint{m.Entries[index].Hash, m.Entries[index].Size}
}

func (c *comparison) compareEntries(ctx context.Context, pack *Pack, old, updated mounted) error {
	matches, _ := align(old.items, updated.items, func(m match) (fingerprint, error) {
		if m.old != absent {
			return old.fingerprint(m.old), nil
		}
		return updated.fingerprint(m.new), nil
	})
	for _, m := range matches {
		change := m.change(old.items, updated.items)
		var err error
		if m.old != absent && m.new != absent {
			err = c.examineEntry(&change, old, updated, m)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if change.Kind == Unchanged {
			pack.unchanged = append(pack.unchanged, updated.items[m.new])
		} else {
			pack.Entries = append(pack.Entries, change)
		}
	}
	return nil
}

func (c *comparison) examineEntry(change *Change, old, updated mounted, m match) error {
	before := fores.Borrowed{Entry: old.Entries[m.old], Pack: old.Pack}
	after := fores.Borrowed{Entry: updated.Entries[m.new], Pack: updated.Pack}
	looksEqual := old.fingerprint(m.old) == updated.fingerprint(m.new)
	switch {
	case looksEqual && (old.remote || updated.remote):
		// Making sure would mean downloading both packs.
	case looksEqual && !before.SamePayload(after):
		// Another compressor, or an FNV hash that was forged: only decoding tells.
		first, oldErr := content.DigestOf(old.Open(before.Entry))
		second, newErr := content.DigestOf(updated.Open(after.Entry))
		if err := errors.Join(fault.In(old.where, oldErr), fault.In(updated.where, newErr)); err != nil {
			return err
		}
		if first != second {
			change.Details = []string{hashClash}
			return nil
		}
	case !looksEqual && isConfig(*change):
		first, oldErr := io.ReadAll(old.Open(before.Entry))
		second, newErr := io.ReadAll(updated.Open(after.Entry))
		change.Settings = c.values.compare(string(first), string(second), fomain.IsClientConfigFile(change.Path))
		return errors.Join(fault.In(old.where, oldErr), fault.In(updated.where, newErr))
	}
	if looksEqual && change.Kind == Changed {
		change.Kind = Unchanged
	}
	return nil
}

func (p *Pack) summary() string {
	if p.Kind == Unchanged {
		return "the same entries, packed differently"
	}
	return p.Totals()
}

func (p *Pack) equal(other *Pack) bool {
	return p.Name == other.Name && p.Kind == other.Kind &&
		slices.Equal(p.unchanged, other.unchanged) && reflect.DeepEqual(p.Entries, other.Entries)
}
