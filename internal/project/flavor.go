package project

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
)

// A flavor becomes a part of a file name, a folder and a URI scheme.
var flavorSyntax = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,23}$`)

// IsFlavor reports whether a text can be a profile's flavor.
func IsFlavor(text string) bool { return flavorSyntax.MatchString(text) }

func (c *checker) flavor(key string, p *Profile, f *File) {
	if p.Flavor != "" && !IsFlavor(p.Flavor) {
		_ = c.problemf(key+".flavor", "is %q, expected a letter and then up to 23 letters or digits, such as Staging", p.Flavor)
	}
	for _, name := range p.Replaces {
		if f.Profiles[name] == nil {
			_ = c.problemf(key+".replaces", "names %q, which is no profile", name).Hintf("the profiles are: %s", strings.Join(f.profileNames(), ", "))
		}
	}
}

// CheckRivals refuses a profile whose installers would take the place of a differently configured profile's by accident.
func (f *File) CheckRivals(p *Profile) error {
	var problems []error
	for _, name := range f.profileNames() {
		other := f.Profiles[name]
		if other.Config == p.Config || !other.hasInstaller() || !p.hasInstaller() || !strings.EqualFold(other.Flavor, p.Flavor) ||
			slices.Contains(p.Replaces, name) || slices.Contains(other.Replaces, p.Name) {
			continue
		}
		problems = append(problems, fault.Usagef("%s: the profiles %s and %s have different sub-configs, and the installer of one would replace the other's",
			f.Path, p.Name, name).
			Hintf("give the one that players do not get a flavor of its own, as in 'flavor: Staging'; if it is meant, add 'replaces: [%s]' to %s", name, p.Name))
	}
	return errors.Join(problems...)
}

func (p *Profile) hasInstaller() bool {
	return slices.ContainsFunc(p.Packages, func(pkg Package) bool { return pkg.Tokens.Has(Wix) })
}
