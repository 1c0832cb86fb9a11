package fomain

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestChangesSinceABake(t *testing.T) {
	dir := t.TempDir()
	testtool.WriteFile(t, dir, "VERSION", "1.10\r\n")
	t.Setenv("HOST", "this machine")
	for _, c := range []struct {
		key, typed, baked string
		changed           bool
	}{
		{"A.Flag", "True # on", "1", false}, {"A.Flag", "False", "1", true}, {"A.Flag", "", "1", true},
		{"A.Size", "50.0", "50", false}, {"A.Size", "0x10", "16", false}, {"A.Size", "0.123456789", "0.123457", false}, {"A.Size", "0.5", "0.51", true},
		{"A.Id", "10000000001", "10000000002", true}, {"A.List", "True  False\t2.0", "1 0 2", false}, {"A.List", "a b", "a", true},
		{"A.Host", "10.0.0.1", "10.0.0.10", true}, {"A.Host", "$ENV{HOST}:80", "that machine:80", false}, {"A.Host", "$ENV{HOST}:80", "that machine:81", true},
		{"A.Text", "v$FILE{VERSION}", "v1.10", false}, {"A.Text", "v$FILE{VERSION}", "v1.9", true}, {"A.Text", "$FILE{gone}", "any", false},
		{"A.Key", "$TARGET_ENV{A}", "$TARGET_ENV{A}", false}, {"A.Key", "$TARGET_ENV{A}", "$TARGET_ENV{B}", true}, {"A.More", "+x", "default x", false},
		{GameVersionKey, "$FILE{VERSION}", "1.1", true}, {GameVersionKey, "$ENV{HOST}", "1.1", true}, {GameVersionKey, "$ENV{UNSET}", "1.1", false},
		{"Packaging.AppIcon", "a", "b", false}, {"Baking.BundleCompressLevel", "1", "9", false}, {"Android.VersionCode", "2", "1", false},
	} {
		changes := Parse(c.key+" = "+c.typed+"\nOnly.Typed = 1").ChangesSince(&Parse(c.key+"="+c.baked+"\nOnly.Baked=1").Section, dir)
		assert.Equal(t, c.changed, len(changes) == 1, "%+v gives %+v", c, changes)
	}
}
