package server

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fopack/fopack/internal/engine/fomain"
)

func TestArguments(t *testing.T) {
	const current = "Common.ResourcesPath=Data\nCommon.PlatformBinariesPath=Native\n"
	directories := []string{"--Common.ResourcesPath", "/game/Data", "--Common.PlatformBinariesPath", "/game/Native"}
	for text, want := range map[string][]string{
		"Server.DbStorage=JSON Storage": {
			"--Baking.ServerResources", "/game/ServerResources", "--Baking.ClientResources", "/game/Resources", "--Baking.PlatformBinaries", "/game/PlatformBinaries",
		},
		current + "Server.DbStorage=DbSQLite /var/world":      directories,
		current + "Server.DbStorage=JSON ..world":             directories,
		current + "Auth.Key=$TARGET_FILE{operator.key}":       directories,
		current + `Server.DbStorage=DbSQLite ..\..\world`:     append(directories, "--Server.DbStorage", "DbSQLite world"),
		current + "DataBase.OpLogPath=logs/../../world.oplog": append(directories, "--DataBase.OpLogPath", "world.oplog"),
		current + "Story.Motd=a $TARGET_FILE{./shipped} b":    append(directories, "--Story.Motd", "a $TARGET_FILE{/game/shipped} b"),
		current + "ServerNetwork.WssCertificate=shipped":      append(directories, "--ServerNetwork.WssCertificate", "/game/shipped"),
	} {
		got := Arguments(fomain.Parse(text), func(path string) bool { return path == "shipped" }, "/game", "/state")
		assert.Equal(t, append([]string{"--Common.UserWritablePath", "/state"}, want...), got, text)
	}
}

func TestWrittenOutside(t *testing.T) {
	config := fomain.Parse("Server.DbStorage=JSON /stateless\nCommon.CachePath=/state/cache\nDataBase.OpLogPath=/unused.oplog")
	assert.Equal(t, []fomain.Setting{{Key: "Server.DbStorage", Value: "/stateless"}}, WrittenOutside(config, "/state"))
}

func TestPorts(t *testing.T) {
	const tcp = "Network.ServerPort=4000\nNetwork.WebSocketPort=4001\nNetwork.UdpPortOffset=2\n"
	assert.Equal(t, []string{"4000/tcp", "4001/tcp"}, Ports(fomain.Parse(tcp)))
	assert.Equal(t, []string{"4000/tcp", "4001/tcp", "4002/udp"}, Ports(fomain.Parse(tcp+"ServerNetwork.EnableUdp=1")))
	assert.Empty(t, Ports(fomain.Parse("Network.ServerPort=$TARGET_ENV{PORT}\nServerNetwork.EnableUdp=1")))
}
