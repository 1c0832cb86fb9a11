package content

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestLinksThatDoubleAtEachLevelAreRefused(t *testing.T) {
	dir := t.TempDir()
	for level := range 40 {
		here := filepath.Dir(testtool.WriteFile(t, dir, fmt.Sprint(level, "/file"), ""))
		for _, name := range []string{"a", "b"} {
			if level > 0 && os.Symlink(fmt.Sprint("../", level-1), filepath.Join(here, name)) != nil {
				t.Skip("links cannot be made here")
			}
		}
	}
	_, err := List(dir)
	assert.ErrorContains(t, err, "links lead to this directory in more than 32 ways")
}
