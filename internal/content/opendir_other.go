//go:build !unix

package content

// An openDir has no way here that is cheaper than that of package os.
type openDir struct{}

func (*openDir) close() {}

func (*openDir) stat(string) (size, modTime int64, regular bool) { return 0, 0, false }

func (*openDir) readAt(*File, []byte, int64) (filled bool) { return false }
