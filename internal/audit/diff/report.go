// Package diff compares two releases, packages or packs: what changed, what the
// update costs each client, and what would leave players unable to get it.
//
// It reads the files themselves and checks no signature. Costs are worked out
// by the decisions of the updater client, so the two cannot drift apart.
package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
)

// A Kind says what happened to a package, a file, an entry or a setting.
type Kind string

// The kinds of change.
const (
	Unchanged Kind = "unchanged"
	Added     Kind = "added"
	Removed   Kind = "removed"
	Renamed   Kind = "renamed"
	Changed   Kind = "changed"
)

// A Report is the result of Compare.
type Report struct {
	Old      Side      `json:"old"`
	New      Side      `json:"new"`
	Packages []Package `json:"packages"`
	// Packs holds each distinct comparison once, however many packages have it.
	Packs   []*Pack  `json:"packs"`
	Link    Link     `json:"link_bits_per_second"`
	Clients []Client `json:"clients"`
	// Findings would strand players, and Risks has the Problem of each. Notes are worth knowing and strand nobody.
	Findings finding.List `json:"findings"`
	Risks    []string     `json:"risks"`
	Notes    []string     `json:"notes"`
	// MaxDownload is the limit that clients were held to, if any.
	MaxDownload *int64 `json:"max_download,omitempty"`
	// MissingServers are those that the new release lists and this copy of it lacks.
	MissingServers []string `json:"missing_servers,omitempty"`
}

// A Side names one of the two things compared. A bare package or a pack has only a Name.
type Side struct {
	Name     string         `json:"name"`
	Game     string         `json:"game,omitempty"`
	Version  string         `json:"version,omitempty"`
	Identity content.Digest `json:"identity,omitzero"`
}

func (s Side) String() string {
	if s.Version == "" {
		return s.Name
	}
	return fmt.Sprintf("%s %s (%s)", s.Game, s.Version, s.Name)
}

// A Package lists the files of one package that differ.
type Package struct {
	Name  string   `json:"name"`
	Kind  Kind     `json:"change"`
	Files []Change `json:"files,omitempty"`
}

// A Pack lists the entries of one pack that differ.
type Pack struct {
	Name     string   `json:"name"`
	Kind     Kind     `json:"change"`
	Packages []string `json:"packages,omitempty"`
	Entries  []Change `json:"entries,omitempty"`

	unchanged []item
}

// A Change is a file or a pack's entry that differs.
type Change struct {
	Kind    Kind   `json:"change"`
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty"` // if Renamed
	OldSize int64  `json:"old_size"`
	NewSize int64  `json:"new_size"`
	// Details names what differs inside: a binary's regions and sections, a pack's totals, the mode.
	Details  []string  `json:"details,omitempty"`
	Settings []Setting `json:"settings,omitempty"`
}

// Sizes gives the size, or both if they differ.
func (c Change) Sizes() string {
	if c.Kind == Changed && c.OldSize != c.NewSize {
		return humanize.Comma(c.OldSize) + " -> " + exactSize(c.NewSize)
	}
	return exactSize(max(c.OldSize, c.NewSize))
}

func exactSize(bytes int64) string {
	if bytes == 1 {
		return "1 byte"
	}
	return humanize.Comma(bytes) + " bytes"
}

