package main

import (
	"os/exec"
	"path/filepath"

	"github.com/fopack/fopack/internal/demo/sample"
)

const wixlInstaller = `
find client -type f | wixl-heat -p client/ --directory-ref INSTALLDIR --component-group Files --var var.Source > files.wxs
wixl -a x64 -D Source=client -o wixl.msi product.wxs files.wxs
`

// benchInstaller gives both writers the same finished client. No fopack command makes
// an installer alone, so makemsi runs that step, and the whole build is shown beside it.
func benchInstaller(b *bench) {
	b.game("      - {target: Client, platform: Windows, arch: win64, pack: Raw, name: client}", b.mixed())
	// fopack's own machine code stands in for that of a game.
	library, err := sample.StandIn("Windows-win64", sample.Companion, "code")
	must(err)
	code := filepath.Join(sample.BinariesDir, "Client-Windows-win64", "code.dll")
	b.write(code, string(library.Data))
	b.write("product.wxs", usualProduct)
	b.sh(`cat "$(command -v fopack)" >> ` + code + "; fopack build; mv dist/release/client .; sed -i 's/pack: Raw/pack: Wix/' fopack.yaml")
	b.finish(exec.CommandContext(b.ctx, "go", "build", "-o", b.bin, "github.com/fopack/fopack/internal/dev/bench/makemsi"))

	results := b.compare("An installer of a "+megabytes(sizeOf(filepath.Join(b.work, "client")))+" client",
		job{label: "fopack's installer step, level 6", before: "rm -f fopack.msi", script: "makemsi client fopack.msi", output: "fopack.msi"},
		job{label: "`wixl`", before: "rm -f wixl.msi", script: wixlInstaller, output: "wixl.msi", once: true},
		job{label: "All of `fopack build`, baking the packs too", before: "rm -rf dist", script: "fopack build", output: "dist/release/MyGame-1.4.0-64.msi"})
	b.atLeast("Installer, speed against wixl", "%.2fx", 4, results[0].timesAsFast(results[1]))
	b.atMost("Installer, peak memory", "%.0f MB", 150, float64(results[0].peak)/1e6)
	b.atMost("Installer, size against wixl", "%.3fx", 1.03, float64(results[0].size)/float64(results[1].size))
}
