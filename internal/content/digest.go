package content

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
)

// Digest is a SHA-256. As text it is 64 lower-case hex digits.
type Digest [sha256.Size]byte

// DigestOf reads a stream to its end.
func DigestOf(r io.Reader) (Digest, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return Digest(hash.Sum(nil)), err
}

// IsZero reports that no digest has been computed.
func (d Digest) IsZero() bool { return d == Digest{} }

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) error {
	decoded, err := hex.AppendDecode(nil, text)
	if err != nil || len(decoded) != len(d) {
		return fmt.Errorf("%.80q is not a SHA-256 of 64 hex digits", text)
	}
	*d = Digest(decoded)
	return nil
}
