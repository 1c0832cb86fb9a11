package main

import (
	"fmt"
	"os"
	"strings"
)

// lastRelease is the commit of the version that this one is measured against.
const lastRelease = "047f08e"

// previousFopack is the program of the last release, built from the repository's history.
func (b *bench) previousFopack() string {
	return b.input("fopack-"+lastRelease, func(dir string) {
		b.sh(fmt.Sprintf("mkdir src; git -C %s archive %s | tar -x -C src; go -C src build -buildvcs=false -o %s/ ./cmd/fopack; rm -r src",
			quote(b.sourceDir()), lastRelease, quote(dir)))
	}) + "/fopack"
}

func (b *bench) sourceDir() string {
	dir, err := os.Getwd()
	must(err)
	return strings.TrimSpace(b.sh("git -C " + quote(dir) + " rev-parse --show-toplevel"))
}
