// Package project reads fopack.yaml: which packages a game has, and how they are signed and trusted.
package project

import (
	"maps"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
)

const (
	// FileName is the project file that fopack looks for in the working directory.
	FileName = "fopack.yaml"
	// DefaultProfile is used when no --profile is given.
	DefaultProfile = "release"
	// Keyless, as Sign.Key, asks for a short-lived certificate for the CI job's identity.
	Keyless = "keyless"
	// NoTimestamp, as the only Authenticode.Timestamp, turns timestamps off.
	NoTimestamp = "none"
)

// File is fopack.yaml. Once loaded, every path in it is usable from the working directory.
type File struct {
	MainConfig     string              `yaml:"main_config"`
	DevName        string              `yaml:"dev_name"`
	NiceName       string              `yaml:"nice_name"`
	Inputs         List                `yaml:"inputs"`
	Engine         string              `yaml:"engine"`
	PublicSettings List                `yaml:"public_settings"`
	Profiles       map[string]*Profile `yaml:"profiles"`

	Path string `yaml:"-"`
}

// Profile describes one release.
type Profile struct {
	Config   string        `yaml:"config"` // the sub-config; empty for the root one
	Output   string        `yaml:"output"`
	Declared []Declaration `yaml:"packages"`
	Include  []Include     `yaml:"include"`
	// ExpectedClients are those that the profile's servers must be able to update, as Platform:arch[:postfix].
	ExpectedClients List `yaml:"expected_clients"`
	// Flavor lets the profile's installers lie beside those of other profiles, and Replaces names those that they are meant to replace.
	Flavor   string `yaml:"flavor"`
	Replaces List   `yaml:"replaces"`
	Linux    Linux  `yaml:"linux"`
	Sign     *Sign  `yaml:"sign"`
	Trust    *Trust `yaml:"trust"`

	Name     string           `yaml:"-"`
	Packages []Package        `yaml:"-"` // Declared, parsed
	Expected []ExpectedClient `yaml:"-"` // ExpectedClients, parsed
}

// Include copies the files that match a glob into a directory of the release.
type Include struct {
	Source string `yaml:"source"` // a slash pattern, from the project file's directory
	Target string `yaml:"target"`
}

// Trust says whose signature a release must carry.
type Trust struct {
	Key               string `yaml:"key"`
	Identity          string `yaml:"identity"`
	Issuer            string `yaml:"issuer"`
	TrustedRoot       string `yaml:"trusted_root"`
	AuthenticodeRoots string `yaml:"authenticode_roots"`
	TimestampRoots    string `yaml:"timestamp_roots"`
}

// Profile returns the profile of that name.
func (f *File) Profile(name string) (*Profile, error) {
	if profile := f.Profiles[name]; profile != nil {
		return profile, nil
	}
	return nil, fault.Usagef("%s: there is no profile %q", f.Path, name).
		Hintf("choose one with --profile: %s", strings.Join(f.profileNames(), ", "))
}

func (f *File) profileNames() []string { return slices.Sorted(maps.Keys(f.Profiles)) }
