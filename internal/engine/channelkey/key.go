// Package channelkey holds the X25519 keys of the updater's secure channel,
// in the engine's text form: 64 hex digits.
package channelkey

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"

	"golang.org/x/crypto/curve25519"
)

// MaxPins is the number of server keys that a client can offer at once.
const MaxPins = 4

const keySize = 32

// Public is the key that clients pin.
type Public [keySize]byte

// Secret is a server's key. It prints as a placeholder; Text gives the digits.
type Secret [keySize]byte

// Generate returns a new random secret.
func Generate() Secret {
	var secret Secret
	_, _ = rand.Read(secret[:]) // never fails
	return secret
}

// Public returns the key that clients of this secret must pin.
func (s Secret) Public() Public {
	// Only a low-order point is refused, and the base point is not one.
	point, _ := curve25519.X25519(s[:], curve25519.Basepoint)
	return Public(point)
}

// Text returns the contents of a secret key file.
func (s Secret) Text() []byte { return []byte(hex.EncodeToString(s[:]) + "\n") }

func (Secret) String() string { return "(secret)" }

// Text returns the contents of a public key file.
func (p Public) Text() []byte { return []byte(p.String() + "\n") }

func (p Public) String() string { return hex.EncodeToString(p[:]) }

// ParseSecret reads a secret key. Its errors never quote the text.
func ParseSecret(text string) (Secret, error) { return parse(text) }

// ParsePublic reads a public key.
func ParsePublic(text string) (Public, error) { return parse(text) }

// ParsePins reads a list of one to MaxPins public keys separated by white
// space, as in the setting ClientNetwork.ChannelServerKeys.
func ParsePins(list string) ([]Public, error) {
	fields := strings.Fields(list)
	if len(fields) == 0 || len(fields) > MaxPins {
		return nil, fmt.Errorf("found %d server keys, expected 1 to %d", len(fields), MaxPins)
	}
	pins := make([]Public, len(fields))
	for i, field := range fields {
		var err error
		if pins[i], err = ParsePublic(field); err != nil {
			return nil, fmt.Errorf("server key %d: %w", i+1, err)
		}
	}
	return pins, nil
}

func parse(text string) (key [keySize]byte, err error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "-----BEGIN") {
		return key, fmt.Errorf("found a PEM signing key, expected a channel key of %d hex digits", 2*keySize)
	}
	if len(text) != 2*keySize {
		return key, fmt.Errorf("found %d characters, expected %d hex digits", len(text), 2*keySize)
	}
	if _, err := hex.Decode(key[:], []byte(text)); err != nil {
		return [keySize]byte{}, fmt.Errorf("found other characters, expected %d hex digits", 2*keySize)
	}
	return key, nil
}
