package main

import (
	"fmt"
	"path/filepath"

	"github.com/fopack/fopack/internal/demo/sample"
)

const releaseProject = sample.ProjectHead + `profiles:
  release:
    config: PublicGame
    packages:
%s
    sign: {key: release.key}
    trust: {key: release.pub}
`

const threePackages = `      - {target: Client, platform: Windows, arch: win64, pack: Raw+Zip+Wix}
      - {target: Client, platform: Linux, arch: x64, pack: Raw+TarGz}
      - {target: Server, platform: Linux, arch: x64, pack: Raw+TarGz}`

// game writes a project into the work directory, with a client pack for each tree.
func (b *bench) game(packages string, trees ...string) {
	game := sample.Game{Settings: []string{levelSetting + " = 1"}, Trees: map[string]string{}}
	for _, tree := range trees {
		name := filepath.Base(tree)
		game.Packs = append(game.Packs, sample.Pack{Name: name, Only: "client"})
		game.Trees[name] = tree
	}
	must(game.Write(b.work))
	b.write("fopack.yaml", fmt.Sprintf(releaseProject, packages))
	b.sh("fopack keygen release")
}

const levelSetting = "Baking.ResourcePackCompressLevel"

func setLevel(level int) string {
	return fmt.Sprintf("sed -i 's/^%[1]s = .*/%[1]s = %[2]d/' Game.fomain\n", levelSetting, level)
}

// usualTools makes the same artifacts as the three packages. Like the engine's
// packager, it compresses the art once for each.
const usualTools = `
for package in Client-Windows-win64 Client-Linux-x64 Server-Linux-x64; do
	mkdir -p usual/$package
	cp Output/Binaries/$package/* usual/$package
	for pack in mixed sprites; do tar -c -C Output/Baking/$pack . | pigz -1 > usual/$package/$pack.pack; done
done
cd usual
zip -q -1 -r windows.zip Client-Windows-win64
find Client-Windows-win64 -type f | wixl-heat -p Client-Windows-win64/ --directory-ref INSTALLDIR --component-group Files --var var.Source > files.wxs
wixl -a x64 -D Source=Client-Windows-win64 -o windows.msi ../product.wxs files.wxs
for package in Client-Linux-x64 Server-Linux-x64; do tar -c $package | pigz -1 > $package.tar.gz; done
find . -type f -print0 | xargs -0 sha256sum > ../usual.sha256
`

const usualProduct = `<Wix xmlns="http://schemas.microsoft.com/wix/2006/wi">
<Product Id="*" Name="MyGame" Version="1.4.0" Manufacturer="MyGame" Language="1033" UpgradeCode="6f1d2c3a-58b7-4e0c-9a41-7d2e5b8c0f13">
<Package Compressed="yes"/><Media Id="1" Cabinet="files.cab" EmbedCab="yes"/>
<Directory Id="TARGETDIR" Name="SourceDir"><Directory Id="INSTALLDIR" Name="MyGame"/></Directory>
<Feature Id="All" Level="1"><ComponentGroupRef Id="Files"/></Feature>
</Product></Wix>`

func benchRelease(b *bench) {
	b.game(threePackages, b.mixed(), b.sprites())
	b.write("product.wxs", usualProduct)
	cold := b.compare("Cold `build`, level 1",
		job{label: "`fopack build`", before: "rm -rf dist cache", script: "fopack build", output: "dist"},
		job{label: "`tar | pigz`, `zip`, `wixl`, `sha256sum`", before: "rm -rf usual", script: usualTools, output: "usual", once: true})
	b.atLeast("Cold `build`, speed against the usual tools", "%.2fx", 6.5, cold[0].timesAsFast(cold[1]))
	b.sh("rm -rf usual")

	verify := b.compare("`verify` of that release",
		job{label: "`fopack verify`", script: "fopack verify"},
		job{label: "`openssl dgst -sha256`", script: "find dist -type f -print0 | xargs -0 openssl dgst -sha256"})
	b.atMost("`verify`, time against `openssl dgst`", "%.2fx", 2.5, verify[1].timesAsFast(verify[0]))

	// The warm-up run fills the cache.
	warm := b.compare("Warm `build`, level 9, after every mtime changed and one small file was edited", job{
		label: "`fopack build`", script: "fopack build", output: "dist",
		before: setLevel(9) + "rm -rf dist; echo edited >> Output/Baking/Core/core/about.txt; find Output -type f -exec touch {} +",
	})
	b.atMost("Warm level-9 `build`, time against the cold one at level 1", "%.2fx", 1, cold[0].timesAsFast(warm[0]))
}

func benchStartup(b *bench) {
	b.game(threePackages, b.tiny(100_000))
	b.sh("fopack demo demo")
	results := b.compare("Small jobs",
		job{label: "`fopack check`, 100,000 files", script: "fopack check"},
		job{label: "`fopack build`, the demo", before: "rm -rf cache", script: "fopack -C demo build", output: "demo/dist"},
		job{label: "`fopack verify`, the demo", script: "fopack -C demo verify"})
	b.atMost("`check` on 100,000 files", "%.2f s", 0.6, results[0].wall.Seconds())
	b.atMost("`build` of the demo", "%.2f s", 0.3, results[1].wall.Seconds())
}
