package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Findings works out only what would strand players. The Findings and Notes of its report are those of Compare.
func Findings(ctx context.Context, old, updated *release.Release, options Options) (*Report, error) {
	c, err := newComparison(ctx, old, updated, options)
	if err != nil {
		return nil, err
	}
	return c.run(ctx, c.findRoutes, c.compareServedPacks, c.judge)
}

func (c *comparison) find(kind finding.Kind, subject, players, format string, args ...any) {
	c.report.Findings.Add(finding.New(kind, subject, players, format, args...))
}

func (c *comparison) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.report.Notes, text) {
		c.report.Notes = append(c.report.Notes, text)
	}
}

// judge holds every rule for a finding.
func (c *comparison) judge(ctx context.Context) error {
	if c.report.MissingServers = c.new.withheld; len(c.new.withheld) > 0 {
		c.note("this copy of the new release lacks %s, so nothing that a server does was checked there", strings.Join(c.new.withheld, ", "))
	}
	lostServer := c.old.listsServer() && c.new.Manifest != nil && !c.new.listsServer()
	for _, r := range c.routes {
		if r.Host.BuildName == "" {
			continue
		}
		if lostServer {
			c.find(finding.NoServer, "", r.label(), "the old release has a server and %s has none, so nothing in it sends players the update", c.new.Name)
		}
		if err := cmp.Or(ctx.Err(), c.checkRuntime(r)); err != nil {
			return err
		}
		if r.source.owner.Config != nil {
			c.checkChannel(r)
		}
	}
	c.checkHashClashes()
	return errors.Join(c.checkInstallers(ctx), c.checkSigners())
}

// listsServer reports a server that has packs to serve, whether or not this copy of the release holds it.
func (s *side) listsServer() bool {
	return s.Manifest != nil && slices.ContainsFunc(s.Manifest.Packages, func(p manifests.Package) bool {
		return p.Target == string(postfix.Server) && !slices.Contains(p.Tokens, "NoRes")
	})
}

// NoRuntimeID names the finding that a server has no runtime for a player.
func NoRuntimeID(p contents.Player) string { return finding.NoRuntime.ID(subjectOf(p)) }

func subjectOf(p contents.Player) string { return p.Target + "/" + p.Host.BuildName }

func (c *comparison) missingPayload(p player, owner *pkg) {
	c.find(finding.NoRuntime, subjectOf(p.Player), p.label(),
		"%s has no payload for %s, which is stuck as soon as the compatibility string changes", owner.name, p.label())
}

func hasPayload(server *pkg, p player) bool {
	_, found := server.Payloads(p.Target).Find(p.runtimeName())
	return found
}

// runtimeName is that under which a server offers the player's runtime.
func (p player) runtimeName() string { return p.Host.BuildName + p.Platform().LibraryExt() }

// wasServed reports that the old release had a runtime for a player, or does not tell.
func (c *comparison) wasServed(p player) bool {
	servers := c.old.servers()
	return len(servers) == 0 || slices.ContainsFunc(servers, func(server *pkg) bool { return hasPayload(server, p) })
}

// checkPayload covers a variant that only the old server's payloads show.
func (c *comparison) checkPayload(p player) {
	for _, server := range c.serversFor(p) {
		switch name := p.Host.BuildName; {
		case name == "" || hasPayload(server, p):
		// A server stages these for every build, whether or not they were ever shipped.
		case strings.Contains(name, "_"+string(postfix.Headless)) || strings.Contains(name, "_OpenGL"):
			c.note("%s: is no longer served, which strands its players if another release shipped it", p.label())
		default:
			c.missingPayload(p, server)
		}
	}
}

// successorOf returns the same player in the new release, if that has its package.
func (c *comparison) successorOf(p player) (player, bool) {
	clients := c.new.clients()
	if paired := c.counterpart[p.owner]; slices.Contains(clients, paired) {
		clients = slices.Concat([]*pkg{paired}, clients)
	}
	for _, client := range clients {
		for _, next := range client.Players() {
			if next.IsSame(p.Player) {
				return player{client, next}, true
			}
		}
	}
	return player{}, false
}

