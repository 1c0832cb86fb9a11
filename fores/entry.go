package fores

import (
	"fmt"
	"math"
)

// A Codec says how a payload or a catalog is encoded.
type Codec uint32

// The codecs of the format.
const (
	Stored  Codec = 0
	Deflate Codec = 1 // one zlib stream
)

// String returns "stored" or "deflate".
func (c Codec) String() string {
	if c == Stored {
		return "stored"
	}
	return "deflate"
}

// MarshalText returns String.
func (c Codec) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// A Source says which file holds a payload.
type Source uint32

// The files of a pair.
const (
	FromBase  Source = 0
	FromPatch Source = 1
)

// String returns "base" or "patch".
func (s Source) String() string {
	if s == FromBase {
		return "base"
	}
	return "patch"
}

// MarshalText returns String.
func (s Source) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// An Entry is one file of a catalog.
type Entry struct {
	Path       string `json:"path"`
	Size       int64  `json:"size"` // decoded
	Hash       Hash   `json:"hash"` // of the decoded bytes
	Codec      Codec  `json:"codec"`
	Source     Source `json:"source"`
	Offset     int64  `json:"offset"` // of the payload, in its source
	StoredSize int64  `json:"stored_size"`
}

// A region is the part of a source in which payloads may lie.
type region struct{ start, end int64 }

// maxExpansion is the most that deflate can shrink data by.
const maxExpansion = 1032

// check tests all that can be known of an entry without reading its payload.
// regions has one element for each source that the catalog may use.
func (e Entry) check(regions []region) error {
	if err := CheckPath(e.Path); err != nil {
		return err
	}
	if uint64(e.Source) >= uint64(len(regions)) {
		return fmt.Errorf("source %d does not exist", uint32(e.Source))
	}
	if in := regions[e.Source]; e.Offset < in.start || e.Offset > in.end || e.StoredSize < 0 || e.StoredSize > in.end-e.Offset {
		return fmt.Errorf("the payload of %d bytes at offset %d lies outside the data region", uint64(e.StoredSize), uint64(e.Offset))
	}
	return checkEncoding(e.Codec, uint64(e.StoredSize), uint64(e.Size), MaxFileSize)
}

func checkEncoding(codec Codec, storedSize, size, limit uint64) error {
	switch {
	case codec > Deflate:
		return fmt.Errorf("codec %d is unknown", uint32(codec))
	case codec == Stored && storedSize != size:
		return fmt.Errorf("it is stored in %d bytes, but its size is %d", storedSize, size)
	case size > limit:
		return fmt.Errorf("its size is %d bytes, over the limit of %d", size, limit)
	case storedSize < math.MaxUint32 && size > storedSize*maxExpansion:
		return fmt.Errorf("%d deflated bytes cannot hold the stated %d", storedSize, size)
	}
	return nil
}

// failure names the entry in an error about it.
func (e Entry) failure(err error) error { return fmt.Errorf("%.300q: %w", e.Path, err) }

func (e Entry) checkHash(found Hash) error {
	if found != e.Hash {
		return fmt.Errorf("the content is damaged: its hash is %s, the catalog says %s", found, e.Hash)
	}
	return nil
}

// payload is the entry without its name: equal for files that share an extent.
func (e Entry) payload() Entry {
	e.Path = ""
	return e
}
