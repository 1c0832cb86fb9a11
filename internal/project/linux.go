package project

// Linux says where the libraries and the runtime of self-contained Linux packages come from.
type Linux struct {
	Sysroot         string `yaml:"sysroot"`
	AppImageRuntime string `yaml:"appimage_runtime"`
}

func (c *checker) linux(l *Linux) { c.resolve(&l.Sysroot, &l.AppImageRuntime) }