// A Setting is a config key that differs. Secret values are masked.
type Setting struct {
	Kind Kind   `json:"change"`
	Key  string `json:"key"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

func (s Setting) String() string {
	switch s.Kind {
	case Added:
		return fmt.Sprintf("%s = %s (added)", s.Key, s.New)
	case Removed:
		return fmt.Sprintf("%s = %s (removed)", s.Key, s.Old)
	}
	return fmt.Sprintf("%s: %s -> %s", s.Key, s.Old, s.New)
}

// A RuntimeRule says whether the server will send a client its runtime.
type RuntimeRule string

// The compatibility string decides.
const (
	RuntimeKept    RuntimeRule = "kept"
	RuntimeSent    RuntimeRule = "sent"
	RuntimeUnknown RuntimeRule = "unknown"
)

// A Client is what one program of the old release fetches, starting as it was shipped.
type Client struct {
	Package   string      `json:"package"`
	BuildName string      `json:"build_name,omitempty"`
	Target    string      `json:"target,omitempty"`
	Runtime   RuntimeRule `json:"runtime"`
	// Download is the cost if all goes as Runtime says; the higher one if that is unknown.
	Download Cost `json:"download"`
	// WithoutRuntime is the lower cost, if the two differ and the rule is unknown.
	WithoutRuntime *Cost   `json:"without_runtime,omitempty"`
	Fetches        []Fetch `json:"fetches,omitempty"`
	OverLimit      bool    `json:"over_limit,omitempty"`
}

// Label names the client in a table.
func (c Client) Label() string {
	if c.BuildName == "" {
		return c.Package
	}
	return fmt.Sprintf("%s (%s)", c.BuildName, c.Target)
}

// A Cost is payload bytes, and the time that the link needs for them.
type Cost struct {
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// Size gives the exact count, and a round figure if that is easier to read.
func (c Cost) Size() string {
	exact := exactSize(c.Bytes)
	if c.Bytes < 100_000 {
		return exact
	}
	return fmt.Sprintf("%s (%s)", exact, humanize.Bytes(uint64(c.Bytes)))
}

// Time gives Seconds as people say them.
func (c Cost) Time() string {
	whole := int64(c.Seconds + 0.5)
	switch {
	case c.Bytes > 0 && c.Seconds < 0.1:
		return "under 0.1 s"
	case whole < 60:
		return fmt.Sprintf("%.1f s", c.Seconds)
	case whole < 3600:
		return fmt.Sprintf("%d min %d s", whole/60, whole%60)
	}
	return fmt.Sprintf("%d h %d min", whole/3600, whole%3600/60)
}

// A Fetch is one file that a client asks the server for.
type Fetch struct {
	Name   string `json:"name"`
	Method Method `json:"method"`
	Bytes  int64  `json:"bytes"`
}

// Size gives Bytes in round figures.
func (f Fetch) Size() string { return humanize.Bytes(uint64(f.Bytes)) }

// A Method is the way in which a file is fetched.
type Method string

// The methods.
const (
	Patch   Method = "patch"   // the catalog, and the payloads that the client lacks
	Whole   Method = "whole"   // the file, after its catalog if a patch was considered
	Runtime Method = "runtime" // whole, and only if the compatibility string changed
)

// Largest returns the highest cost of any client.
func (r *Report) Largest() (largest Cost) {
	for _, client := range r.Clients {
		if client.Download.Bytes > largest.Bytes {
			largest = client.Download
		}
	}
	return largest
}

// OverLimit reports whether any client fetches more than MaxDownload.
func (r *Report) OverLimit() bool {
	return slices.ContainsFunc(r.Clients, func(c Client) bool { return c.OverLimit })
}

// Verdict sums the report up in one sentence.
func (r *Report) Verdict() string {
	largest := r.Largest()
	verdict := fmt.Sprintf("The update costs a player at most %s, %s at %s", largest.Size(), largest.Time(), r.Link)
	switch {
	case len(r.Findings) == 0 && !slices.ContainsFunc(r.Packages, func(p Package) bool { return p.Kind != Unchanged }):
		return "Nothing changed."
	case len(r.Clients) == 0:
		verdict = "There is no client to update"
	case largest.Bytes == 0:
		verdict = "Players fetch nothing"
	case r.OverLimit():
		verdict += ": OVER the limit of " + Cost{Bytes: *r.MaxDownload}.Size()
	}
	if open := r.Findings.IDs(false); len(open) > 0 {
		verdict += fmt.Sprintf(". %s would STRAND players", english.Plural(len(open), "change", ""))
	}
	if accepted := r.Findings.IDs(true); len(accepted) > 0 {
		verdict += ". Accepted: " + strings.Join(accepted, ", ")
	}
	return verdict + "."
}

// Totals counts the entries by kind, as in "2 added, 1 changed".
func (p *Pack) Totals() string {
	counts := map[Kind]int64{Unchanged: int64(len(p.unchanged))}
	for _, entry := range p.Entries {
		counts[entry.Kind]++
	}
	var parts []string
	for _, kind := range []Kind{Added, Removed, Renamed, Changed, Unchanged} {
		if counts[kind] > 0 {
			parts = append(parts, humanize.Comma(counts[kind])+" "+string(kind))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no entries")
}