// config is what the player runs on. The runtime of a client that was updated is newer than its host.
func (p player) config() *fomain.Config {
	if runtime := p.shippedRuntime(); runtime != nil && runtime.Patched != nil {
		return fomain.Parse(runtime.RunsOn(p.Package.Packed))
	}
	return p.owner.Config
}

// shippedRuntime is nil for a player that is known from a server's payloads only.
func (p player) shippedRuntime() *contents.Program { return p.Package.RuntimeOf(p.Host) }

// checkChannel compares what old clients expect of a server with what the new one does.
func (c *comparison) checkChannel(r route) {
	old, server := r.config(), r.source.owner.Config
	if old.Bool(fomain.UncompressedKey) != server.Bool(fomain.UncompressedKey) {
		c.find(finding.Compression, "", r.label(), "%s changed, so old clients cannot read what the new server sends", fomain.UncompressedKey)
	}
	client := server
	if next, found := c.successorOf(r.player); found {
		client = next.config()
	}
	checkAddress := func(key string, next *fomain.Config) {
		if before, after := old.Get(key), next.Get(key); !strings.EqualFold(before, after) && before != "" && after != "" {
			c.find(finding.ServerAddress, "", r.label(),
				"%s changed from %s to %s, and old clients still call the old address for their update", key, before, after)
		}
	}
	checkAddress(fomain.HostKey, client)
	checkAddress(fomain.PortKey, server)

	pinned, _ := channelkey.ParsePins(old.Get(fomain.PinsKey))
	// Unless the server's own key can be read, it may be any that the new release pins.
	possible, _ := channelkey.ParsePins(client.Get(fomain.PinsKey))
	if secret, err := channelkey.ParseSecret(server.Get(fomain.ChannelSecretKey)); err == nil {
		possible = []channelkey.Public{secret.Public()}
	}
	unknown := slices.DeleteFunc(slices.Clone(possible), func(key channelkey.Public) bool { return slices.Contains(pinned, key) })
	switch {
	case len(pinned) == 0 || len(unknown) == 0:
	case len(unknown) == len(possible):
		c.find(finding.ChannelKey, "", r.label(), "the channel key changed: old clients do not pin %s, so they cannot connect", unknown[0])
	default:
		c.note("a channel key was added: old clients cannot connect to a server that uses %s", unknown[0])
	}
}

// compareServedPacks compares each pack that a player has with the one that it is offered, and each such pair once.
func (c *comparison) compareServedPacks(ctx context.Context) error {
	var pairs [][2]content.File
	seen := map[[2]string]bool{}
	key := func(file content.File) string {
		if file.SHA256.IsZero() {
			return file.Where
		}
		return file.SHA256.String()
	}
	for _, r := range c.routes {
		for _, served := range r.offer.Files(r.Target) {
			held, found := r.Package.Resources.Find(path.Join(r.Package.Directories.Client, served.Path))
			if both := [2]string{key(held), key(served)}; found && r.offer.IsPack(served) && both[0] != both[1] && !seen[both] {
				seen[both], pairs = true, append(pairs, [2]content.File{held, served})
			}
		}
	}
	c.report.Packs = make([]*Pack, len(pairs))
	return parallel.Each(ctx, 0, len(pairs), func(i int) (err error) {
		// A pack that cannot be read has no clash, and an update says what is wrong with it.
		if c.report.Packs[i], err = c.comparePack(ctx, &pairs[i][0], &pairs[i][1], false); fault.KindOf(err) == fault.Input {
			return nil
		}
		return err
	})
}

// HashClashID names the finding that an entry of a pack changed unnoticed.
func HashClashID(pack, entry string) string {
	return finding.HashClash.ID(path.Base(pack) + "/" + entry)
}

func (c *comparison) checkHashClashes() {
	for _, pack := range c.report.Packs {
		for _, entry := range pack.Entries {
			if !slices.Contains(entry.Details, hashClash) {
				continue
			}
			for _, r := range c.routes {
				if slices.ContainsFunc(r.offer.Packs, func(file content.File) bool { return path.Base(file.Path) == pack.Name }) {
					c.find(finding.HashClash, pack.Name+"/"+entry.Path, r.label(),
						"%s: %s has other content under the %s, and players never get it", pack.Name, entry.Path, hashClash)
				}
			}
		}
	}
}
