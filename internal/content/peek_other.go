//go:build !unix

package content

// Peek has no way here that is cheaper than Read.
func (File) Peek([]byte) (filled bool) { return false }
