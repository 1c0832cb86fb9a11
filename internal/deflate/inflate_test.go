package deflate

import (
	"bytes"
	"compress/flate"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzInflateAgreesWithTheStandardLibrary(f *testing.F) {
	for _, data := range [][]byte{nil, []byte("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"), prose(3000), pixels(9000), append(noise(1, 900), prose(900)...)} {
		for _, level := range []int{0, 1, 6} {
			f.Add(Append(Append(nil, data, level, false), data, level, true))
		}
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		source := bytes.NewReader(stream)
		want, wantErr := io.ReadAll(flate.NewReader(source))
		got := make([]byte, len(want))
		rest, err := Inflate(got, stream)
		if wantErr != nil {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got))
		require.Len(t, rest, source.Len())
		_, err = Inflate(make([]byte, len(want)+1), stream)
		require.ErrorIs(t, err, ErrSize)
		if len(want) > 0 {
			_, err = Inflate(got[1:], stream)
			require.ErrorIs(t, err, ErrSize)
		}
	})
}
