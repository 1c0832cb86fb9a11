package content

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecodeTextGivesUTF8OrAnError(t *testing.T) {
	for _, saved := range []string{"Ёж", "\xef\xbb\xbfЁж", "\xff\xfe\x01\x04\x36\x04", "\xfe\xff\x04\x01\x04\x36"} {
		text, err := DecodeText([]byte(saved))
		assert.NoError(t, err)
		assert.Equal(t, "Ёж", text)
	}
	for _, saved := range []string{"\xa8\xe6", "\xef\xbb\xbf\xa8\xe6"} { // Windows-1251
		_, err := DecodeText([]byte(saved))
		assert.ErrorContains(t, err, "not UTF-8")
	}
}
