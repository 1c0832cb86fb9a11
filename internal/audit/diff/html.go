package diff

import (
	"bufio"
	"cmp"
	_ "embed"
	"html/template"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/safefile"
)

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/page.css
	pageStyle template.CSS
	//go:embed page/treemap.js
	pageScript template.JS
)

// A pagePack is a pack for the treemap, in columns, which keeps 200,000 entries to a few megabytes.
type pagePack struct {
	Name     string   `json:"name"`
	Packages []string `json:"packages"`
	// Each path is the first Shared components of the one before it, and then its Rest.
	Shared []int    `json:"shared"`
	Rest   []string `json:"rest"`
	Sizes  []int64  `json:"sizes"`
	Kinds  []int    `json:"kinds"` // indices into the script's KINDS
	// Notes holds what else there is to say about an entry, by its index.
	Notes map[int]string `json:"notes"`
}

// WriteHTML writes the report as one page that needs no other file and no network.
func (r *Report) WriteHTML(path string) error {
	page, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	data := struct {
		*Report
		Style   template.CSS
		Script  template.JS
		Treemap []pagePack
	}{r, pageStyle, pageScript, nil}
	for _, pack := range r.Packs {
		data.Treemap = append(data.Treemap, pack.forPage())
	}
	file, err := safefile.Create(path, 0o644)
	if err != nil {
		return err
	}
	defer file.Discard()
	out := bufio.NewWriter(file)
	if err := cmp.Or(page.Execute(out, data), out.Flush()); err != nil {
		return err
	}
	return file.Commit()
}

func (p *Pack) forPage() pagePack {
	pageKinds := []Kind{Unchanged, Added, Removed, Renamed, Changed}
	entries := slices.Grow(slices.Clone(p.Entries), len(p.unchanged))
	for _, entry := range p.unchanged {
		entries = append(entries, Change{Kind: Unchanged, Path: entry.path, NewSize: entry.size})
	}
	slices.SortFunc(entries, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	page := pagePack{Name: p.Name, Packages: p.Packages, Rest: []string{}, Notes: map[int]string{}}
	var previous []string
	for i, entry := range entries {
		parts, shared := strings.Split(entry.Path, "/"), 0
		for shared < min(len(parts), len(previous))-1 && parts[shared] == previous[shared] {
			shared++
		}
		previous = parts
		size := entry.NewSize
		if entry.Kind == Removed {
			size = entry.OldSize
		}
		page.Shared, page.Rest = append(page.Shared, shared), append(page.Rest, strings.Join(parts[shared:], "/"))
		page.Sizes, page.Kinds = append(page.Sizes, size), append(page.Kinds, slices.Index(pageKinds, entry.Kind))
		if note := entry.note(); note != "" {
			page.Notes[i] = note
		}
	}
	return page
}

func (c Change) note() string {
	notes := slices.Clone(c.Details)
	if c.Kind == Renamed {
		notes = append(notes, "was "+c.OldPath)
	} else if c.Kind == Changed && c.OldSize != c.NewSize {
		notes = append(notes, c.Sizes())
	}
	for _, setting := range c.Settings {
		notes = append(notes, setting.String())
	}
	return strings.Join(notes, "\n")
}
