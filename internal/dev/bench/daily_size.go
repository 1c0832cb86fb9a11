package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// zipSizesScript prints two sums over the members of some ZIPs: their sizes as they are, and as zlib would make them.
// It takes a level, then NAME=SIZE for each pack that zlib has made, and the ZIPs.
const zipSizesScript = `
import os, sys, zipfile, zlib
level, packs = int(sys.argv[1]), dict(a.split("=") for a in sys.argv[2:] if "=" in a)
ours = theirs = 0
for archive in (zipfile.ZipFile(a) for a in sys.argv[2:] if "=" not in a):
    for member in archive.infolist():
        name = os.path.basename(member.filename)
        if name in packs:
            theirs += int(packs[name])
        elif name.endswith(".fores"):
            continue
        else:
            theirs += len(zlib.compress(archive.read(member), level)) - 6
        ours += member.compress_size
print(ours, theirs)
`

// benchSize compares what players and servers download of the daily game with what zlib makes of the same files.
func benchSize(b *bench) {
	b.sh("fopack keygen release")
	b.writeDailyGame("game", "1.4.0")
	for _, level := range []int{5, 6} {
		b.sh(fmt.Sprintf("cd game; sed -i -E 's/^(Baking.*CompressLevel) = .*/\\1 = %d/' Game.fomain; fopack build --no-cache", level))
		var packs []string
		for _, name := range []string{"Sprites", "Maps", "Music", "Other"} {
			packs = append(packs, fmt.Sprintf("%s.fores=%d", name, b.zlibPackSize(filepath.Join(b.inputs, "daily-"+name), level)))
		}
		var ours, theirs float64
		_, err := fmt.Sscan(b.sh(fmt.Sprintf("python3 -c %s %d %s game/dist/release/*.zip", quote(zipSizesScript), level, strings.Join(packs, " "))), &ours, &theirs)
		must(err)
		b.atMost(fmt.Sprintf("Packs and programs in the ZIPs at level %d, size against zlib", level), "%.3fx", 1, ours/theirs)
	}
}
