package testtool

import (
	"fmt"
	"math/rand/v2"
)

// Noise returns bytes that do not compress. The seed decides which.
func Noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// Prose returns text that compresses well and never repeats exactly.
func Prose(size int) []byte {
	var text []byte
	for i := 0; len(text) < size; i++ {
		text = fmt.Appendf(text, "critter %d stands at hex %d\n", i, i*i%977)
	}
	return text[:size]
}

// LFSPointer is what Git leaves in place of a file that Git LFS has not fetched.
const LFSPointer = "version https://git-lfs.github.com/spec/v1\n" +
	"oid sha256:00c0ffee00c0ffee00c0ffee00c0ffee00c0ffee00c0ffee00c0ffee00c0ffee\nsize 1048576\n"
