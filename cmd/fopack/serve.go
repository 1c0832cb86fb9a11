package main

import (
	"cmp"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/updater"
	"github.com/fopack/fopack/manifests"
)

func newServeCommand() *cli.Command {
	return &cli.Command{
		Name:      "serve",
		Usage:     "hand out a server package's updates, without running the game",
		ArgsUsage: "SERVER_DIR",
		Description: `Speaks the engine's update protocol until it is interrupted. Clients can update from it,
and cannot play on it. SERVER_DIR is a server package, or a release that has one.

Example:
   fopack serve dist/release/Game-Server-PublicGame-Linux --secret-key keys/channel.key`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "listen", Value: "127.0.0.1:4000", Usage: "listen on `ADDR`; port 0 picks a free one"},
			&cli.StringFlag{Name: "secret-key", Usage: "the channel key's `FILE`, from 'fopack keygen --channel'"},
			&cli.StringFlag{
				Name: "compatibility", Usage: "send the runtime to clients that have another `STRING`",
				DefaultText: "from the package or its release",
			},
			&cli.BoolFlag{Name: "in-memory", Usage: "load every file at start", DisableDefaultText: true},
			&cli.IntFlag{Name: "max-connections", Value: updater.DefaultMaxConnections, Usage: "turn away clients beyond `N`"},
			&cli.DurationFlag{Name: "idle-timeout", Value: updater.DefaultIdleTimeout, Usage: "drop a client that does nothing for this `TIME`"},
		},
		Action: action(1, 1, runServe),
	}
}

type serveResult struct {
	Address         string   `json:"address"`
	ServerKey       string   `json:"server_key"`
	Compatibility   string   `json:"compatibility"`
	MetadataVersion string   `json:"metadata_version"`
	Targets         []string `json:"targets"`
}

func runServe(c *cli.Context, ui *console) error {
	options, err := serverOptions(c, ui)
	if err != nil {
		return err
	}
	source, err := release.Open(c.Context, c.Args().First())
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	offer, err := updater.OpenOffer(c.Context, source)
	if err != nil {
		return err
	}
	offer.Compatibility = cmp.Or(c.String("compatibility"), offer.Compatibility, recordedCompatibility(source.Name))
	if offer.Compatibility == "" {
		return fault.Usagef("%s: does not tell its compatibility string, which decides whether a client is outdated", source.Name).
			Hintf("pass the one that the engine was built with as --compatibility")
	}
	public := options.Secret.Public()
	if len(offer.Pins) > 0 && !slices.Contains(offer.Pins, public) {
		ui.Warnf("the game's clients will not connect: %s lacks %s, the public half of %s", fomain.PinsKey, public, c.String("secret-key"))
	}
	server, err := updater.NewServer(offer, options)
	if err != nil {
		return err
	}
	defer server.Close()
	listener, err := new(net.ListenConfig).Listen(c.Context, "tcp", c.String("listen"))
	if err != nil {
		return fault.Unavailablef("%w", err)
	}
	targets := append([]string{}, offer.Targets()...) // never null in JSON
	result := serveResult{listener.Addr().String(), public.String(), offer.Compatibility, offer.MetadataVersion, targets}
	if err := printResult(ui, result, result.print); err != nil {
		return err
	}
	server.Serve(c.Context, listener)
	return nil
}

func (r serveResult) print(w io.Writer) {
	table{
		{"listening on", r.Address},
		{"server key", r.ServerKey},
		{"compatibility", r.Compatibility},
		{"targets", cmp.Or(strings.Join(r.Targets, " "), "none with files of their own")},
	}.write(w, 0)
}

func serverOptions(c *cli.Context, ui *console) (options updater.ServerOptions, err error) {
	options = updater.ServerOptions{
		InMemory:       c.Bool("in-memory"),
		MaxConnections: c.Int("max-connections"),
		IdleTimeout:    c.Duration("idle-timeout"),
		Log:            serverLog(ui),
	}
	if err := checkAddress("listen", c.String("listen")); err != nil {
		return options, err
	}
	if options.MaxConnections <= 0 || options.IdleTimeout <= 0 {
		return options, fault.Usagef("--max-connections and --idle-timeout must be above zero")
	}
	path := c.String("secret-key")
	if _, err := channelkey.ParseSecret(path); path == "" || err == nil {
		return options, fault.Usagef("--secret-key must name a key file").Hintf("make one with 'fopack keygen PREFIX --channel'")
	}
	text, err := content.ReadText(path)
	if err != nil {
		return options, err
	}
	options.Secret, err = channelkey.ParseSecret(text)
	return options, fault.In(path, err)
}

func serverLog(ui *console) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if ui.quiet {
		options.Level = slog.LevelWarn
	}
	if ui.json {
		return slog.New(slog.NewJSONHandler(ui.stderr, options))
	}
	return slog.New(slog.NewTextHandler(newScreen(ui.stderr), options))
}

// recordedCompatibility returns the string of the release that a package lies in, or "".
func recordedCompatibility(packagePath string) string {
	path, _ := filepath.Abs(packagePath)
	manifest, err := release.ManifestIn(filepath.Dir(path))
	if err != nil {
		return ""
	}
	for _, p := range manifest.Packages {
		if slices.ContainsFunc(p.Artifacts, func(a manifests.Artifact) bool { return a.Path == filepath.Base(path) }) {
			return manifest.Compatibility
		}
	}
	return ""
}
