package main

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/signing/signingtest"
)

func TestTwentyOrdinaryReleasesRaiseNoFinding(t *testing.T) {
	t.Parallel()
	dir, authority := t.TempDir(), signingtest.NewAuthority(t)
	fopack := func(args ...string) outcome {
		command := fopackCommand(t, dir, args...)
		command.Env = append(command.Env, "FOPACK_KEY_PASSWORD=")
		return runCommand(command).exits(t, 0)
	}
	var publisher signingtest.Publisher
	var releaseKey, trusted string
	renewCertificate := func() {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		require.NoError(t, err)
		publisher = signingtest.NewPublisher(t, authority, key)
	}
	rotateReleaseKey := func() {
		releaseKey += "k"
		fopack("keygen", releaseKey)
		trusted += string(testtool.ReadFile(t, dir, releaseKey+".pub"))
		testtool.WriteFile(t, dir, "trusted.pub", trusted)
	}
	renewCertificate()
	rotateReleaseKey()
	first, err := channelkey.ParseSecret(sample.ChannelSecret)
	require.NoError(t, err)
	second := channelkey.Generate()
	game := sample.Game{Layout: sample.Current, Files: map[string][]byte{}, Entries: []string{"Client-Windows-win64", "Client-Linux-x64", "Server-Linux-x64"}}
	special := map[int]func(){
		5: func() {
			game.Settings = []string{fmt.Sprint(fomain.PinsKey, " = ", first.Public(), " ", second.Public())}
		},
		7:  renewCertificate,
		10: func() { game.ChannelSecret = string(second.Text()[:64]) },
		13: rotateReleaseKey,
		15: func() { game.Settings = nil },
	}
	var names []string
	for i := range 21 {
		game.Version = fmt.Sprintf("1.%d.0", i)
		switch i % 4 {
		case 1:
			game.Files[fmt.Sprintf("Art/art/%d.bin", i)] = sample.Noise(game.Version, 2000)
		case 2:
			game.Files["Core/core/scripts.bin-client"] = []byte(game.Version)
		case 3:
			game.Revision, game.Compatibility = i, fmt.Sprintf("%016x", i)
		}
		if change := special[i]; change != nil {
			change()
		}
		require.NoError(t, game.Write(dir))
		testtool.WriteFile(t, dir, "fopack.yaml", sample.ProjectHead+fmt.Sprintf(`profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: Windows, arch: win64, pack: Raw+Wix}
      - {target: Client, platform: Linux, arch: x64, pack: Raw}
      - {target: Server, platform: Linux, arch: x64, pack: Raw}
    sign:
      key: %s.key
      authenticode: {key: %q, certificate: %q, timestamp: none}
    trust: {key: trusted.pub}
`, releaseKey, filepath.ToSlash(publisher.KeyFile), filepath.ToSlash(publisher.ChainFile)))
		names = append(names, "v"+game.Version)
		fopack("build", "--output", names[i])
		if i > 0 {
			require.Contains(t, fopack("rehearse", names[i-1], names[i], "--require-runtime", "--json").stdout, `"findings": [],`)
		}
	}
	// Whoever has had both channel keys can still come all the way.
	require.Contains(t, fopack("rehearse", names[5], names[11], names[16], names[20]).stdout, "through 2 later releases")
}
