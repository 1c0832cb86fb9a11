package server

import (
	"fmt"
	"strconv"

	"github.com/fopack/fopack/internal/engine/fomain"
)

// Ports returns what a server listens on, such as "4000/tcp". One that is settled only at the start is left out.
func Ports(config *fomain.Config) (ports []string) {
	add := func(port int, protocol string) {
		if port > 0 && port <= 65535 {
			ports = append(ports, fmt.Sprintf("%d/%s", port, protocol))
		}
	}
	number := func(key string) int {
		value, _ := strconv.Atoi(config.Get(key))
		return value
	}
	game := number(fomain.PortKey)
	add(game, "tcp")
	add(number("Network.WebSocketPort"), "tcp")
	if game > 0 && config.Bool("ServerNetwork.EnableUdp") {
		add(game+number("Network.UdpPortOffset"), "udp")
	}
	return ports
}
