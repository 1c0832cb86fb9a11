package content

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"sync"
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

// A DigestingWriter takes the digest of what it passes on. A large piece is hashed on another core while it is written.
type DigestingWriter struct {
	out  io.Writer
	hash hash.Hash
}

// Digesting returns a writer to out.
func Digesting(out io.Writer) DigestingWriter { return DigestingWriter{out, sha256.New()} }

func (w DigestingWriter) Write(p []byte) (int, error) {
	const worthACore = 128 << 10
	if len(p) < worthACore {
		w.hash.Write(p)
		return w.out.Write(p)
	}
	var hashing sync.WaitGroup
	defer hashing.Wait()
	hashing.Go(func() { w.hash.Write(p) })
	return w.out.Write(p)
}

// Digest is that of all that was written.
func (w DigestingWriter) Digest() Digest { return Digest(w.hash.Sum(nil)) }
