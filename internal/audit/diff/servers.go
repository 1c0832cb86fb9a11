package diff

import (
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/release/contents"
)

const (
	// untold is the address of a server that has no config for its clients. It may be anyone's.
	untold = ":"
	// anywhere is the address of what has no program, and stands for all servers.
	anywhere = ""
)

// address is what the players of a client, or of a server, call.
func (p *pkg) address() string {
	if p.calls == "" && p.Main != nil {
		config := p.Config
		if p.Main.Role == contents.Server {
			config = servedConfig(p)
		}
		p.calls = strings.ToLower(config.Get(fomain.HostKey)) + ":" + config.Get(fomain.PortKey)
	}
	return p.calls
}

// serversFor returns the new servers that are, or were, at a player's address, and failing that all of them.
// The output of the engine's packager may hold the packages of several configs, such as a public and a test one.
func (c *comparison) serversFor(p player) []*pkg {
	if len(c.new.servers()) < 2 {
		return c.new.servers()
	}
	if c.serversAt == nil {
		c.serversAt = map[string][]*pkg{anywhere: c.new.servers()}
		for _, server := range c.new.servers() {
			now := server.address()
			c.serversAt[now] = append(c.serversAt[now], server)
			if old := c.counterpart[server]; old != nil && old.address() != now && old.address() != anywhere {
				c.serversAt[old.address()] = append(c.serversAt[old.address()], server)
			}
		}
		for address, servers := range c.serversAt {
			c.serversAt[address] = contents.DistinctServers(servers, func(server *pkg) *contents.Package { return server.Package })
		}
	}
	if address := p.owner.address(); len(c.serversAt[address]) > 0 && address != untold && address != anywhere {
		return slices.Concat(c.serversAt[address], c.serversAt[untold])
	}
	return c.serversAt[anywhere]
}
