package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/dev/testtool"
)

const referenceHead = `# Commands

<!-- Generated from the command line's own help: FOPACK_UPDATE=1 go test ./cmd/fopack -run Reference -->

Flags may stand before or after arguments, and take one dash or two.
Exit codes, ` + "`--json`" + ` and environment variables are in [scripting.md](scripting.md).
Every command takes these flags:
`

func TestReferencePageIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString(referenceHead)
	writeFlagTable(&page, commonFlags())
	writeCommands(&page, "fopack", commands())
	path := filepath.Join("..", "..", "docs", "commands.md")
	if os.Getenv("FOPACK_UPDATE") != "" {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	assert.Equal(t, string(testtool.ReadFile(t, path)), page.String())
}

func writeCommands(w io.Writer, parent string, commands []*cli.Command) {
	for _, command := range commands {
		name := parent + " " + command.Name
		if command.Action != nil {
			fmt.Fprintf(w, "\n## %s\n\n`%s`: %s.\n", name, strings.TrimSpace(name+" "+command.ArgsUsage), command.Usage)
			if command.Description != "" {
				fmt.Fprintf(w, "\n```text\n%s\n```\n", command.Description)
			}
			writeFlagTable(w, command.VisibleFlags())
		}
		writeCommands(w, name, command.Subcommands)
	}
}

func writeFlagTable(w io.Writer, flags []cli.Flag) {
	if len(flags) > 0 {
		fmt.Fprint(w, "\n| Flag | Meaning |\n|---|---|\n")
	}
	for _, flag := range flags {
		name, meaning, _ := strings.Cut(strings.ReplaceAll(flag.String(), "|", `\|`), "\t")
		name, _, _ = strings.Cut(name, " [ ") // the library spells out a repeat
		fmt.Fprintf(w, "| `%s` | %s |\n", name, meaning)
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	link := regexp.MustCompile(`\]\(([^):#]+)[#)]`)
	readme := string(testtool.ReadFile(t, "../../README.md"))
	for _, page := range slices.Concat(pages, []string{"../../README.md", "../../CONTRIBUTING.md"}) {
		for _, match := range link.FindAllStringSubmatch(string(testtool.ReadFile(t, page)), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), match[1]))
			assert.NoError(t, err, page)
		}
	}
	for _, page := range pages {
		assert.Contains(t, readme, "(docs/"+filepath.Base(page)+")")
	}
}
