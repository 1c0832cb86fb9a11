package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/release/oci/ocitest"
)

// realPacks has the sizes of a real game's packs, and what deflate leaves of them.
var realPacks = []struct {
	name                  string
	files, megabytes, per int // per is in hundredths
}{{"Sprites", 1743, 326, 13}, {"Maps", 550, 97, 15}, {"Music", 36, 73, 100}, {"Other", 1434, 56, 30}}

// deflatesTo makes up bytes of which deflate leaves about so many hundredths.
func deflatesTo(per int, seed string, size int) []byte {
	const stretch, costOfACopy = 100, 3
	data, random := sample.Noise(seed, size), rand.New(rand.NewPCG(uint64(size), 0))
	for at := 8 * stretch; per < stretch && at+stretch <= size; at += stretch {
		copy(data[at+per-costOfACopy:at+stretch], data[at-stretch*(1+random.IntN(8)):])
	}
	return data
}

// writeRealGame writes a game whose name sorts after Resources, so that in an archive its programs follow the pack that changes.
func (b *bench) writeRealGame(version string, editMap bool) {
	game := sample.Game{DevName: "Wasteland", NiceName: "Wasteland", Version: version, Trees: map[string]string{}}
	for _, pack := range realPacks {
		game.Packs = append(game.Packs, sample.Pack{Name: pack.name})
		game.Trees[pack.name] = b.input("made-up-"+pack.name, func(dir string) {
			for i := range pack.files {
				name := fmt.Sprintf("%s/%04d.bin", strings.ToLower(pack.name), i)
				writeFile(filepath.Join(dir, name), deflatesTo(pack.per, name, pack.megabytes*1e6/pack.files))
			}
		})
	}
	must(os.RemoveAll(filepath.Join(b.work, sample.OutputDir)))
	must(game.Write(b.work))
	if editMap {
		edited := filepath.Join(b.work, sample.BakeDir, "Maps", "maps", "0275.bin")
		data, err := os.ReadFile(edited)
		must(err)
		writeFile(edited, slices.Insert(data, len(data)/2, sample.Noise("edit", 777)...))
	}
	for _, file := range listFiles(filepath.Join(b.work, sample.BinariesDir), "") {
		if ext := filepath.Ext(file.Path); slices.Contains([]string{"", ".exe", ".dll", ".so"}, ext) && !strings.Contains(file.Path, "Headless") {
			must(os.WriteFile(file.Disk(), append(readAll(file), deflatesTo(26, file.Path, 50e6)...), 0o755))
		}
	}
	project := strings.NewReplacer("Game.fomain", "Wasteland.fomain", ": Game\n", ": Wasteland\n", "MyGame", "Wasteland")
	b.write("fopack.yaml", project.Replace(fmt.Sprintf(releaseProject, threePackages)))
}

// benchRepublish measures the second release in a repository, over a link of 100 Mbit/s.
func benchRepublish(b *bench) {
	registry, err := ocitest.Start(b.ctx, filepath.Join(b.work, "registry"), "")
	must(err)
	defer registry.Stop()
	link := b.slowLink(registry.Host, 12.5e6)
	defer link.Close()
	tools := []struct{ label, push, pull string }{
		{"fopack", "fopack publish dist/release oci://%s/pieces:%s --with-server --allow-public", "fopack pull oci://%s/pieces:%s by-fopack"},
		{"`oras`", "cd dist/release; oras push --plain-http %s/files:%s $(find * -type f)", "oras pull --plain-http -o by-oras %s/files:%s"},
	}
	login := loginTo(registry)
	b.writeRealGame("1.4.0", false)
	b.sh("fopack keygen release; fopack build")
	for _, tool := range tools {
		b.sh(login + fmt.Sprintf(tool.push, registry.Host, "1.4.0"))
	}
	b.sh(login + fmt.Sprintf(tools[0].pull, registry.Host, "1.4.0"))
	b.writeRealGame("1.4.1", true)
	b.sh("fopack build; rm -r Output")

	type cost struct {
		push, pull               result
		uploaded, stored, pulled int64
	}
	var costs [2]cost
	rows := [][]string{{"Tool", "Uploaded", "Stored", "Pulled", "Upload time", "CPU", "Peak memory"}}
	for i, tool := range tools {
		c, sent, stored := &costs[i], link.sent.Load(), sizeOf(registry.Storage)
		c.push = b.timeOnce(job{script: login + fmt.Sprintf(tool.push, link.Addr(), "1.4.1")})
		c.uploaded, c.stored = link.sent.Load()-sent, sizeOf(registry.Storage)-stored
		received := link.received.Load()
		c.pull = b.timeOnce(job{script: login + fmt.Sprintf(tool.pull, link.Addr(), "1.4.1")})
		c.pulled = link.received.Load() - received
		rows = append(rows, []string{
			tool.label, megabytes(c.uploaded), megabytes(c.stored), megabytes(c.pulled),
			seconds(c.push.wall), seconds(c.push.cpu), megabytes(max(c.push.peak, c.pull.peak)),
		})
	}
	b.sh("diff -r dist/release by-fopack")
	const work = "The release after one edited map and a version bump"
	printTable(work+", "+megabytes(sizeOf(filepath.Join(b.work, "dist", "release")))+", over 100 Mbit/s; one run", rows)
	ours, theirs := costs[0], costs[1]
	b.atMost(work+", bytes uploaded against oras", "%.3fx", 0.1, float64(ours.uploaded)/float64(theirs.uploaded))
	b.atMost(work+", bytes stored against oras", "%.3fx", 0.1, float64(ours.stored)/float64(theirs.stored))
	b.atMost(work+", bytes pulled against oras", "%.3fx", 0.1, float64(ours.pulled)/float64(theirs.pulled))
	b.atLeast(work+", speed of publish against oras", "%.2fx", 3, ours.push.timesAsFast(theirs.push))
}
