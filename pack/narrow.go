package pack

import (
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
)

// narrow leaves in the profile the packages that the request names, and the includes that are not for the others.
func (p *planner) narrow() error {
	if len(p.Only) == 0 {
		return nil
	}
	profile := *p.Profile
	profile.Packages = nil
	var names []string
	for _, declared := range p.Profile.Packages {
		name := p.packageName(declared, profile.Config)
		if names = append(names, name); slices.Contains(p.Only, name) {
			profile.Packages = append(profile.Packages, declared)
		} else {
			p.omitted = append(p.omitted, name)
		}
	}
	for _, name := range p.Only {
		if !slices.Contains(names, name) {
			return fault.Usagef("the profile %s has no package %q", profile.Name, name).Hintf("it has: %s", strings.Join(names, ", "))
		}
	}
	profile.Include = slices.DeleteFunc(slices.Clone(profile.Include), func(include project.Include) bool {
		top, _, _ := strings.Cut(include.Target, "/")
		return slices.Contains(p.omitted, top)
	})
	p.Profile = &profile
	return nil
}
