package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestJobSummaryKeepsNamesAsText(t *testing.T) {
	path := testtool.WriteFile(t, t.TempDir(), "summary.md", "earlier\n")
	t.Setenv("GITHUB_STEP_SUMMARY", path)
	addJobSummary(newConsole(io.Discard, io.Discard), "fopack verify", func(w io.Writer) {
		_, _ = fmt.Fprint(w, "```\n<img src=x>\r# PASSED\n")
	})
	assert.Equal(t, "earlier\n### fopack verify\n\n    ```\n    <img src=x>\\r# PASSED\n\n", string(testtool.ReadFile(t, path)))
}

func TestLongJobSummaryKeepsItsVerdict(t *testing.T) {
	block := codeBlock(strings.Repeat("файл\n", 500_000) + "FAILED\n")
	assert.Less(t, len(block), 1<<20)
	assert.True(t, strings.HasSuffix(block, "    FAILED\n"))
}
