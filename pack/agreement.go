package pack

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
)

// checkSides finds what would keep this release's client from playing on its server.
func (p *planner) checkSides() {
	client, server := p.sides[fomain.Client], p.sides[fomain.Server]
	if client == nil {
		return
	}
	p.checkClientSecrets(client)
	p.fail(fault.In(client.Full.Path, contents.CheckClientConfig(client.Full.Config)))
	p.fail(fault.In(client.Patched.Path, contents.CheckClientConfig(client.Patched.Config)))
	p.checkFresh(client, server)
	p.settleCompatibility(client)
	serverSettings := p.game.settings
	if server != nil {
		serverSettings = &server.Full.Section
		p.warnOfServerSecrets(server)
		p.settleCompatibility(server)
		p.checkBuiltIn(client, server)
	}
	p.checkMetadata(client, server)
	p.checkChannel(client, serverSettings)
}

func (p *planner) settleCompatibility(s *side) {
	if s.Compatibility != "" && p.Compatibility != "" && s.Compatibility != p.Compatibility {
		p.fail(fault.Inputf("%s: the compatibility string is %q, expected %q", s.Full.Path, s.Compatibility, p.Compatibility).
			Hintf("the client's config, the server's config and --compatibility must agree"))
	}
	p.Compatibility = cmp.Or(p.Compatibility, s.Compatibility)
}

// checkBuiltIn matters where a forced string hides that the two sides were baked by different engines.
func (p *planner) checkBuiltIn(client, server *side) {
	ofClient, ofServer := layout.BuiltInCompatibility(client.Full.Text), layout.BuiltInCompatibility(server.Full.Text)
	if len(p.problems) == 0 && (ofClient != ofServer || client.Compatibility != server.Compatibility) {
		p.fail(fault.Inputf("%s: is for compatibility %q, and %s for %q", server.Full.Path, cmp.Or(ofServer, server.Compatibility),
			client.Full.Path, cmp.Or(ofClient, client.Compatibility)).Hintf("bake the game again"))
	}
}

// maxHandshakeText leaves room, in the 4 KiB that a server takes from a client, for the rest of its first message.
const maxHandshakeText = 4000

// checkMetadata takes a nil server for a release that has none.
func (p *planner) checkMetadata(client, server *side) {
	clientVersion, clientFile := p.metadataVersion(client)
	if size := len(clientVersion) + len(p.Compatibility); size > maxHandshakeText {
		p.fail(fault.Inputf("the metadata version and the compatibility string have %d bytes, and a client can tell a server %d", size, maxHandshakeText))
	}
	if server == nil {
		return
	}
	serverVersion, serverFile := p.metadataVersion(server)
	lacking := func(s *side) *fault.Error {
		return fault.Inputf("%s: no %s pack holds %s; the server would refuse to start", p.bake.Dir, s.name, contents.MetadataFile(s.name))
	}
	switch {
	case clientFile == "" && serverFile == "":
		p.failIfSigning(lacking(client))
		p.failIfSigning(lacking(server))
	case clientFile == "":
		p.fail(lacking(client))
	case serverFile == "":
		p.fail(lacking(server))
	case clientVersion != "" && serverVersion != "" && clientVersion != serverVersion:
		p.fail(fault.Inputf("%s: the metadata version is %q, but %q in %s; the server would refuse to start",
			clientFile, clientVersion, serverVersion, serverFile).
			Hintf("bake the game again"))
	}
}

// metadataVersion reads the version from the last pack that has the file, as the engine does.
func (p *planner) metadataVersion(s *side) (version, diskPath string) {
	name := contents.MetadataFile(s.name)
	for _, pack := range slices.Backward(s.packs) {
		if file, found := content.Find(pack.files, name); found {
			p.fail(fault.In(file.Disk(), file.Read(func(r *content.Reader) (err error) {
				version, err = contents.ReadMetadataVersion(r)
				return err
			})))
			return version, file.Disk()
		}
	}
	return "", ""
}

func (p *planner) checkChannel(client *side, server *fomain.Section) {
	const hint = "'fopack keygen --channel PREFIX' makes a pair; set the keys in the sub-config and bake again"
	cannotConnect := func(format string, args ...any) *fault.Error {
		return fault.Inputf("%s: the client could never connect: %w", client.Full.Path, client.Full.Problemf(fomain.PinsKey, format, args...)).Hintf(hint)
	}
	text := client.Full.Get(fomain.PinsKey)
	if text == "" {
		p.failIfSigning(cannotConnect("is empty")) // a new game has no keys yet
		return
	}
	if strings.Contains(text, "$TARGET_") {
		return
	}
	pins, err := channelkey.ParsePins(text)
	if err != nil {
		p.fail(cannotConnect("is malformed: %w", err))
		return
	}
	// Anything but a literal key is known only on the server's own host.
	if secret, err := channelkey.ParseSecret(server.Get(fomain.ChannelSecretKey)); err == nil && !slices.Contains(pins, secret.Public()) {
		p.fail(cannotConnect("lacks %s, the public half of %s", secret.Public(), fomain.ChannelSecretKey))
	}
}

// serverKeys returns the keys that the client pins.
func (p *plan) serverKeys() []channelkey.Public {
	if client := p.sides[fomain.Client]; client != nil {
		pins, _ := channelkey.ParsePins(client.Full.Get(fomain.PinsKey))
		return pins
	}
	return nil
}
