package diff

import (
	"context"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/updater"
	"github.com/fopack/fopack/postfix"
)

// A player has one program of the old release, as it was shipped.
type player struct {
	owner *pkg // a client package, or the server that used to update this player
	contents.Player
}

func (p player) label() string {
	return Client{Package: p.owner.name, BuildName: p.Host.BuildName, Target: p.Target}.Label()
}

// A source is what updates a player: a server, or failing that the next version of the player's package.
type source struct {
	owner *pkg
	offer *updater.Offer
}

// A route is a player, a source, and what the one fetches from the other.
type route struct {
	player
	source
	// forecast is for a player who is sent the runtime, and settled for one who keeps it.
	forecast, settled updater.Forecast
}

func (c *comparison) predict(ctx context.Context) error {
	if err := parallel.Each(ctx, 0, len(c.routes), func(i int) error { return c.routes[i].predict(ctx) }); err != nil {
		return err
	}
	for _, r := range c.routes {
		c.addClient(c.client(r))
	}
	return nil
}

func (c *comparison) findRoutes(context.Context) error {
	players, err := c.players()
	if err != nil {
		return err
	}
	offers := map[*pkg]*updater.Offer{}
	for _, server := range c.new.servers() {
		if offers[server], err = updater.OfferOf(server.Package); err != nil {
			return err
		}
	}
	for _, p := range players {
		var sources []source
		for _, server := range c.serversFor(p) {
			sources = append(sources, source{server, offers[server]})
		}
		if len(sources) == 0 {
			if sources, err = c.successor(p); err != nil {
				return err
			}
		}
		for _, s := range sources {
			c.routes = append(c.routes, route{player: p, source: s})
		}
	}
	return nil
}

func (r *route) predict(ctx context.Context) (err error) {
	if r.forecast, err = updater.Predict(ctx, r.Player, r.offer, true); err != nil {
		return err
	}
	r.settled.Transfers = slices.DeleteFunc(slices.Clone(r.forecast.Transfers), r.isRuntime)
	// A new runtime that looks for its packs in another directory finds none.
	if r.forecast.RuntimeOffered && r.player.owner.Directories.Client != r.source.owner.Directories.Client {
		bare := r.Player
		bare.Package = &contents.Package{Tree: r.Package.Tree}
		r.forecast, err = updater.Predict(ctx, bare, r.offer, true)
	}
	return err
}

// addClient keeps the higher cost if several servers could update one client.
func (c *comparison) addClient(client Client) {
	clients := c.report.Clients
	if last := len(clients) - 1; last < 0 || clients[last].Package != client.Package || clients[last].Label() != client.Label() {
		c.report.Clients = append(clients, client)
	} else if client.Download.Bytes > clients[last].Download.Bytes {
		clients[last] = client
	}
}

// players lists the programs of the old client packages, and then any others that the old server kept up to date.
func (c *comparison) players() (players []player, err error) {
	known := map[[2]string]bool{}
	keyOf := func(p player) [2]string {
		if len(c.old.servers()) < 2 {
			return [2]string{p.label()}
		}
		return [2]string{p.label(), p.owner.address()}
	}
	for _, p := range c.old.packages {
		// A server updates its clients, whichever packages are compared.
		switch _, paired := c.counterpart[p]; {
		case p.name == looseFiles || !paired && len(c.new.servers()) == 0:
		case p.Main == nil && len(p.Tree.Files) == 1 && postfix.IsPack(p.Tree.Files[0].Path):
			players = append(players, player{p, contents.Player{Package: p.Package, Host: &contents.Program{}}})
		case slices.Contains(c.old.clients(), p):
			for _, each := range p.Players() {
				players = append(players, player{p, each})
				known[keyOf(player{p, each})] = true
			}
		}
	}
	for _, server := range c.old.servers() {
		if _, paired := c.counterpart[server]; !paired {
			continue
		}
		offer, err := updater.OfferOf(server.Package)
		if err != nil {
			return nil, err
		}
		for _, p := range playersOf(server, offer) {
			if known[keyOf(p)] {
				continue
			}
			if known[keyOf(p)] = true; len(c.old.clients()) == 0 {
				players = append(players, p)
			} else {
				c.checkPayload(p)
			}
		}
	}
	return players, nil
}

// playersOf makes up a player for each runtime that a server offers, or one without a runtime.
func playersOf(server *pkg, offer *updater.Offer) (players []player) {
	holdings := func(target string) *contents.Package {
		files := offer.Files(target)
		slices.SortFunc(files, func(a, b content.File) int { return strings.Compare(a.Path, b.Path) })
		return &contents.Package{Tree: release.Tree{Files: files}, Resources: release.Tree{Files: files}}
	}
	for _, target := range offer.Targets() {
		for _, file := range offer.Own[target] {
			if name := contents.Stem(file.Path); name != file.Path {
				host := &contents.Program{File: file, BuildName: name}
				players = append(players, player{server, contents.Player{Package: holdings(target), Host: host, Target: target}})
			}
		}
	}
	if len(players) == 0 {
		players = []player{{server, contents.Player{Package: holdings(""), Host: &contents.Program{}}}}
	}
	return players
}

// successor offers a player what a server built with the next version of its package would.
func (c *comparison) successor(p player) ([]source, error) {
	next := c.counterpart[p.owner]
	if next == nil {
		c.find(finding.NoUpdate, subjectOf(p.Player), p.label(), "%s has neither the package of %s nor a server, so nothing updates it", c.new.Name, p.label())
		return nil, nil
	}
	if next.Main == nil {
		packs := next.Tree.Filter(func(file content.File) bool { return postfix.IsPack(file.Path) })
		return []source{{next, &updater.Offer{Packs: packs.Files}}}, nil
	}
	offer, err := updater.OfferLike(next.Package)
	return []source{{next, offer}}, err
}

// client picks the figures that the compatibility strings call for.
func (c *comparison) client(r route) Client {
	client := Client{Package: r.player.owner.name, BuildName: r.Host.BuildName, Target: r.Target, Runtime: c.rule(r)}
	forecast := r.forecast
	if client.Runtime == RuntimeKept {
		forecast = r.settled
	}
	for _, transfer := range forecast.Transfers {
		fetch := Fetch{transfer.Name, Method(transfer.Method), transfer.Bytes}
		if r.isRuntime(transfer) {
			fetch.Method = Runtime
		}
		client.Fetches = append(client.Fetches, fetch)
	}
	total := totalOf(forecast)
	client.Download = c.report.Link.cost(total)
	if lower := totalOf(r.settled); client.Runtime == RuntimeUnknown && lower != total {
		client.WithoutRuntime = new(c.report.Link.cost(lower))
	}
	client.OverLimit = c.report.MaxDownload != nil && total > *c.report.MaxDownload
	return client
}

func totalOf(forecast updater.Forecast) (bytes int64) {
	for _, transfer := range forecast.Transfers {
		bytes += transfer.Bytes
	}
	return bytes
}

// isRuntime tells the files that travel only when the compatibility string changed.
func (p player) isRuntime(transfer updater.Transfer) bool {
	return !postfix.IsPack(transfer.Name) && transfer.Name != p.Host.BuildName+postfix.SymbolsExtension
}
