package main

import "fmt"

// previousFopack is the program of the last release, built from the repository's history.
func (b *bench) previousFopack() string {
	return b.input("fopack-"+lastRelease, func(dir string) {
		b.sh(fmt.Sprintf("mkdir src; git -C %s archive %s | tar -x -C src; go -C src build -buildvcs=false -o %s/ ./cmd/fopack; rm -r src",
			quote(b.sourceDir()), lastRelease, quote(dir)))
	}) + "/fopack"
}
