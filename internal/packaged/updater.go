package packaged

import (
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/updater/channelkey"
	"github.com/fopack/fopack/manifests"
)

// Settings that the two ends of the updater's connection must agree on.
const (
	PinsSetting         = "ClientNetwork.ChannelServerKeys"
	UncompressedSetting = "Network.DisableZlibCompression"
)

// UpdaterOf returns what release.json says of a client's config.
func UpdaterOf(client *fomain.Config) manifests.Updater {
	settings := manifests.Updater{DisableCompression: client.Bool(UncompressedSetting)}
	pins, _ := channelkey.ParsePins(client.Get(PinsSetting)) // a reference is resolved only on the player's machine
	for _, key := range pins {
		settings.ServerKeys = append(settings.ServerKeys, key.String())
	}
	return settings
}
