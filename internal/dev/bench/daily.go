package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
)

const dailyPackages = `      - {target: Client, platform: Linux, arch: x64, pack: Raw+Headless+Zip}
      - {target: Server, platform: Linux, arch: x64, pack: Raw+Headless+Zip}`

var examplesOfSecrets = regexp.MustCompile(`crypto|net/|cmd/go/|encoding/pem`)

// part returns an input with about so many megabytes of some files, taken evenly.
func (b *bench) part(name string, megabytes int64, files func() []content.File) string {
	return b.input("daily-"+name, func(dir string) {
		all := files()
		total, seen, taken := content.TotalSize(all), int64(0), int64(0)
		for i, file := range all {
			if seen += file.Size; taken*(total/1e3) < seen*megabytes*1e3 {
				writeFile(filepath.Join(dir, fmt.Sprintf("%s/%05d%s", strings.ToLower(name), i, filepath.Ext(file.Path))), readAll(file))
				taken += file.Size
			}
		}
	})
}

// machineCode is 345 MB of compiled C++.
func (b *bench) machineCode() (code []byte) {
	dir := b.input("machine-code", func(dir string) {
		b.sh("apt-get download libllvm14 libllvm15 libclang-cpp14 libclang-cpp15; for deb in lib*.deb; do dpkg-deb -x $deb " + quote(dir) + "; rm $deb; done")
		b.sh("find " + quote(dir) + " -type l -delete -o -type f -size -9M -delete")
	})
	for _, file := range listFiles(dir, "") {
		code = append(code, readAll(file)...)
	}
	return code
}

// writeDailyGame writes a game with the sizes of a real one, of real art, text and machine code.
func (b *bench) writeDailyGame(dir, version string) {
	game := sample.Game{
		Version: version, Entries: []string{"Client-Linux-x64", "Server-Linux-x64"},
		Settings: []string{levelSetting + " = 5", "Baking.BundleCompressLevel = 5"},
		Trees: map[string]string{
			"Sprites": b.part("Sprites", 326, func() []content.File {
				return slices.DeleteFunc(listFiles(b.sprites(), ""), func(file content.File) bool { return file.Size < 16<<10 })
			}),
			"Maps": b.part("Maps", 97, func() []content.File {
				// A build refuses the example keys and passwords in these.
				return slices.DeleteFunc(listFiles(b.text(), ""), func(file content.File) bool { return examplesOfSecrets.MatchString(file.Path) })
			}),
			"Music": b.part("Music", 73, func() []content.File { return listFiles(b.mixed(), ".png") }),
			"Other": b.part("Other", 56, func() []content.File { return listFiles(b.mixed(), "") }),
		},
		Packs: []sample.Pack{{Name: "Sprites", Only: "client"}, {Name: "Maps"}, {Name: "Music", Only: "client"}, {Name: "Other"}},
	}
	dir = filepath.Join(b.work, dir)
	must(game.Write(dir))
	code := b.machineCode()
	for _, shipped := range []struct {
		entry    string
		size     int
		programs []string
	}{
		{"Client-Linux-x64", 50e6, []string{"Game_Client", "Game_ClientHeadless", "Game_ClientLib.so", "Game_ClientLibHeadless.so"}},
		{"Server-Linux-x64", 65e6, []string{"Game_Server", "Game_ServerHeadless"}},
	} {
		for _, name := range shipped.programs {
			path := filepath.Join(dir, sample.BinariesDir, shipped.entry, name)
			program, err := os.ReadFile(path)
			must(err)
			must(os.WriteFile(path, append(program, code[:shipped.size]...), 0o755))
			code = code[shipped.size:]
		}
	}
	writeFile(filepath.Join(dir, "fopack.yaml"), fmt.Appendf(nil, releaseProject, dailyPackages))
	b.sh("cp release.key release.pub " + quote(dir))
}

// benchDaily measures what a team does all day, beside the last release of fopack.
func benchDaily(b *bench) {
	previous := b.previousFopack()
	b.sh("fopack keygen release")
	b.writeDailyGame("monday", "1.4.0")
	b.writeDailyGame("tuesday", "1.4.1")
	b.sh("echo edited >> $(find tuesday/Output/Baking/Maps -type f -print -quit)")

	var cold, next []job
	for i, tool := range []struct{ label, program string }{{"fopack", "fopack"}, {"fopack " + lastRelease, quote(previous)}} {
		output := fmt.Sprint("out", i)
		build := func(day string) string {
			return fmt.Sprintf("%s -C %s build --output ../%s", tool.program, day, output)
		}
		empty := "rm -rf cache " + output + "\n"
		cold = append(cold, job{label: tool.label, before: empty, script: build("monday"), output: output})
		next = append(next, job{label: tool.label, before: empty + build("monday"), script: build("tuesday"), output: output})
	}
	withoutProofs := next[0]
	withoutProofs.label, withoutProofs.script = "fopack, with another secret", "FOPACK_CACHE_SECRET='that of a new CI runner' "+next[0].script
	next = append(next, withoutProofs)
	const afterEdit = "`build` after one edited map and a version bump"
	first, second := b.compare("Cold `build` of a game of a real one's shape", cold...), b.compare(afterEdit, next...)
	b.atLeast("Cold `build`, speed against "+lastRelease, "%.2fx", 1, first[0].timesAsFast(first[1]))
	b.atLeast(afterEdit+", speed against "+lastRelease, "%.2fx", 3, second[0].timesAsFast(second[1]))

	const compatible = " --compatibility " + sample.Compatibility
	b.sh("rm -rf out1; cd monday; fopack build --unsigned --output ../unsigned" + compatible)
	const inMonday = "cd monday; fopack "
	for _, later := range b.compare("What follows a build",
		job{label: "`sign`", before: "rm -rf signed", script: inMonday + "sign ../unsigned --output ../signed"},
		job{label: "`build --binaries-from`", before: "rm -rf hotfix", script: "cd tuesday; fopack build --binaries-from ../signed --output ../hotfix" + compatible},
		job{label: "`export site`", before: "rm -rf site", script: inMonday + "export site ../out0 ../site"},
		job{label: "`deploy`", before: "rm -rf host", script: inMonday + "deploy ../out0 ../host"},
	) {
		b.atLeast(later.label+", speed against the cold `build`", "%.2fx", 1, later.timesAsFast(first[0]))
	}
}
