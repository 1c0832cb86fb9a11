// Package demo sets up a project to try fopack on: the sample game, its
// fopack.yaml, and keys that nobody trusts.
package demo

import (
	"crypto/elliptic"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/signing/throwaway"
)

//go:embed fopack.yaml
var projectFile []byte

// markerName holds the layout of a demo, and tells it from a real project,
// whose keys and signing services a demo must never use.
const markerName = ".fopack-demo"

// Layout is one of the engine's two layouts.
type Layout string

// The layouts.
const (
	Classic Layout = "classic"
	Current Layout = "current"
)

// LayoutOf returns the layout of the demo in dir, if there is one.
func LayoutOf(dir string) (Layout, bool) {
	text, err := content.ReadText(filepath.Join(dir, markerName))
	return Layout(strings.TrimSpace(text)), err == nil
}

// Write makes a demo in dir, which must be missing or empty. On a failure it
// leaves dir empty.
func Write(dir string, layout Layout) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock, err := safefile.LockDir(dir)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	if entries, err := os.ReadDir(dir); err != nil {
		return err
	} else if len(entries) > 0 {
		return fault.Inputf("%s: holds %s and is not a demo", dir, entries[0].Name()).
			Hintf("name a new or empty directory: the demo overwrites nothing")
	}
	if err = writeFiles(dir, layout); err != nil {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

func writeFiles(dir string, layout Layout) error {
	game := sample.Game{
		Layout: sample.Current, ChannelSecretFile: "channel.key",
		Entries: []string{"Client-Windows-win64", "Client-Linux-x64", "Server-Linux-x64"},
	}
	if layout == Classic {
		game.Layout = sample.Classic
	}
	files, err := newKeys()
	if err := errors.Join(err, game.Write(dir), os.Mkdir(filepath.Join(dir, "keys"), 0o700)); err != nil {
		return err
	}
	files[project.FileName] = projectFile
	files[".gitignore"] = []byte("*\n") // it may lie in a checkout, and it holds keys
	for name, data := range files {
		mode := os.FileMode(0o644)
		if filepath.Ext(name) == ".key" {
			mode = 0o600
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, mode); err != nil {
			return err
		}
	}
	return safefile.WriteNew(filepath.Join(dir, markerName), []byte(layout+"\n"), 0o644)
}

func newKeys() (map[string][]byte, error) {
	authority, err := throwaway.NewAuthority("fopack demo")
	if err != nil {
		return nil, err
	}
	code, codeErr := authority.Issue(throwaway.CodeSigning("fopack demo publisher"), nil)
	// The channel key is the sample's own, so that the demo's unsigned packages are the same everywhere.
	channel, channelErr := channelkey.ParseSecret(sample.ChannelSecret)
	release, releasePublic, releaseErr := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), cryptoutils.SkipPassword)
	if err := errors.Join(codeErr, channelErr, releaseErr); err != nil {
		return nil, err
	}
	codeKey, err := code.KeyPEM()
	return map[string][]byte{
		"keys/release.key": release, "keys/release.pub": releasePublic,
		"keys/code.key": codeKey, "keys/code-chain.pem": code.ChainPEM(), "keys/root.pem": code.RootPEM(),
		"keys/channel.key": channel.Text(), "keys/channel.pub": channel.Public().Text(),
	}, err
}
