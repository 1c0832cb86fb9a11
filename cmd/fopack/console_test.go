package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/fault"
)

func TestFlagsMayStandAnywhere(t *testing.T) {
	app := newApp(newConsole(io.Discard, io.Discard))
	for typed, want := range map[string]string{
		"pack create in out --level 9":     "pack create --level 9 -- in out",
		"--json -C dir pack list a":        "pack list --json -C dir -- a",
		"pack --quiet list verify":         "pack list --quiet -- verify",
		"verify r --unsigned --key=k":      "verify --unsigned --key=k -- r",
		"inspect -- --json":                "inspect -- --json",
		"verify r --help":                  "verify --help",
		"verify r --key -h":                "verify --key -h -- r",
		"help pack create":                 "pack create --help",
		"help biuld":                       "-- biuld",
		"inspect help":                     "inspect -- help",
		"verify r --key":                   "verify --key",
		"package -target include -input x": "package -target include -input x",
	} {
		assert.Equal(t, strings.Fields(want), flagsFirst(app, strings.Fields(typed)))
	}
}

func TestNamesCannotSteerTheTerminal(t *testing.T) {
	const name = "a\x1b[2J\u009b\u202e\r\x7fz"
	var stdout, stderr strings.Builder
	ui := newConsole(&stdout, &stderr)
	require.NoError(t, printResult(ui, name, func(w io.Writer) { fmt.Fprintln(w, name) }))
	ui.Warnf("%s\nfopack: forged", name)
	assert.Equal(t, `a\x1b[2J\u009b\u202e\r\x7fz`+"\n", stdout.String())
	assert.Equal(t, `fopack: warning: a\x1b[2J\u009b\u202e\r\x7fz`+"\n    fopack: forged\n", stderr.String())

	stdout.Reset()
	ui.json = true
	require.NoError(t, printResult(ui, name, nil))
	var decoded string
	require.NoError(t, json.Unmarshal([]byte(stdout.String()), &decoded))
	assert.Equal(t, name, decoded)
	assert.False(t, strings.ContainsFunc(strings.TrimSpace(stdout.String()), steersTerminal))
}

func TestFailuresArePrintedOnceWithTheirHints(t *testing.T) {
	var stdout, stderr strings.Builder
	ui := newConsole(&stdout, &stderr)
	ui.json = true
	ui.fail(errors.Join(fault.Usagef("a").Hintf("h"), fault.Usagef("b").Hintf("h"), fault.Usagef("a").Hintf("h"), fault.Unavailablef("c")))
	assert.Equal(t, "fopack: error: a\nfopack: error: b\nfopack: hint: h\nfopack: error: c\n", stderr.String())
	assert.JSONEq(t, `{"exit": 2, "errors": [{"message": "a", "hint": "h"}, {"message": "b", "hint": "h"}, {"message": "c"}]}`, stdout.String())
}
