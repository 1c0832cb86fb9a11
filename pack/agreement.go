package pack

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/internal/updater/channelkey"
)

const (
	pinsKey      = "ClientNetwork.ChannelServerKeys"
	serverKeyKey = "ServerNetwork.ChannelSecretKey"
)

// checkSides finds what would keep this release's client from playing on its server.
func (p *planner) checkSides() {
	client, server := p.sides[fomain.Client], p.sides[fomain.Server]
	if client == nil {
		return
	}
	p.checkClientSecrets(client)
	p.settleCompatibility(client)
	serverSettings := p.game.settings
	if server != nil {
		serverSettings = &server.Full.Section
		p.warnOfServerSecrets(server)
		p.settleCompatibility(server)
		p.checkMetadata(client, server)
	}
	p.checkChannel(client, serverSettings)
}

func (p *planner) settleCompatibility(s *side) {
	if s.Compatibility != "" && p.Compatibility != "" && s.Compatibility != p.Compatibility {
		p.fail(fault.Inputf("%s: the compatibility string is %q, expected %q", s.Full.Path, s.Compatibility, p.Compatibility).
			Hintf("the client's config, the server's config and --compatibility must agree"))
	}
	p.Compatibility = cmp.Or(p.Compatibility, s.Compatibility)
}

func (p *planner) checkMetadata(client, server *side) {
	clientVersion, clientFile := p.metadataVersion(client)
	serverVersion, serverFile := p.metadataVersion(server)
	if clientVersion != "" && serverVersion != "" && clientVersion != serverVersion {
		p.fail(fault.Inputf("%s: the metadata version is %q, but %q in %s; the server would refuse to start",
			clientFile, clientVersion, serverVersion, serverFile).
			Hintf("bake the game again"))
	}
}

// metadataVersion reads the version from the last pack that has the file, as the engine does.
func (p *planner) metadataVersion(s *side) (version, diskPath string) {
	name := packaged.MetadataFile(s.name)
	for _, pack := range slices.Backward(s.packs) {
		if file, found := content.Find(pack.files, name); found {
			p.fail(fault.In(file.Disk(), file.Read(func(r *content.Reader) (err error) {
				version, err = packaged.ReadMetadataVersion(r)
				return err
			})))
			return version, file.Disk()
		}
	}
	p.doubt(fault.Inputf("%s: no %s pack holds %s; the server would refuse to start", p.bake.Dir, s.name, name))
	return "", ""
}

func (p *planner) checkChannel(client *side, server *fomain.Section) {
	const hint = "'fopack keygen --channel PREFIX' makes a pair; set the keys in the sub-config and bake again"
	cannotConnect := func(format string, args ...any) {
		p.doubt(fault.Inputf("%s: the client could never connect: %w", client.Full.Path, client.Full.Problemf(pinsKey, format, args...)).
			Hintf(hint))
	}
	text := client.Full.Get(pinsKey)
	if text == "" {
		cannotConnect("is empty")
		return
	}
	if strings.Contains(text, "$TARGET_") {
		return
	}
	pins, err := channelkey.ParsePins(text)
	if err != nil {
		cannotConnect("is malformed: %w", err)
		return
	}
	// Anything but a literal key is known only on the server's own host.
	if secret, err := channelkey.ParseSecret(server.Get(serverKeyKey)); err == nil && !slices.Contains(pins, secret.Public()) {
		cannotConnect("lacks %s, the public half of %s", secret.Public(), serverKeyKey)
	}
}

// serverKeys returns the keys that the client pins.
func (p *plan) serverKeys() []channelkey.Public {
	if client := p.sides[fomain.Client]; client != nil {
		pins, _ := channelkey.ParsePins(client.Full.Get(pinsKey))
		return pins
	}
	return nil
}
