package delta

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/packaged"
)

const (
	// Magic starts every delta. The format's version follows in one byte.
	Magic = "FODELTA"
	// Version is the format that this fopack writes.
	Version = 1

	payloadType = "application/vnd.fopack.delta"
	maxHeader   = 1 << 20
	maxParts    = 4096
	hintSize    = 2
)

// A Kind says what a part of a client is.
type Kind uint8

// The kinds of part.
const (
	Pack   Kind = iota // shared by all programs; named without its extension
	Native             // a runtime or its symbols; named as in the package
)

func (k Kind) String() string { return [...]string{"pack", "native"}[k] }

// MarshalText implements encoding.TextMarshaler.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// A State says what a delta does to a part.
type State uint8

// The states of a part. A Removed part stays on disk, as it would with the engine's updater.
const (
	Kept State = iota
	Changed
	Added
	Removed
)

func (s State) String() string { return [...]string{"kept", "changed", "added", "removed"}[s] }

// MarshalText implements encoding.TextMarshaler.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// A Part is a pack or a native file of the client.
type Part struct {
	Kind   Kind           `json:"kind"`
	Name   string         `json:"name"`
	State  State          `json:"state"`
	Base   content.Digest `json:"base,omitzero"`
	Result content.Digest `json:"result,omitzero"`
	Size   int64          `json:"size"` // of its section of the body

	// hint starts the digest of a kept pack. It proves nothing; it lets an error name the part.
	hint [hintSize]byte
}

// Kept packs share one digest, which keeps the header short however many a game has.
func (p Part) isKeptPack() bool { return p.Kind == Pack && p.State == Kept }
func (p Part) hasBase() bool    { return p.State != Added && !p.isKeptPack() }
func (p Part) hasResult() bool  { return p.State == Changed || p.State == Added }

// FileName is the name that the part has in a package.
func (p Part) FileName() string {
	if p.Kind == Pack {
		return p.Name + packaged.PackExtension
	}
	return p.Name
}

// A Header is what a delta says about itself. None of it is to be believed until the signature is checked.
type Header struct {
	Version    int            `json:"version"`
	BuildNames []string       `json:"build_names"` // of the package's programs
	Target     string         `json:"target"`
	Parts      []Part         `json:"parts"`
	Kept       content.Digest `json:"kept"` // of the digests of the kept packs
	Body       content.Digest `json:"body"`

	signed, signature []byte
	bodyOffset        int64
}

// keptDigest sums up the kept packs, given the digest of every part.
func keptDigest(parts []Part, digestOf func(int) content.Digest) content.Digest {
	hash := sha256.New()
	for i, part := range parts {
		if part.isKeptPack() {
			digest := digestOf(i)
			hash.Write(digest[:])
		}
	}
	return content.Digest(hash.Sum(nil))
}

// statement returns the bytes that the signature covers.
func (h *Header) statement() []byte {
	out := binary.AppendUvarint(appendCounted(nil, h.Target), uint64(len(h.BuildNames)))
	for _, name := range h.BuildNames {
		out = appendCounted(out, name)
	}
	out = append(append(out, h.Kept[:]...), h.Body[:]...)
	for _, part := range h.Parts {
		out = appendCounted(append(out, byte(part.Kind)<<4|byte(part.State)), part.Name)
		if part.isKeptPack() {
			out = append(out, part.hint[:]...)
		}
		if part.hasBase() {
			out = append(out, part.Base[:]...)
		}
		if part.hasResult() {
			out = binary.AppendUvarint(append(out, part.Result[:]...), uint64(part.Size))
		}
	}
	return appendCounted(append([]byte(Magic), Version), out)
}

func appendCounted[Data string | []byte](out []byte, data Data) []byte {
	return append(binary.AppendUvarint(out, uint64(len(data))), data...)
}

// ReadHeader reads the header of a delta. It does not check the signature.
func ReadHeader(file io.ReaderAt, size int64) (*Header, error) {
	h, statement, err := readEnvelope(file, size)
	if err != nil {
		return nil, err
	}
	return h, h.parse(statement, size)
}

// readEnvelope reads as much as is needed to check the signature.
func readEnvelope(file io.ReaderAt, size int64) (h *Header, statement []byte, err error) {
	start := make([]byte, min(size, maxHeader))
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, size), start); err != nil {
		return nil, nil, err
	}
	rest, found := bytes.CutPrefix(start, []byte(Magic))
	if !found || len(rest) == 0 {
		return nil, nil, fault.Inputf("not a delta: it does not start with %s", Magic)
	}
	if rest[0] != Version {
		return nil, nil, fault.Inputf("the delta has format version %d; this fopack reads version %d", rest[0], Version).
			Hintf("use a newer fopack")
	}
	in := fields{rest: rest[1:]}
	statement = in.counted()
	h = &Header{Version: Version, signed: start[:len(start)-len(in.rest)]}
	h.signature = in.counted()
	h.bodyOffset = int64(len(start) - len(in.rest))
	if in.bad {
		return nil, nil, damaged("its header is cut short")
	}
	return h, statement, nil
}

func (h *Header) parse(statement []byte, size int64) error {
	in := fields{rest: statement}
	h.Target = string(in.counted())
	for count := in.number(); count > 0 && !in.bad; count-- {
		h.BuildNames = append(h.BuildNames, string(in.counted()))
	}
	h.Kept, h.Body = in.digest(), in.digest()
	missing := -(size - h.bodyOffset)
	for len(in.rest) > 0 && !in.bad {
		h.Parts = append(h.Parts, in.part())
		missing += h.Parts[len(h.Parts)-1].Size
		in.bad = in.bad || len(h.Parts) > maxParts
	}
	switch {
	case in.bad:
		return damaged("its header is malformed")
	case missing != 0:
		return damaged("it has %d bytes, and its header says %d", size, size+missing)
	}
	return nil
}

func damaged(format string, args ...any) error {
	return fault.Inputf("the delta is damaged: "+format, args...).Hintf("get a new copy of it")
}

// fields takes values from the front of a buffer. After a fault it sets bad.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) take(n uint64) []byte {
	if f.bad = f.bad || n > uint64(len(f.rest)); f.bad {
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) number() uint64 {
	const largest = 1 << 48
	value, n := binary.Uvarint(f.rest)
	f.bad = f.bad || n <= 0 || value > largest
	f.take(uint64(n))
	return value
}

func (f *fields) counted() []byte { return f.take(f.number()) }

func (f *fields) digest() (digest content.Digest) {
	copy(digest[:], f.take(sha256.Size))
	return digest
}

func (f *fields) part() Part {
	tag := f.take(1)[0]
	part := Part{Kind: Kind(tag >> 4), State: State(tag & 15), Name: string(f.counted())}
	f.bad = f.bad || part.Kind > Native || part.State > Removed || fores.CheckPath(part.Name) != nil ||
		part.Kind == Native && (part.State == Removed || strings.Contains(part.Name, "/"))
	if part.isKeptPack() {
		copy(part.hint[:], f.take(hintSize))
	}
	if part.hasBase() {
		part.Base = f.digest()
	}
	if part.hasResult() {
		part.Result, part.Size = f.digest(), int64(f.number())
	}
	return part
}
