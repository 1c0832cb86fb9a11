package fomain

import (
	"errors"
	"slices"

	"github.com/fopack/fopack/internal/fault"
)

// Side is the half of a game that a config or a pack is for. Its value is the suffix of that side's baked files.
type Side string

// The sides that are packaged.
const (
	Client Side = "client"
	Server Side = "server"
)

// The packs that the engine knows by name.
const (
	EmbeddedPack = "Embedded" // lives inside each binary, never in a file
	MetadataPack = "Metadata"
)

// Pack is a [ResourcePack] section.
type Pack struct {
	Section
	Name                               string
	ServerOnly, ClientOnly, MapperOnly bool
}

// IsFor reports whether a side mounts the pack.
func (p Pack) IsFor(side Side) bool {
	return !p.MapperOnly && (side == Client && !p.ServerOnly || side == Server && !p.ClientOnly)
}

// AllPacks returns the packs of every side, in order.
func (c *Config) AllPacks() (packs []Pack) {
	for _, section := range c.sectionsNamed("ResourcePack") {
		packs = append(packs, Pack{
			Section:    section,
			Name:       section.Get("Name"),
			ServerOnly: section.Bool("ServerOnly"),
			ClientOnly: section.Bool("ClientOnly"),
			MapperOnly: section.Bool("MapperOnly"),
		})
	}
	return packs
}

// Packs returns the names of a side's packs in mounting order, EmbeddedPack included.
func (c *Config) Packs(side Side) (names []string) {
	for _, pack := range c.AllPacks() {
		if pack.IsFor(side) {
			names = append(names, pack.Name)
		}
	}
	return names
}

// PackFiles returns Packs without EmbeddedPack: the packs that ship as files.
func (c *Config) PackFiles(side Side) []string {
	return slices.DeleteFunc(c.Packs(side), func(name string) bool { return name == EmbeddedPack })
}

// CheckPacks reports the [ResourcePack] sections that the engine would refuse.
func (c *Config) CheckPacks() error {
	var problems []error
	lines := map[string]int{}
	for _, pack := range c.AllPacks() {
		if pack.Name == "" {
			problems = append(problems, fault.Inputf("line %d: [ResourcePack] has no Name", pack.Line))
		} else if first, repeated := lines[pack.Name]; repeated {
			problems = append(problems, fault.Inputf("line %d: pack %q is already declared on line %d", pack.Line, pack.Name, first))
		}
		lines[pack.Name] = pack.Line
		sides := 0
		for _, key := range []string{"ServerOnly", "ClientOnly", "MapperOnly"} {
			if only, valid := parseBool(pack.Get(key)); !valid {
				problems = append(problems, pack.Problemf(key, "is %q, expected True or False", pack.Get(key)))
			} else if only {
				sides++
			}
		}
		if sides > 1 {
			problems = append(problems, fault.Inputf("line %d: pack %q sets more than one of ServerOnly, ClientOnly and MapperOnly",
				pack.Line, pack.Name))
		}
	}
	return errors.Join(problems...)
}
