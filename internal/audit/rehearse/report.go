package rehearse

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/updater"
)

// Report is what a rehearsal found.
type Report struct {
	Old      Side         `json:"old"` // the last of Olds
	Olds     []Side       `json:"olds"`
	New      Side         `json:"new"`
	Findings finding.List `json:"findings"`
	Notes    []string     `json:"notes"`
	Clients  []Client     `json:"clients"`
	// NoServer says that the new release has none, so that its clients' files were served.
	NoServer bool `json:"no_server,omitempty"`
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Side names a release. A bare package has only a Name.
type Side struct {
	Name     string `json:"name"`
	Game     string `json:"game,omitempty"`
	Version  string `json:"version,omitempty"`
	Profile  string `json:"profile,omitempty"`
	Identity string `json:"identity,omitempty"`
}

func sideOf(r *release.Release) Side {
	if r.Manifest == nil {
		return Side{Name: r.Name}
	}
	return Side{r.Name, r.Manifest.Game, r.Manifest.Version, r.Manifest.Profile, "sha256:" + r.Identity.String()}
}

func (s Side) String() string {
	if s.Identity == "" {
		return s.Name
	}
	return fmt.Sprintf("%s %s, profile %s, %s", s.Game, s.Version, s.Profile, s.Identity)
}

// Client is the rehearsal of one program of the old release.
type Client struct {
	Package string `json:"package"`
	Program string `json:"program"`
	Target  string `json:"target"`
	// From names the old release, if there are several. AlsoFor lists the packages that have the same files.
	From    string   `json:"from,omitempty"`
	AlsoFor []string `json:"also_for,omitempty"`
	// Server names the new release's package that served it, if they do not all offer the same.
	Server string   `json:"server,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	Cases  []Case   `json:"cases"`
}

// Label names the client with its old release and its server, where there are several. detail follows the program's name.
func (c *Client) Label(detail string) string {
	label := from(c.Package+"/"+c.Program+detail, c.From)
	if c.Server != "" {
		label += ", served by " + c.Server
	}
	return label
}

func (c *Client) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}

// Case is one update of a fresh copy.
type Case struct {
	Scenario  string `json:"scenario"`
	Installed bool   `json:"installed"`
	// Outdated is whether the compatibility string changed, or is assumed to have.
	Outdated bool `json:"compatibility_changed"`
	// Results has one element for each launch, up to the one that brought the client up to date.
	Results []updater.Result `json:"results"`
	Fetched int64            `json:"fetched_bytes"`
	Problem string           `json:"problem,omitempty"`
	// Finding is the ID of the one that stops the update.
	Finding string `json:"finding,omitempty"`

	received int64
}

func (c Case) String() string {
	root := "portable"
	if c.Installed {
		root = "installed"
	}
	return fmt.Sprintf("%s, %s, %s", compatibilityLabel(c.Outdated), root, c.Scenario)
}

func compatibilityLabel(outdated bool) string {
	if outdated {
		return "compatibility changed"
	}
	return "compatibility unchanged"
}

// Err returns the findings that are not accepted, and the problems of the cases, each cause once for a client.
func (r *Report) Err() error {
	problems := []error{r.Findings.Err()}
	for _, client := range r.Clients {
		var own []error
		seen := map[string]bool{"": true}
		for _, c := range client.Cases {
			if !seen[c.Problem] {
				seen[c.Problem] = true
				own = append(own, fault.Inputf("%s: %s", c, c.Problem))
			}
		}
		problems = append(problems, fault.In(client.Label(""), errors.Join(own...)))
	}
	return errors.Join(problems...)
}
