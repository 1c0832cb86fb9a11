package contents

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

var (
	serverName = regexp.MustCompile(`._Server(Headless|Service|Daemon)?(_Profiling)?$`)
	toolName   = regexp.MustCompile(`._(Mapper|Baker|AnimationViewer|ParticleViewer)$`)
)

// ServerSetting returns a key of a config that the baker gives to servers alone, or "".
func ServerSetting(config *fomain.Config) string {
	for _, key := range []string{"Server.DbStorage", fomain.ChannelSecretKey} {
		if config.Get(key) != "" {
			return key
		}
	}
	return ""
}

// ownRole is the role as far as one file can tell. A packager never chooses the name of a server or a tool freely,
// but a game's own name may look like one.
func (p *Program) ownRole(name string, known Known) Role {
	library, stem := p.isLibrary(name), Stem(name)
	ofGame := known.DevName == "" || strings.HasPrefix(stem, known.DevName+"_")
	switch {
	case p.Patched != nil && library:
		return Runtime
	case library:
		return Companion
	case p.Patched != nil && p.isServer(known):
		return Server
	case p.Patched != nil:
		return Host
	case ofGame && serverName.MatchString(stem):
		return Server
	case ofGame && toolName.MatchString(stem):
		return Tool
	case p.HasMarkers():
		return Host
	}
	return Companion
}

func (p *Program) isServer(known Known) bool {
	switch {
	case !slices.ContainsFunc(p.BuildNames, serverName.MatchString):
		return false
	case ServerSetting(p.Config) != "":
		return true
	case known.Record != nil:
		return known.Record.Role == Server
	}
	return !known.HasRuntime
}

// MayBeHost reports a program that has a server's name, and nothing else that tells it from a client's host.
func (p *Program) MayBeHost() bool {
	return p.Role == Server && p.Patched != nil && p.Record == nil && ServerSetting(p.Config) == ""
}

// CheckRole holds a program to the role that release.json records.
func (p *Program) CheckRole() error {
	if record := p.Record; record != nil && record.Role != p.Role {
		return fault.Inputf("is a %s, %s lists a %s", p.Role, fault.Path(manifests.ReleaseFile), record.Role)
	}
	return nil
}
