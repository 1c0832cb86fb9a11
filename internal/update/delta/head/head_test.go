package head

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var roomy = Limits{Entries: 1 << 20, PathBytes: 1 << 24}

func catalogsOver(old []Entry) Catalogs {
	return Catalogs{Count: 3, Old: 0, New: 1, Get: func(int) ([]Entry, error) { return old, nil }}
}

func sampleCatalog(count int) []Entry {
	entries := make([]Entry, count)
	for i := range entries {
		entries[i] = Entry{fmt.Sprintf("art/set-%02d/images/unit-%05d.png", i*20/count, i), int64(100 + i)}
	}
	return entries
}

// derive keeps every entry, under the path that change gives it.
func derive(old []Entry, change func(string) string) []Item {
	items := make([]Item, len(old))
	for i, entry := range old {
		items[i] = Item{Entry{change(entry.Path), entry.Size}, Same, Ref{0, i}}
	}
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Path, b.Path) })
	return items
}

func unchanged(name string) string { return name }

// roundTrip returns the size of the head, having checked that it reads back.
func roundTrip(t *testing.T, old []Entry, items []Item) int {
	packed, text, err := Write(items, catalogsOver(old))
	require.NoError(t, err)
	got, err := Read(packed, text, catalogsOver(old), roomy)
	require.NoError(t, err)
	require.True(t, slices.Equal(items, got))
	return len(packed) + len(text)
}

func TestAnUnchangedEntryCostsAtMostOneBit(t *testing.T) {
	old := sampleCatalog(16_000)
	const bitsPerEdit = 4
	for _, every := range []int{1, 2, 3, 10, 1000, 16_000} {
		items, edits := derive(old, unchanged), 0
		for i := 0; i < len(items); i += every {
			items[i].Origin = Edited
			edits++
		}
		size := roundTrip(t, old, items)
		require.LessOrEqual(t, size, (len(old)-edits+edits*bitsPerEdit)/8+2, "every %d", every)
		if every >= 1000 {
			require.LessOrEqual(t, size, 4+2*edits, "runs cost far less")
		}
	}
}

func TestOneRuleRenamesEverything(t *testing.T) {
	old := sampleCatalog(16_000)
	for name, change := range map[string]func(string) string{
		"top directory":   func(p string) string { return "graphics" + p[3:] },
		"new parent":      func(p string) string { return "v2/" + p },
		"inner directory": func(p string) string { return strings.Replace(p, "/images/", "/gfx/", 1) },
		"extension":       func(p string) string { return strings.TrimSuffix(p, "png") + "frm" },
		"name prefix":     func(p string) string { return path.Dir(p) + "/old_" + path.Base(p) },
		"separator":       func(p string) string { return strings.ReplaceAll(p, "-", "_") },
		"all three": func(p string) string {
			return "x/" + path.Dir(p) + "/a" + strings.TrimSuffix(path.Base(p), "png") + "bin"
		},
	} {
		require.Less(t, roundTrip(t, old, derive(old, change)), 48, name)
	}
}

func randomItems(random *rand.Rand, old []Entry) []Item {
	var items []Item
	for i, entry := range old {
		item := Item{entry, Origin(random.IntN(8) / 7), Ref{0, i}}
		switch random.IntN(12) {
		case 0:
			continue
		case 1:
			item = Item{Entry: Entry{entry.Path + "~", random.Int64N(1 << 40)}, Origin: Fresh}
		case 2, 3, 4:
			item.Path = "moved/" + entry.Path
		case 5:
			item.Path, item.Source.Catalog = fmt.Sprint(random.Uint64()), 2
		}
		if item.Origin == Edited {
			item.Size = random.Int64N(1000)
		}
		items = append(items, item)
	}
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Path, b.Path) })
	for i := 1; i < len(items); i += 1 + random.IntN(9) {
		earlier := random.IntN(i)
		items[i] = Item{Entry{items[i].Path, items[earlier].Size}, Same, Ref{1, earlier}}
	}
	return items
}

func TestRandomCatalogs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for count := range 200 {
		old := sampleCatalog(count)
		roundTrip(t, old, randomItems(random, old))
	}
}

func TestLimits(t *testing.T) {
	old := sampleCatalog(100)
	packed, text, err := Write(derive(old, unchanged), catalogsOver(old))
	require.NoError(t, err)
	for _, limits := range []Limits{{Entries: 99, PathBytes: 1 << 20}, {Entries: 100, PathBytes: 500}} {
		_, err = Read(packed, text, catalogsOver(old), limits)
		require.ErrorIs(t, err, ErrTooLarge)
	}
}

func FuzzRead(f *testing.F) {
	old := sampleCatalog(40)
	for seed := range uint64(4) {
		packed, text, err := Write(randomItems(rand.New(rand.NewPCG(seed, 0)), old), catalogsOver(old))
		require.NoError(f, err)
		f.Add(packed, text)
	}
	f.Fuzz(func(t *testing.T, packed, text []byte) {
		if items, err := Read(packed, text, catalogsOver(old), Limits{1000, 1 << 16}); err == nil {
			roundTrip(t, old, items)
		}
	})
}
