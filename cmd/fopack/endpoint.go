package main

import (
	"net"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/updater"
)

// endpointFlags name a running update server.
func endpointFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "server", Usage: "connect to the game server at `HOST:PORT`"},
		&cli.StringSliceFlag{Name: "server-key", Usage: "accept the server that holds the secret of this `HEX` key (up to 4)"},
		&cli.DurationFlag{Name: "timeout", Value: updater.DefaultTimeout, Usage: "give up on a server that is silent for this `TIME`"},
	}
}

func endpointOf(c *cli.Context) (updater.Endpoint, error) {
	address := c.String("server")
	if err := checkAddress("server", address); err != nil {
		return updater.Endpoint{}, err
	}
	if c.Duration("timeout") <= 0 {
		return updater.Endpoint{}, fault.Usagef("--timeout: found %s, expected a time such as 30s", c.Duration("timeout"))
	}
	keys, err := channelkey.ParsePins(strings.Join(c.StringSlice("server-key"), " "))
	if err != nil {
		return updater.Endpoint{}, fault.Usagef("--server-key: %w", err).
			Hintf("give the digits in the server's .pub file, as in the setting ClientNetwork.ChannelServerKeys")
	}
	return updater.Endpoint{Address: address, Keys: keys, Timeout: c.Duration("timeout")}, nil
}

func checkAddress(flag, address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fault.Usagef("--%s: found %q, expected HOST:PORT, such as 127.0.0.1:4000", flag, address)
	}
	return nil
}
