// Package finding names the ways in which a release can strand players, and decides which are accepted.
package finding

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
)

// Kind is the first part of an ID. Scripts name kinds, so none is ever renamed.
type Kind string

// The kinds.
const (
	ServerAddress  Kind = "server-address"
	ChannelKey     Kind = "channel-key"
	Compression    Kind = "compression"
	NoRuntime      Kind = "no-runtime"
	NoServer       Kind = "no-server"
	NoUpdate       Kind = "no-update"
	RuntimeKept    Kind = "runtime-kept"
	MissingLibrary Kind = "missing-library"
	MissingSymbol  Kind = "missing-symbol"
	LibraryPath    Kind = "library-path"
	SystemLibrary  Kind = "system-library"
	NewerSystem    Kind = "newer-system"
	HashClash      Kind = "hash-clash"
	MSIVersion     Kind = "msi-version"
	MSIUpgradeCode Kind = "msi-upgrade-code"
	ReleaseSigner  Kind = "release-signer"
	CodeSigner     Kind = "code-signer"
)

var waysOut = map[Kind]string{
	ServerAddress:  "keep the old address leading to the server until players have updated",
	ChannelKey:     "keep the old key on the server, and first ship a release whose clients pin both",
	Compression:    "put the setting back: it cannot change without a new download of the client",
	NoRuntime:      "build the server with this client's binaries among its inputs",
	NoServer:       "put the server back into the profile, unless it is now released by itself",
	NoUpdate:       "add the package, or a server, to the release",
	RuntimeKept:    "change the engine's compatibility string, or set Network.ForceCompatibilityVersion",
	MissingLibrary: "link the library statically, or open it at run time and go on without it; an update never delivers it",
	MissingSymbol:  "link with the version that players have, or look the symbol up at run time; an update never replaces a library",
	LibraryPath:    "give the runtime a run path that leads to the program's directory, or link the library statically",
	SystemLibrary:  "link the library statically, unless every player's system has it",
	NewerSystem:    "build on or for the older system, unless all players have the newer one",
	HashClash:      "change one more byte of the file",
	MSIVersion:     "give the game a version whose first three numbers are not lower",
	MSIUpgradeCode: "put Packaging.MsiUpgradeCode back",
	ReleaseSigner:  "sign with the old key, or list both keys in the trust file and give that to everyone who verifies",
	CodeSigner:     "sign with a certificate of the same subject",
}

// Kinds lists them all, sorted.
func Kinds() []Kind { return slices.Sorted(maps.Keys(waysOut)) }

// Finding is one change that would strand players.
type Finding struct {
	// ID is the kind and, if a release can have several of that kind, a colon and what it is about.
	ID      string   `json:"id"`
	Problem string   `json:"problem"`
	Players []string `json:"players"`
	WayOut  string   `json:"way_out"`
	// Uncertain says that it holds only if a compatibility string, which is unknown, is one way or the other.
	Uncertain bool `json:"uncertain,omitempty"`
	Accepted  bool `json:"accepted"`
}

// ID joins a kind and its subject, which may be "".
func (k Kind) ID(subject string) string {
	subject = strings.ReplaceAll(subject, " ", "_") // it is typed into a shell
	return strings.TrimSuffix(string(k)+":"+subject, ":")
}

// New describes a finding that hits some players.
func New(kind Kind, subject, players, format string, args ...any) Finding {
	return Finding{ID: kind.ID(subject), Problem: fmt.Sprintf(format, args...), Players: []string{players}, WayOut: waysOut[kind]}
}

// Kind is the ID without its subject.
func (f Finding) Kind() Kind {
	kind, _, _ := strings.Cut(f.ID, ":")
	return Kind(kind)
}

// List is the findings of a release, each once.
type List []Finding

// Add adds a finding, or its players to an equal one.
func (l *List) Add(f Finding) {
	i := slices.IndexFunc(*l, func(known Finding) bool { return known.ID == f.ID && known.Problem == f.Problem })
	if i < 0 {
		*l = append(*l, f)
		return
	}
	known := &(*l)[i]
	known.Uncertain = known.Uncertain && f.Uncertain
	for _, player := range f.Players {
		if !slices.Contains(known.Players, player) {
			known.Players = append(known.Players, player)
		}
	}
}

// Has reports a finding of that ID.
func (l List) Has(id string) bool {
	return slices.ContainsFunc(l, func(f Finding) bool { return f.ID == id })
}

// CheckID refuses what cannot be the ID or the kind of any finding.
func CheckID(id string) error {
	if _, known := waysOut[(Finding{ID: id}).Kind()]; !known {
		return fault.Usagef("%q is no finding's ID", id).Hintf("an ID starts with one of %s", strings.Trim(fmt.Sprint(Kinds()), "[]"))
	}
	return nil
}

// Accept marks the findings that an ID or a kind names, and reports whether there was one.
func (l List) Accept(id string) (found bool) {
	for i, f := range l {
		if f.ID == id || string(f.Kind()) == id {
			l[i].Accepted, found = true, true
		}
	}
	return found
}

// IDs lists those that are accepted, or those that are not.
func (l List) IDs(accepted bool) []string {
	ids := []string{}
	for _, f := range l {
		if f.Accepted == accepted && !slices.Contains(ids, f.ID) {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

// Err has a problem for each finding that is not accepted.
func (l List) Err() error {
	var problems []error
	for _, f := range l {
		switch {
		case f.Accepted:
		case f.Uncertain && f.Kind() == RuntimeKept:
			problems = append(problems, fault.Unavailablef("%s: %s", f.ID, f.Problem).
				Hintf("build with --compatibility, or pass --old-compatibility and --new-compatibility"))
		default:
			// The kind is in the format, so that problems of different kinds are never folded into one.
			problems = append(problems, fault.Inputf(string(f.Kind())+"%s: %s", f.ID[len(f.Kind()):], f.Problem).
				Hintf("%s; --accept %s lets it pass", f.WayOut, f.ID))
		}
	}
	return errors.Join(problems...)
}
