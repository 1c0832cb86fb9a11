package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAScreenBreaksLinesBetweenWords(t *testing.T) {
	var shown strings.Builder
	s := &screen{out: &shown, width: func() int { return 60 }, colour: true}
	_, _ = fmt.Fprint(s, "packs  FAILED  Game-Client-PublicGame/Resources/Art.fores ")
	_, _ = fmt.Fprint(s, "is not the pack that the server sends\nPASSED: a sentence that is a good deal longer than sixty columns\n")
	assert.Equal(t, "packs  \x1b[1;31mFAILED\x1b[0m  Game-Client-PublicGame/Resources/Art.fores is\n"+
		"               not the pack that the server sends\n"+
		"\x1b[1;32mPASSED\x1b[0m: a sentence that is a good deal longer than sixty\n    columns\n", shown.String())
	digest := strings.Repeat("f", 52)
	assert.Equal(t, "signature  ok\n    key "+digest, folded("signature  ok      key "+digest, 60))
}
