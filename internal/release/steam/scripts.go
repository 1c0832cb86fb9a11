package steam

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
)

func depotScriptName(depot Depot) string { return fmt.Sprintf("depot_build_%d.vdf", depot.ID) }

// appScript sets no branch live. Its paths start at the script, and all versions share one output, where steamcmd keeps its cache.
func appScript(app App, r *release.Release) []byte {
	manifest := r.Manifest
	description := fmt.Sprintf("%s %s, profile %s, sha256:%.12s", manifest.Game, manifest.Version, manifest.Profile, r.Identity)
	script := fmt.Appendf(nil, "\"AppBuild\"\n{\n\t\"AppID\" \"%d\"\n\t\"Desc\" \"%s\"\n\t\"ContentRoot\" \".\"\n\t\"BuildOutput\" \"../output\"\n\t\"Depots\"\n\t{\n",
		app.ID, plain(description))
	for _, depot := range app.Depots {
		script = fmt.Appendf(script, "\t\t\"%d\" \"%s\"\n", depot.ID, depotScriptName(depot))
	}
	return append(script, "\t}\n}\n"...)
}

func depotScript(depot Depot) []byte {
	return fmt.Appendf(nil, "\"DepotBuild\"\n{\n\t\"DepotID\" \"%d\"\n\t\"FileMapping\"\n\t{\n\t\t\"LocalPath\" \"%s/*\"\n\t\t\"DepotPath\" \".\"\n\t\t\"Recursive\" \"1\"\n\t}\n}\n",
		depot.ID, contentDir(depot.Package))
}

// plain keeps text inside its quotes. Readers of the format differ on escapes, so there are none.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '"':
			return '\''
		case r == '\\':
			return '/'
		case r < ' ':
			return ' '
		}
		return r
	}, text)
}

// addScript never replaces one, since teams add their own lines.
func addScript(out *safefile.Additions, name string, script []byte) error {
	old, err := os.ReadFile(out.Path(name))
	if err != nil {
		return out.AddBytes(name, script)
	}
	if !bytes.Equal(old, script) {
		return fault.Inputf("%s: was edited, or written for other depots", out.Path(name)).Hintf("remove it to get a new one; nothing was changed")
	}
	return nil
}
