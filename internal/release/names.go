package release

import (
	"regexp"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
)

var unportable = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// PortableName turns free text into a name that every file system, web host and script takes as it is. It may be empty.
func PortableName(text string) string {
	return strings.Trim(unportable.ReplaceAllString(text, "_"), "._-")
}

// VersionDir names the directory that holds one version in an export.
func VersionDir(version string) (string, error) {
	dir := PortableName(version)
	if dir == "" || safefile.CheckName(dir, safefile.Windows) != nil {
		return "", fault.Inputf("the version %q cannot name a directory", version).Hintf("give Common.GameVersion a value such as 1.4.0")
	}
	return dir, nil
}
