package fores

import (
	"bytes"
	"hash/fnv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestHasherAgreesWithTheStandardLibrary(t *testing.T) {
	noise := testtool.Noise(0, 5*splitSize+77)
	for value := range 256 {
		for _, data := range [][]byte{noise, bytes.Repeat([]byte{byte(value)}, 2*splitSize)} {
			got, want := NewHasher(), fnv.New64a()
			// The first byte gives each low byte of the state in turn.
			for _, piece := range [][]byte{{byte(value)}, data, nil, data[value*31:]} {
				_, _ = got.Write(piece)
				_, _ = want.Write(piece)
				require.Equal(t, Hash(want.Sum64()), got.Sum(), "after %d", value)
			}
		}
	}
}
