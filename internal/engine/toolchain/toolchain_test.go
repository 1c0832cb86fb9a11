package toolchain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestFillGivesOneResultHoweverTheTemplateWasSaved(t *testing.T) {
	values := Values{"ONE": "$TWO$", "TWO": "2"}
	for _, text := range []string{"$ONE$\n$TWO$ $5 ${x}$", "\ufeff$ONE$\r\n$TWO$ $5 ${x}$"} {
		filled, err := values.Fill(testtool.WriteFile(t, t.TempDir(), "template", text))
		require.NoError(t, err)
		assert.Equal(t, "$TWO$\n2 $5 ${x}$", filled)
	}
}
