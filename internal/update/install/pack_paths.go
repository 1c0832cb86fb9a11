package install

// PackPaths returns the files that a pack is read from: its base, and its patch if that holds a commit. It is empty if the pack does not mount.
func (in *Install) PackPaths(name string) []string {
	switch local := in.open(name); {
	case local.err != nil:
		return nil
	case local.commit == nil:
		return []string{local.base.Name()}
	default:
		return []string{local.base.Name(), local.patch.Name()}
	}
}
