package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
	"github.com/fopack/fopack/signing"
)

// Options are the settings of Compare.
type Options struct {
	Link        Link
	MaxDownload *int64 // nil for no limit
	// ShowServerValues prints the values of settings that players do not get. Known secrets stay masked.
	ShowServerValues bool
	// RequireRuntime makes it a finding that a runtime's code changed and players would not be sent it.
	RequireRuntime bool
	// The compatibility strings, for releases that do not tell theirs.
	OldCompatibility, NewCompatibility string
	// Trust, which may be nil or give nil, is asked only if the release signer changed. If it accepts both, that is a rotation.
	Trust func() (*signing.Trust, error)
}

// A comparison is one run of Compare.
type comparison struct {
	old, new    *side
	pairs       []pairing
	counterpart map[*pkg]*pkg // both ways; nil for a package that was added or removed
	serversAt   map[string][]*pkg
	values      valueRule
	options     Options
	routes      []route
	directories map[*contents.Package]*loader.Directory
	report      *Report
}

// Compare reports on the update from old to updated.
func Compare(ctx context.Context, old, updated *release.Release, options Options) (*Report, error) {
	c, err := newComparison(ctx, old, updated, options)
	if err != nil {
		return nil, err
	}
	if len(c.pairs) == 0 {
		return nil, fault.Inputf("%s and %s have no package in common", old.Name, updated.Name)
	}
	c.values = newValueRule(c.old, c.new, options.ShowServerValues)
	return c.run(ctx, c.comparePackages, c.findRoutes, c.predict, c.judge)
}

func newComparison(ctx context.Context, old, updated *release.Release, options Options) (*comparison, error) {
	before, oldErr := openSide(ctx, old)
	after, newErr := openSide(ctx, updated)
	if err := errors.Join(oldErr, newErr); err != nil {
		return nil, err
	}
	pairs, counterpart := pairPackages(before, after), map[*pkg]*pkg{}
	for _, pair := range pairs {
		counterpart[pair.old], counterpart[pair.new] = pair.new, pair.old
	}
	return &comparison{
		old: before, new: after, pairs: pairs, counterpart: counterpart, options: options, directories: map[*contents.Package]*loader.Directory{},
		report: &Report{
			Old: before.describe(), New: after.describe(), Link: options.Link, MaxDownload: options.MaxDownload,
			Packs: []*Pack{}, Clients: []Client{}, Findings: finding.List{}, Risks: []string{}, Notes: []string{},
		},
	}, nil
}

func (c *comparison) run(ctx context.Context, steps ...func(context.Context) error) (*Report, error) {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	for _, found := range c.report.Findings {
		c.report.Risks = append(c.report.Risks, found.Problem)
	}
	return c.report, nil
}

func (c *comparison) comparePackages(ctx context.Context) error {
	c.report.Packages = make([]Package, len(c.pairs))
	packs := make([][]*Pack, len(c.pairs))
	err := parallel.Each(ctx, 0, len(c.pairs), func(i int) (err error) {
		pair, result := c.pairs[i], &c.report.Packages[i]
		result.Name = cmp.Or(pair.new, pair.old).name
		switch {
		case pair.old == nil:
			result.Kind = Added
		case pair.new == nil:
			result.Kind = Removed
		default:
			result.Files, packs[i], err = c.compareTrees(ctx, pair.old.Tree, pair.new.Tree)
			if result.Kind = Changed; len(result.Files) == 0 {
				result.Kind = Unchanged
			}
		}
		return err
	})
	for i, found := range packs {
		for _, pack := range found {
			c.addPack(c.report.Packages[i].Name, pack)
		}
	}
	c.report.Packages = slices.DeleteFunc(c.report.Packages, func(p Package) bool { return p.Name == looseFiles && len(p.Files) == 0 })
	return err
}

// addPack records a comparison once, with every package that has it.
func (c *comparison) addPack(owner string, pack *Pack) {
	if at := slices.IndexFunc(c.report.Packs, pack.equal); at >= 0 {
		pack = c.report.Packs[at]
	} else {
		c.report.Packs = append(c.report.Packs, pack)
	}
	if last := len(pack.Packages) - 1; last < 0 || pack.Packages[last] != owner {
		pack.Packages = append(pack.Packages, owner)
	}
}

func (c *comparison) compareTrees(ctx context.Context, old, updated release.Tree) (changes []Change, packs []*Pack, err error) {
	before, after := fileItems(old), fileItems(updated)
	matches, err := alignFiles(old, updated)
	if err != nil {
		return nil, nil, err
	}
	for _, m := range matches {
		change := m.change(before, after)
		pack, err := c.examine(ctx, &change, fileAt(old, m.old), fileAt(updated, m.new))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, nil, err
		}
		if pack != nil {
			packs = append(packs, pack)
		}
		if change.Kind != Unchanged {
			changes = append(changes, change)
		}
	}
	return changes, packs, nil
}

// examine fills in what differs inside a file. For a pack it returns the entries.
func (c *comparison) examine(ctx context.Context, change *Change, old, updated *content.File) (pack *Pack, err error) {
	same := change.Kind == Renamed
	if change.Kind == Changed {
		if same, err = release.Equal(*old, *updated); err != nil {
			return nil, err
		}
		if old.HasMode && updated.HasMode && old.Mode() != updated.Mode() {
			change.Details = []string{fmt.Sprintf("mode %o -> %o", old.Mode(), updated.Mode())}
		} else if same {
			change.Kind = Unchanged
		}
	}
	switch {
	case old != nil && old.Special || updated != nil && updated.Special:
	case postfix.IsPack(change.Path):
		if pack, err = c.comparePack(ctx, old, updated, same); err == nil && !same {
			change.Details = append(change.Details, pack.summary())
		}
	case same || change.Kind != Changed:
	case isConfig(*change):
		before, oldErr := old.ReadAtMost(maxConfigSize)
		after, newErr := updated.ReadAtMost(maxConfigSize)
		change.Settings, err = c.values.compare(string(before), string(after), fomain.IsClientConfigFile(change.Path)), errors.Join(oldErr, newErr)
	default:
		err = release.ReadBoth(old, updated, func(before, after *io.SectionReader) error {
			return c.compareBinaries(ctx, change, c.old.readBinary(*old, before), c.new.readBinary(*updated, after))
		})
	}
	return pack, err
}

func alignFiles(old, updated release.Tree) ([]match, error) {
	return align(fileItems(old), fileItems(updated), func(m match) (content.Digest, error) {
		if file := cmp.Or(fileAt(old, m.old), fileAt(updated, m.new)); !file.Special {
			return release.Hash(*file)
		}
		return content.Digest{}, nil
	})
}

func fileItems(tree release.Tree) []item {
	items := make([]item, len(tree.Files))
	for i, file := range tree.Files {
		items[i] = item{file.Path, file.Size}
	}
	return items
}

func fileAt(tree release.Tree, index int) *content.File {
	if index == absent {
		return nil
	}
	return &tree.Files[index]
}
