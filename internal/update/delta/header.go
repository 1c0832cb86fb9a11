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
	"github.com/fopack/fopack/postfix"
)

const (
	// Magic starts every delta. The format's version follows in one byte.
	Magic = "FODELTA"
	// Version is the format that this fopack writes. It reads the earlier ones too.
	Version = 2

	payloadType = "application/vnd.fopack.delta"
	maxHeader   = 1 << 20
	maxUnits    = 4096
	hintSize    = 2
)

// A Kind says what a unit of a client is.
type Kind uint8

// The kinds of unit.
const (
	Pack   Kind = iota // shared by all programs; named without its extension
	Native             // a runtime or its symbols; named as in the package
)

func (k Kind) String() string { return [...]string{"pack", "native"}[k] }

// MarshalText implements encoding.TextMarshaler.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// A State says what a delta does to a unit.
type State uint8

// The states of a unit. A Removed unit stays on disk, as it would with the engine's updater.
const (
	Kept State = iota
	Changed
	Added
	Removed
)

func (s State) String() string { return [...]string{"kept", "changed", "added", "removed"}[s] }

// MarshalText implements encoding.TextMarshaler.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// A Unit is a pack or a native file of the client: what an update replaces whole or not at all.
type Unit struct {
	Kind   Kind           `json:"kind"`
	Name   string         `json:"name"`
	State  State          `json:"state"`
	Base   content.Digest `json:"base,omitzero"`
	Result content.Digest `json:"result,omitzero"`
	Size   int64          `json:"size"` // of its section of the body

	// hint starts the outline of a kept pack. It proves nothing; it lets an error name the unit.
	hint [hintSize]byte

	// The rest is set for a changed native file.
	source       source
	sourceDigest content.Digest // unless the source is the whole file
	sameCode     bool           // it changes only in its patch regions and its signature
}

// Kept packs share one digest, which keeps the header short however many a game has.
func (p Unit) isKeptPack() bool { return p.Kind == Pack && p.State == Kept }
func (p Unit) hasBase() bool    { return p.State != Added && !p.isKeptPack() }
func (p Unit) hasResult() bool  { return p.State == Changed || p.State == Added }

func (p Unit) isChangedNative() bool { return p.Kind == Native && p.State == Changed }

// FileName is the name that the unit has in a package.
func (p Unit) FileName() string {
	if p.Kind == Pack {
		return p.Name + postfix.PackExtension
	}
	return p.Name
}

// A Header is what a delta says about itself. None of it is to be believed until the signature is checked.
type Header struct {
	Version int `json:"version"`
	// From and To are the versions of the game that the delta joins, and Compatibility is the string of the second.
	// Each is empty if it is not known, as in format 1.
	From          string         `json:"from,omitempty"`
	To            string         `json:"to,omitempty"`
	Compatibility string         `json:"compatibility,omitempty"`
	Release       content.Digest `json:"release,omitzero"` // the identity of the release that it leads to, if it was told
	BuildNames    []string       `json:"build_names"`      // of the package's programs
	Target        string         `json:"target"`
	Units         []Unit         `json:"parts"`
	Kept          content.Digest `json:"kept"` // of the outlines of the kept packs
	Body          content.Digest `json:"body"`

	signed, signature []byte
	bodyOffset        int64
}

// keptDigest sums up the kept packs, given the outline of each, or in format 1 its digest.
func keptDigest(units []Unit, digestOf func(int) content.Digest) content.Digest {
	hash := sha256.New()
	for i, unit := range units {
		if unit.isKeptPack() {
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
	if h.Version > 1 {
		var release []byte
		if !h.Release.IsZero() {
			release = h.Release[:]
		}
		for _, text := range []string{h.From, h.To, h.Compatibility, string(release)} {
			out = appendCounted(out, text)
		}
	}
	for _, unit := range h.Units {
		out = appendCounted(append(out, byte(unit.Kind)<<4|byte(unit.State)), unit.Name)
		if unit.isKeptPack() {
			out = append(out, unit.hint[:]...)
		}
		if unit.hasBase() {
			out = append(out, unit.Base[:]...)
		}
		if unit.hasResult() {
			out = binary.AppendUvarint(append(out, unit.Result[:]...), uint64(unit.Size))
		}
		if h.Version > 1 && unit.isChangedNative() {
			out = unit.appendSource(out)
		}
	}
	return appendCounted(append([]byte(Magic), byte(h.Version)), out)
}

const sameCodeFlag = 4

func (p Unit) appendSource(out []byte) []byte {
	tag := byte(p.source)
	if p.sameCode {
		tag |= sameCodeFlag
	}
	if out = append(out, tag); p.source == wholeFile {
		return out
	}
	return append(out, p.sourceDigest[:]...)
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
	if rest[0] == 0 || rest[0] > Version {
		return nil, nil, fault.Inputf("the delta has format version %d; this fopack reads up to version %d", rest[0], Version).
			Hintf("use a newer fopack")
	}
	in := fields{rest: rest[1:]}
	statement = in.counted()
	h = &Header{Version: int(rest[0]), signed: start[:len(start)-len(in.rest)]}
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
	if h.Version > 1 {
		h.From, h.To, h.Compatibility = string(in.counted()), string(in.counted()), string(in.counted())
		release := in.counted()
		in.bad = in.bad || len(release) != 0 && len(release) != len(h.Release)
		copy(h.Release[:], release)
	}
	missing := -(size - h.bodyOffset)
	for len(in.rest) > 0 && !in.bad {
		h.Units = append(h.Units, in.unit(h.Version))
		missing += h.Units[len(h.Units)-1].Size
		in.bad = in.bad || len(h.Units) > maxUnits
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

func (f *fields) unit(version int) Unit {
	tag := f.take(1)[0]
	unit := Unit{Kind: Kind(tag >> 4), State: State(tag & 15), Name: string(f.counted())}
	f.bad = f.bad || unit.Kind > Native || unit.State > Removed || fores.CheckPath(unit.Name) != nil ||
		unit.Kind == Native && (unit.State == Removed || strings.Contains(unit.Name, "/"))
	if unit.isKeptPack() {
		copy(unit.hint[:], f.take(hintSize))
	}
	if unit.hasBase() {
		unit.Base = f.digest()
	}
	if unit.hasResult() {
		unit.Result, unit.Size = f.digest(), int64(f.number())
	}
	if version > 1 && unit.isChangedNative() {
		tag := f.number()
		unit.source, unit.sameCode = source(tag&^sameCodeFlag), tag&sameCodeFlag != 0
		if f.bad = f.bad || tag&^sameCodeFlag > uint64(codeAndEmbedded); unit.source != wholeFile {
			unit.sourceDigest = f.digest()
		}
	}
	return unit
}
