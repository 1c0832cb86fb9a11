package fores

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// CheckPath reports why the engine would not mount a pack that holds path. The
// error does not repeat the path. Names that only a file system would refuse,
// such as CON, pass.
func CheckPath(path string) error {
	if !utf8.ValidString(path) {
		return errors.New("the path is not valid UTF-8")
	}
	if strings.Contains(path, "\uFFFD") {
		return errors.New("the path contains U+FFFD, which the engine takes for a decoding error")
	}
	if i := strings.IndexAny(path, "\\:\x00"); i >= 0 {
		return fmt.Errorf("the path contains %q, which the engine does not allow", path[i])
	}
	for part := range strings.SplitSeq(path, "/") {
		if part == "" || part == "." || part == ".." {
			return errors.New(`the path has a part that is empty, "." or ".."`)
		}
	}
	return nil
}
