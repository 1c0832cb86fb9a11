package layout

import (
	"cmp"
	"path"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/postfix"
)

// The settings that name directories.
const (
	resourcesPathKey        = postfix.ResourcesPathKey
	platformBinariesPathKey = "Common.PlatformBinariesPath"
	clientResourcesKey      = "Baking.ClientResources"
	serverResourcesKey      = "Baking.ServerResources"
	platformBinariesKey     = "Baking.PlatformBinaries"
)

// Directories says where a packaged program looks for things, as slash paths from its package's root.
type Directories struct {
	Client           string // a client's packs
	Server           string // a server's own packs
	Served           string // the client packs that a server hands out
	PlatformBinaries string // a server's update payloads, one directory per update target
}

// DirectoriesOf reads the directories from a program's config, in either layout.
// The config may come from a release, so callers confine the paths.
func DirectoriesOf(config *fomain.Config) Directories {
	get := func(key, fallback string) string {
		return path.Clean(strings.ReplaceAll(cmp.Or(config.Get(key), fallback), `\`, "/"))
	}
	if _, shared := config.Lookup(resourcesPathKey); shared {
		packs := get(resourcesPathKey, "")
		return Directories{packs, packs, path.Join(packs, "Client"), get(platformBinariesPathKey, "")}
	}
	client := get(clientResourcesKey, "Resources")
	return Directories{client, get(serverResourcesKey, "ServerResources"), client, get(platformBinariesKey, "PlatformBinaries")}
}

// Compatibility returns the string that decides whether players are sent a new runtime, or "" if the config does not tell.
// text is a full config, or one patched into a binary, where the line may come second.
func Compatibility(text string) string {
	if forced := fomain.Parse(text).Get("Network.ForceCompatibilityVersion"); forced != "" {
		return forced
	}
	return BuiltInCompatibility(text)
}

// BuiltInCompatibility returns the string that the engine was compiled with, which the current layout's baker
// writes as a comment on a config's first line. A client ignores a packed config that names another.
func BuiltInCompatibility(text string) string {
	line, rest, _ := strings.Cut(strings.TrimPrefix(text, "\ufeff"), "\n")
	if strings.HasPrefix(line, resourcesPathKey+"=") {
		line, _, _ = strings.Cut(rest, "\n")
	}
	version, commented := strings.CutPrefix(strings.TrimSuffix(line, "\r"), "#")
	if !commented || strings.ContainsAny(version, "# \t") {
		return ""
	}
	return version
}

// ClientKeeps reports whether a client that was built with a compatibility string runs on a packed config.
// It compares bytes, so it drops in silence one that has a byte order mark or CRLF line ends.
func ClientKeeps(packed, builtIn string) bool {
	if builtIn == "" {
		return BuiltInCompatibility(packed) == ""
	}
	return strings.HasPrefix(packed, "#"+builtIn+"\n")
}
