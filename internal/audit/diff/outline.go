package diff

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// An Outline has each change of a report once, where the report has it for every file and package that it touches.
type Outline struct {
	// Packs are those with entries that differ. The entries' settings are in Topics.
	Packs  []Section
	Topics []Topic
	// Files has a section for each set of packages that share changes, and one for each other fate of a package.
	Files []Section
}

// A Section is changes under a heading.
type Section struct {
	Heading string
	Changes []Change
}

// A Topic is settings, or embedded files, that changed alike in some files.
type Topic struct {
	Heading string
	Lines   []string
	In      []string // the names of those files, without their directories
}

// A gathering collects values in the order in which they are first seen, each with the places that have it.
type gathering[V any, Place comparable] struct {
	index  map[string]int
	values []V
	places [][]Place
}

func (g *gathering[V, Place]) add(value V, place Place) {
	key := fmt.Sprintf("%#v", value)
	at, known := g.index[key]
	if !known {
		if g.index == nil {
			g.index = map[string]int{}
		}
		at, g.values, g.places = len(g.values), append(g.values, value), append(g.places, nil)
		g.index[key] = at
	}
	g.places[at] = append(g.places[at], place)
}

// eachGroup visits the values that have the same places.
func (g *gathering[V, Place]) eachGroup(visit func(values []V, places []Place)) {
	var groups gathering[[]Place, int]
	for i, places := range g.places {
		groups.add(places, i)
	}
	for i, places := range groups.values {
		values := make([]V, len(groups.places[i]))
		for j, at := range groups.places[i] {
			values[j] = g.values[at]
		}
		visit(values, places)
	}
}

type configPlace struct{ owner, file string }

// Outline arranges the report for people.
func (r *Report) Outline() (outline Outline) {
	var settings, embedded gathering[string, configPlace]
	// lift takes out of a change what other files are likely to have too.
	lift := func(change Change, owners ...string) Change {
		var details []string
		for _, detail := range change.Details {
			if line, isEmbedded := strings.CutPrefix(detail, embeddedRegion+": "); isEmbedded {
				embedded.add(line, configPlace{owners[0], path.Base(change.Path)})
				detail = embeddedRegion
			}
			details = append(details, detail)
		}
		for _, setting := range change.Settings {
			for _, owner := range owners {
				settings.add(setting.String(), configPlace{owner, path.Base(change.Path)})
			}
		}
		change.Details, change.Settings = slices.Compact(details), nil
		return change
	}
	told, namesakes := map[[2]string]bool{}, map[string]int{}
	for _, pack := range r.Packs {
		namesakes[pack.Name]++
	}
	for _, pack := range r.Packs {
		if len(pack.Entries) == 0 {
			continue
		}
		section := Section{Heading: "Pack " + pack.Name + ": " + pack.Totals()}
		if namesakes[pack.Name] > 1 {
			section.Heading += " (in " + r.namePackages(pack.Packages) + ")"
		}
		for _, entry := range pack.Entries {
			section.Changes = append(section.Changes, lift(entry, pack.Packages...))
		}
		outline.Packs, told[[2]string{pack.Name, pack.Totals()}] = append(outline.Packs, section), true
	}

	var files gathering[Change, string]
	var fates gathering[Kind, string]
	for _, p := range r.Packages {
		if p.Kind != Changed {
			fates.add(p.Kind, p.Name)
		}
		for _, file := range p.Files {
			file = lift(file, p.Name)
			file.Details = slices.DeleteFunc(file.Details, func(detail string) bool { return told[[2]string{path.Base(file.Path), detail}] })
			files.add(file, p.Name)
		}
	}
	files.eachGroup(func(changes []Change, owners []string) {
		outline.Files = append(outline.Files, Section{"Files of " + r.namePackages(owners), changes})
	})
	for i, kind := range fates.values {
		names := fates.places[i]
		heading := fmt.Sprintf("%s %s: %s", english.PluralWord(len(names), "Package", ""), strings.Join(names, ", "), kind)
		outline.Files = append(outline.Files, Section{Heading: heading})
	}
	outline.Topics = slices.Concat(r.topics("Settings", &settings), r.topics("Embedded resources", &embedded))
	return outline
}

func (r *Report) topics(subject string, lines *gathering[string, configPlace]) (topics []Topic) {
	lines.eachGroup(func(lines []string, places []configPlace) {
		var owners, files []string
		for _, place := range places {
			owners, files = append(owners, place.owner), append(files, place.file)
		}
		topics = append(topics, Topic{subject + " of " + r.namePackages(owners), lines, distinct(files)})
	})
	return topics
}

func (r *Report) namePackages(names []string) string {
	if names = distinct(names); len(names) > 1 && len(names) == len(r.Packages) {
		return "all packages"
	}
	return strings.Join(names, ", ")
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
