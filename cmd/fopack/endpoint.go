package main

import (
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/updater"
)

// endpointFlags name a running update server.
func endpointFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "server", Usage: "connect to the game server at `HOST:PORT`"},
		&cli.StringSliceFlag{
			Name: "server-key", Usage: "accept the server that holds the secret of `KEY`: hex digits, or a file that has them (up to 4)",
			DefaultText: "those that the client pins",
		},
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
	keys, err := serverKeys(c.StringSlice("server-key"))
	if err != nil {
		return updater.Endpoint{}, fault.Usagef("--server-key: %w", err).
			Hintf("give the server's .pub file, or its digits as in the setting ClientNetwork.ChannelServerKeys")
	}
	return updater.Endpoint{Address: address, Keys: keys, Timeout: c.Duration("timeout")}, nil
}

// serverKeys returns none if none was given. An empty value is an unset variable in a script, and an error.
func serverKeys(values []string) ([]channelkey.Public, error) {
	if len(values) == 0 {
		return nil, nil
	}
	var list string
	for _, value := range values {
		// A value of digits only that names no file is a key that was mistyped.
		if _, err := os.Stat(value); err == nil || strings.Trim(value, "0123456789abcdefABCDEF \t\r\n") != "" {
			text, err := content.ReadText(value)
			if err != nil {
				return nil, err
			}
			if _, err := channelkey.ParsePins(text); err != nil {
				return nil, fault.In(value, err)
			}
			value = text
		}
		list += " " + value
	}
	return channelkey.ParsePins(list)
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
