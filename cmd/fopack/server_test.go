package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release/oci/ocitest"
)

// serverGame is a game whose headless server really runs. Its releases are in directories named after their versions.
type serverGame struct {
	*testing.T
	dir      string
	layout   sample.Layout
	declared string // the rest of the server's declaration
	settings []string
	env      []string
}

const (
	serverPackage = "Game-Server-PublicGame-Linux"
	serverArtSize = 1 << 20
)

func newServerGame(t *testing.T, layout sample.Layout, declared string) *serverGame {
	t.Parallel()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the stand-in server is for Linux on x64")
	}
	g := &serverGame{T: t, dir: t.TempDir(), layout: layout, declared: declared}
	serverKit.Lock()
	defer serverKit.Unlock()
	if serverKit.files == nil {
		source := filepath.Join("..", "..", "testdata", "standin")
		testtool.Run(t, "cc", "-DCOMPANION", "-shared", "-fPIC", "-Wl,-soname,libfriend.so", filepath.Join(source, "standin.c"), "-o", g.path("libfriend.so"))
		testtool.Run(t, "cc", filepath.Join(source, "server.c"), "-o", g.path("server"), "-L"+g.dir, "-lfriend", "-lm", "-Wl,-rpath,$ORIGIN")
		g.fopack("keygen", "release").exits(t, 0)
		files := map[string][]byte{}
		for _, name := range []string{"libfriend.so", "server", "release.key", "release.pub"} {
			files[name] = testtool.ReadFile(t, g.path(name))
		}
		serverKit.files = files
	}
	for name, data := range serverKit.files {
		require.NoError(t, os.WriteFile(g.path(name), data, 0o600))
	}
	return g
}

// serverKit holds the programs and the keys, which the first test makes for all.
var serverKit struct {
	sync.Mutex
	files map[string][]byte
}

func (g *serverGame) path(parts ...string) string {
	return filepath.Join(g.dir, filepath.Join(parts...))
}

func (g *serverGame) fopack(args ...string) outcome {
	command := fopackCommand(g, g.dir, args...)
	command.Env = append(append(command.Env, "FOPACK_KEY_PASSWORD="), g.env...)
	return runCommand(command)
}

// startRegistry starts a private one that the game's commands are logged in to.
func (g *serverGame) startRegistry() *ocitest.Registry {
	testtool.Need(g, "docker-registry")
	registry, err := ocitest.Start(g.Context(), g.TempDir(), "secret")
	require.NoError(g, err)
	g.Cleanup(registry.Stop)
	g.env = append(g.env, "DOCKER_CONFIG="+registry.DockerConfig)
	return registry
}

// write makes the inputs of a version. Versions differ in their programs and in small packs, and not in the large one.
func (g *serverGame) write(version string) {
	require.NoError(g, sample.Game{
		Layout: g.layout, Version: version, Entries: []string{"Client-Linux-x64", "Server-Linux-x64"}, Settings: g.settings,
		Files: map[string][]byte{"Art/art/large.bin": sample.Noise("art", serverArtSize), "ServerData/rules.txt": []byte(version)},
	}.Write(g.dir))
	for from, to := range map[string]string{"server": "Game_ServerHeadless", "libfriend.so": "libfriend.so"} {
		testtool.WriteFile(g, g.path(sample.BinariesDir, "Server-Linux-x64"), to, string(testtool.ReadFile(g, g.path(from))))
	}
	testtool.WriteFile(g, g.dir, "fopack.yaml", sample.ProjectHead+fmt.Sprintf(`profiles:
  release:
    config: PublicGame
    output: v%s
    packages:
      - {target: Client, platform: Linux, arch: x64, pack: Raw}
      - {target: Server, platform: Linux, arch: x64, %s}
    sign: {key: release.key}
    trust: {key: release.pub}
`, version, g.declared))
}

func (g *serverGame) build(versions ...string) {
	for _, version := range versions {
		g.write(version)
		g.fopack("build").exits(g, 0)
	}
}

// runningServer is a stand-in that stays until the test ends.
type runningServer struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
}

// startServer returns the first line that the server printed.
func startServer(t *testing.T, command *exec.Cmd) (*runningServer, string) {
	command.Args, command.Stderr = append(command.Args, "--Test.Stay", "1"), os.Stderr
	input, err := command.StdinPipe()
	require.NoError(t, err)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	s := &runningServer{command, input, bufio.NewReader(output)}
	t.Cleanup(s.stop)
	line, _ := s.output.ReadString('\n')
	return s, line
}

// work makes the server open its files again and write a record.
func (s *runningServer) work() string {
	_, _ = io.WriteString(s.input, "\n")
	line, _ := s.output.ReadString('\n')
	return line
}

func (s *runningServer) stop() {
	_ = s.input.Close()
	_ = s.command.Wait()
}
