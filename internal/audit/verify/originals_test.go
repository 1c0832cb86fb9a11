package verify

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/fopack/fopack/internal/demo/sample"
)

func TestAChangedCopyOfALargePackGetsItsOwnDigest(t *testing.T) {
	game := sample.Game{Files: map[string][]byte{"Art/large.bin": sample.Noise("large", minOriginalSize+bufferSize/2)}}
	good := build(t, game, "Client Windows win64 Raw+Zip", "Server Linux x64 Raw")
	const first, second = windowsClient + "/Resources/Art.fores", linuxServer + "/Resources/Art.fores"
	size := len(good.read(first))
	for _, name := range []string{first, second} {
		for _, at := range []int{0, bufferSize + 1, size - 1} {
			b := good.copy(t)
			data := b.read(name)
			data[at] ^= 1
			b.write(name, data)
			b.rezip(windowsClient)
			report, digest := b.verify(), sha256.Sum256(data)
			found := fmt.Sprintf("/Resources/Art.fores: has SHA-256 %s", short(digest))
			requireFailed(t, report, "files", found)
			if name == first {
				requireFailed(t, report, "files", ".zip"+found)
			}
		}
	}
}
