package launcher

import (
	"context"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/manifests"
)

// checkProfile wants evidence that the client has the channel's profile. A site can withhold evidence, so the lack of it is a refusal.
// last is the profile that the launcher remembers, and origin is from originOf.
func (l *launcher) checkProfile(ctx context.Context, last string, origin *manifests.Release, config *fomain.Config) error {
	goal := l.goal.Manifest
	if l.Profile != "" {
		if l.Profile != goal.Profile {
			return fault.Inputf("channel %s has profile %s, expected %s", l.Channel, goal.Profile, l.Profile)
		}
		return nil
	}
	refuse := func(format string, args ...any) error {
		return fault.In(l.exePath, fault.Inputf(format, args...).Hintf("nothing was changed; --profile %s moves the client to this channel's", goal.Profile))
	}
	if origin != nil && last == "" && origin.Profile != goal.Profile {
		last = origin.Profile
	}
	switch {
	case last != "" && last != goal.Profile:
		return refuse("has profile %s, and channel %s has %s", last, l.Channel, goal.Profile)
	case last != "":
	case origin != nil && (callsServerOf(origin, config) || callsServerOf(goal, config) || l.followedItsServer(ctx, config)):
	case origin == nil && l.hasProfileSettings(ctx, config):
	case !callsServerOf(goal, config):
		return refuse("calls the server %s, and the clients of channel %s call %s, so it may be of another profile",
			contents.ServerAddress(config), l.Channel, goal.ServerAddress)
	default:
		return refuse("is from a release that this site does not have, and nothing shows that its profile is %s", goal.Profile)
	}
	return nil
}

// followedItsServer reports whether an update has brought the client the address of a later release of the channel's profile.
func (l *launcher) followedItsServer(ctx context.Context, config *fomain.Config) bool {
	current := l.manifestOf(ctx, l.result.From)
	return callsServerOf(current, config) && current.Profile == l.goal.Manifest.Profile
}

func callsServerOf(manifest *manifests.Release, config *fomain.Config) bool {
	address := contents.ServerAddress(config)
	return manifest != nil && (manifest.ServerAddress == "" || address == "" || manifest.ServerAddress == address)
}

// hasProfileSettings compares the client's config with a signed release of the channel's profile.
// One that is older than the client does not count, since it could not know the sub-configs and profiles that came later.
func (l *launcher) hasProfileSettings(ctx context.Context, config *fomain.Config) bool {
	matches := func(manifest *manifests.Release) bool {
		settings := manifest.ProfileSettings
		return settings != nil && config.DigestOf(settings.Keys) == settings.SHA256 && callsServerOf(manifest, config)
	}
	if matches(l.goal.Manifest) {
		return true
	}
	for manifest := range l.history(ctx, func(dir string) bool { order, _ := versions.Compare(dir, l.result.From); return order >= 0 }) {
		if order, known := versions.Compare(manifest.Version, l.result.From); known && order >= 0 && matches(manifest) {
			return true
		}
	}
	return false
}

// originOf returns the release that the host came with, or nil. No update replaces the host.
func (l *launcher) originOf(ctx context.Context, host content.Digest) *manifests.Release {
	if above := release.ManifestAbove(l.exePath); above != nil && lists(above, host) {
		return above
	}
	if lists(l.goal.Manifest, host) {
		return l.goal.Manifest
	}
	// Players may have had several builds of one version, and a site has one.
	if named := l.manifestOf(ctx, l.client.Host.Config.Get(fomain.GameVersionKey)); named != nil && lists(named, host) {
		return named
	}
	return nil
}

func lists(manifest *manifests.Release, digest content.Digest) bool {
	matches := func(file manifests.File) bool { return file.SHA256 == digest }
	return slices.ContainsFunc(manifest.Files, func(file manifests.File) bool { return matches(file) || slices.ContainsFunc(file.Members, matches) })
}
