package launcher

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/manifests"
)

const memoryFile = ".fopack-launcher.json"

// memory is the release that a launcher last took the client to. A client's own files name no profile.
type memory struct {
	Version string `json:"version"`
	Profile string `json:"profile"`
	// Hosts are the programs that it is about. A new install over the old one starts afresh.
	Hosts []content.Digest     `json:"hosts"`
	Packs map[string]knownPack `json:"packs,omitempty"`
}

// knownPack is a pack as the launcher left it.
type knownPack struct {
	Hash  string `json:"hash"`  // the engine's
	Proof string `json:"proof"` // from proofOf
}

// admit refuses to take the client back or to another profile, and notes what it has learnt of it.
func (l *launcher) admit(ctx context.Context, in *install.Install) error {
	host, err := content.StatHashed(l.exePath, l.client.Path)
	if err != nil {
		return err
	}
	var last memory
	settings := in.Settings()
	path, goal, config := in.NativePath(memoryFile), l.goal.Manifest, settings.Config
	old, _ := os.ReadFile(path)
	if json.Unmarshal(old, &last) != nil || !slices.Contains(last.Hosts, host.SHA256) {
		last = memory{}
	}
	for _, version := range []string{config.Get(fomain.GameVersionKey), settings.PackedVersion, last.Version} {
		if order, _ := versions.Compare(version, l.result.From); order > 0 || l.result.From == "" {
			l.result.From = version
		}
	}
	var origin *manifests.Release
	if last.Packs == nil {
		origin = l.originOf(ctx, host.SHA256)
	}
	if err := l.checkProfile(ctx, last.Profile, origin, config); err != nil {
		return err
	}
	switch order, known := l.compareGoal(ctx, l.result.From); {
	case l.AllowOlder || l.result.From == "":
	case !known:
		return fault.Inputf("%s: is at version %s, and nothing tells that %s of channel %s is newer", l.exePath, l.result.From, goal.Version, l.Channel).
			Hintf("nothing was changed; --allow-older takes it anyway")
	case order < 0:
		return fault.Inputf("%s: is at version %s, and channel %s has the older %s", l.exePath, l.result.From, l.Channel, goal.Version).
			Hintf("nothing was changed; --allow-older goes back")
	case !settings.Packed && !l.isUpToGoal(ctx, settings.PackedVersion):
		if err := l.checkPacksAreOlder(ctx, in, last, origin); err != nil {
			return err
		}
	}
	l.memory = memory{l.result.From, goal.Profile, l.hosts(host.SHA256), last.Packs}
	return l.remember(in)
}

func (l *launcher) remember(in *install.Install) error {
	path := in.NativePath(memoryFile)
	data, err := json.Marshal(l.memory)
	if old, _ := os.ReadFile(path); err != nil || bytes.Equal(data, old) {
		return err
	}
	return safefile.WriteFile(path, data, 0o644)
}

// hosts returns the digests of the programs that share the client's packs.
func (l *launcher) hosts(own content.Digest) []content.Digest {
	hosts := []content.Digest{own}
	for _, program := range l.wanted.Programs {
		if program.BuildName == l.client.Name {
			continue
		}
		if file, err := content.StatHashed(program.BuildName, l.exeOf(program.BuildName)); err == nil {
			hosts = append(hosts, file.SHA256)
		}
	}
	return hosts
}

func (l *launcher) exeOf(name string) string {
	return filepath.Join(l.client.Dir, name+l.client.Platform().ExecutableExt())
}
