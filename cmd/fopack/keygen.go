package main

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/signing"
)

func newKeygenCommand() *cli.Command {
	return &cli.Command{
		Name:      "keygen",
		Usage:     "make a release key, or a key for the updater's channel",
		ArgsUsage: "PREFIX",
		Description: `Writes PREFIX.key and PREFIX.pub, and never overwrites a key. In a Git work tree it adds
PREFIX.key to the .gitignore beside it, unless Git ignores that file already.

A release key is in cosign's format, encrypted with the password in FOPACK_KEY_PASSWORD
(else COSIGN_PASSWORD), or with one typed on the terminal. The password may be empty.

Example:
   fopack keygen keys/release
   fopack keygen keys/channel --channel`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "channel", Usage: "make the X25519 key of a game server; clients pin PREFIX.pub"},
		},
		Action: action(1, 1, runKeygen),
	}
}

type keygenResult struct {
	PrivateKey string `json:"private_key"`
	PublicKey  string `json:"public_key"`
	// Fingerprint names a release key; a channel key is short enough to name itself.
	Fingerprint string `json:"fingerprint"`
	IgnoredIn   string `json:"ignored_in,omitempty"` // the .gitignore that got a line for the private key
}

func runKeygen(c *cli.Context, ui *console) error {
	prefix := c.Args().First()
	if prefix == "" || os.IsPathSeparator(prefix[len(prefix)-1]) {
		return fault.Usagef("%q does not end in a name for the key", prefix).Hintf("try %srelease", prefix)
	}
	result := keygenResult{PrivateKey: prefix + ".key", PublicKey: prefix + ".pub"}
	if err := errors.Join(refuseExistingKey(result.PrivateKey), refuseExistingKey(result.PublicKey)); err != nil {
		return err
	}
	pair, err := generateKeyPair(c.Bool("channel"), ui)
	if err != nil {
		return err
	}
	if result.IgnoredIn, err = keepOutOfGit(c.Context, result.PrivateKey); err != nil {
		return err
	} else if result.IgnoredIn != "" {
		ui.Infof("%s now keeps the private key out of Git", result.IgnoredIn)
	}
	if err := safefile.WriteNew(result.PrivateKey, pair.Private, 0o600); err != nil {
		return err
	}
	if err := safefile.WriteNew(result.PublicKey, pair.Public, 0o644); err != nil {
		return errors.Join(err, os.Remove(result.PrivateKey))
	}
	result.Fingerprint = pair.Fingerprint
	return printResult(ui, result, func(w io.Writer) {
		table{{"private key", result.PrivateKey + " (keep it secret)"}, {"public key", result.PublicKey}, {"fingerprint", result.Fingerprint}}.write(w, 0)
	})
}

func refuseExistingKey(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return nil // any other problem with the path comes up when it is written
	}
	return fault.Inputf("%s exists already", path).Hintf("keygen never overwrites a key; choose another prefix")
}

func generateKeyPair(channel bool, ui *console) (signing.KeyPair, error) {
	if channel {
		secret := channelkey.Generate()
		return signing.KeyPair{Private: secret.Text(), Public: secret.Public().Text(), Fingerprint: secret.Public().String()}, nil
	}
	return signing.GenerateKey(func() ([]byte, error) {
		password, err := askKeyPassword(ui, "Password for the new key")
		if err != nil {
			return nil, err
		}
		again, err := askKeyPassword(ui, "The same password again")
		if err == nil && !bytes.Equal(password, again) {
			err = fault.Inputf("the two passwords differ")
		}
		return password, err
	})
}

// askKeyPassword gets the password of a release key.
func askKeyPassword(ui *console, prompt string) ([]byte, error) {
	return ui.password(prompt, "FOPACK_KEY_PASSWORD", "COSIGN_PASSWORD")
}
