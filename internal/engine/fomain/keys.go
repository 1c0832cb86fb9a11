package fomain

// The settings that more than one command goes by.
const (
	GameNameKey    = "Common.GameName"
	GameVersionKey = "Common.GameVersion"
	// HostKey and PortKey are the address that a client calls.
	HostKey = "ClientNetwork.ServerHost"
	PortKey = "Network.ServerPort"
	// PinsKey lists the server keys that a client accepts, and ChannelSecretKey has the server's own.
	PinsKey          = "ClientNetwork.ChannelServerKeys"
	ChannelSecretKey = "ServerNetwork.ChannelSecretKey"
	// UncompressedKey turns off the updater's zlib layer. Both ends must agree on it.
	UncompressedKey = "Network.DisableZlibCompression"
)
