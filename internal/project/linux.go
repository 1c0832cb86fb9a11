package project

import "strings"

// Linux says where the libraries and the runtime of self-contained Linux packages come from.
type Linux struct {
	Sysroot         string `yaml:"sysroot"`
	AppImageRuntime string `yaml:"appimage_runtime"`
	ExtraLibraries  List   `yaml:"extra_libraries"` // names in the sysroot, or paths
	CABundle        string `yaml:"ca_bundle"`
	CASetting       string `yaml:"ca_setting"` // the game's setting that gets the bundle's path
	// PortableTools keeps a fetched runtime. It belongs to a machine, and so not into the file.
	PortableTools string `yaml:"-"`
}

func (c *checker) linux(l *Linux) {
	c.resolve(&l.Sysroot, &l.AppImageRuntime, &l.CABundle)
	for i, library := range l.ExtraLibraries {
		if strings.ContainsAny(library, `/\`) {
			c.resolve(&l.ExtraLibraries[i])
			// A path that has become a bare name would be sought in the sysroot.
			if !strings.ContainsAny(l.ExtraLibraries[i], `/\`) {
				l.ExtraLibraries[i] = "./" + l.ExtraLibraries[i]
			}
		}
	}
}
