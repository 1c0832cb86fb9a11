package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/demo/sample"
)

const deltaProject = sample.ProjectHead + `profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: Linux, arch: x64, pack: Raw}
`

const editOneLine = `file=$(find art -name '*.cfg' -size +20k | sort | sed -n 10p); sed -i '40s/$/ # edited/' "$file"`

func benchDelta(b *bench) {
	must(sample.Game{}.Write(filepath.Join(b.work, "game")))
	b.write("game/fopack.yaml", deltaProject)
	b.sh("fopack keygen key; fopack -C game build; mv game/dist/release/Game-Client-* client")

	b.deltaOfArt(b.mixed(), func() { b.sh(editOneLine) })
	b.compareDeltas("One edited line in *mixed*", 100)
	b.atMost("Delta of one edited line", "%.0f bytes", 999, float64(sizeOf(filepath.Join(b.work, "out.fodelta"))))

	for _, filter := range []struct {
		name   string
		change func(pixel []byte)
	}{
		{"tinted", byMatrix([3][3]int{{115, 0, 0}, {0, 95, 0}, {0, 0, 80}})},
		{"shifted in HSV", shiftHSV},
		{"through a colour matrix", byMatrix([3][3]int{{91, -24, 33}, {33, 91, -24}, {-24, 33, 91}})},
		{"with their reds turned blue", redsToBlue},
	} {
		b.deltaOfArt(b.sprites(), func() { b.recolourSprites(filter.change) })
		b.compareDeltas("1% of *sprites* "+filter.name, 10)
	}

	b.deltaOfArt(b.mixed(), func() {
		b.sh(`find art -depth -type d -name images -execdir mv images graphics \; ; mv art/usr art/game`)
	})
	b.compareDeltas("Every file of *mixed* renamed", 20)
}

// benchApply edits one file in a game whose packs hold sprites, mixed and a few small files. The last release applies its own deltas.
func benchApply(b *bench) {
	previous := quote(b.previousFopack())
	must(sample.Game{Packs: []sample.Pack{{Name: "Sprites", Only: "client"}}}.Write(filepath.Join(b.work, "game")))
	b.write("game/fopack.yaml", deltaProject)
	b.sh("fopack keygen key; fopack -C game build; mv game/dist/release/Game-Client-* client")
	b.sh("fopack pack create " + quote(b.sprites()) + " client/Resources/Sprites.fores --level 5")
	makeDeltas := func(name string) {
		b.sh(fmt.Sprintf("fopack delta old new %[1]s.fodelta --key key.key; %[2]s delta old new %[1]s-previous.fodelta --key key.key", name, previous))
	}
	b.deltaOfArt(b.mixed(), func() { b.sh(editOneLine) })
	makeDeltas("large")
	b.sh(`rm -rf new; cp -r old new; fopack pack extract old/Resources/Core.fores core; echo edited > core/edited.txt
		fopack pack create core new/Resources/Core.fores`)
	makeDeltas("small")
	b.sh("fopack delta old old none.fodelta --key key.key")

	const install, earlierUpdate = "rm -rf player; cp -r old player", "; fopack apply none.fodelta player/MyGame --key key.pub"
	for _, edit := range []struct{ name, work string }{{"small", "One file in a small pack"}, {"large", "One file in a pack of 188 MB"}} {
		const script = "%s apply %s.fodelta player/MyGame --key key.pub"
		r := b.compare(edit.work+" of a game of 1 GB",
			job{label: "`fopack apply`", before: install + earlierUpdate, script: fmt.Sprintf(script, "fopack", edit.name)},
			job{label: "A client's first `fopack apply`", before: install, script: fmt.Sprintf(script, "fopack", edit.name)},
			job{label: "fopack " + lastRelease, before: install, script: fmt.Sprintf(script, previous, edit.name+"-previous")})
		b.atLeast(edit.work+", speed against "+lastRelease, "%.1fx", 4, r[0].timesAsFast(r[2]))
		b.atLeast(edit.work+", a client's first update, speed against "+lastRelease, "%.1fx", 4, r[1].timesAsFast(r[2]))
	}
}

// deltaOfArt makes the packages old and new, whose art is an input before and
// after change. The files in "art" are links: change must replace them.
func (b *bench) deltaOfArt(input string, change func()) {
	const pack = "cp -r client %[1]s; fopack pack create art %[1]s/Resources/Art.fores --level 6"
	b.sh("rm -rf art old new; cp -rl " + quote(input) + " art; " + fmt.Sprintf(pack, "old"))
	change()
	b.sh(fmt.Sprintf(pack, "new"))
}

// recolourSprites changes each pixel of every hundredth sprite.
func (b *bench) recolourSprites(change func(pixel []byte)) {
	for batch := range slices.Chunk(listFiles(filepath.Join(b.work, "art"), ".rgba"), 100) {
		pixels := readAll(batch[0])
		for pixel := range slices.Chunk(pixels, 4) {
			change(pixel)
		}
		must(os.Remove(batch[0].Disk()))
		writeFile(batch[0].Disk(), pixels)
	}
}

func byMatrix(percentages [3][3]int) func([]byte) {
	return func(pixel []byte) {
		red, green, blue := int(pixel[0]), int(pixel[1]), int(pixel[2])
		for channel, row := range percentages {
			pixel[channel] = byte(min(255, max(0, (row[0]*red+row[1]*green+row[2]*blue)/100)))
		}
	}
}

// redsToBlue changes some colours and leaves the others, as a team colour does.
func redsToBlue(pixel []byte) {
	if red, green, blue := pixel[0], pixel[1], pixel[2]; red > green && int(red)-int(blue) > 30 {
		pixel[0], pixel[1], pixel[2] = blue, green/2+red/4, red
	}
}

// shiftHSV turns the hue by 30 degrees, and keeps saturation and value.
func shiftHSV(pixel []byte) {
	high, low := slices.Max(pixel[:3]), slices.Min(pixel[:3])
	if high == low {
		return
	}
	top, chroma := slices.Index(pixel[:3], high), float64(high-low)
	sixths := float64(2*top) + (float64(pixel[(top+1)%3])-float64(pixel[(top+2)%3]))/chroma + 0.5
	for channel := range 3 {
		k := math.Mod(sixths+float64(11-2*channel), 6)
		pixel[channel] = high - byte(math.Round(chroma*max(0, min(k, 4-k, 1))))
	}
}

// compareDeltas gives the peers each package as one tar file, and windows that hold all of it.
func (b *bench) compareDeltas(work string, fraction float64) {
	b.sh("for v in old new; do tar -c --sort=name --mtime=@0 -C $v -f $v.tar .; done")
	window := sizeOf(filepath.Join(b.work, "old.tar")) + 1<<20
	made := b.measure(
		job{label: "`fopack delta`", output: "out.fodelta", script: "fopack delta old new out.fodelta --key key.key"},
		job{label: "`xdelta3 -9`", output: "out.xdelta", once: true,
			script: fmt.Sprintf("xdelta3 -f -e -9 -B %d -s old.tar new.tar out.xdelta", window)},
		job{label: "`zstd -9 --patch-from`", output: "out.zst", once: true,
			script: "zstd -qf -9 -T0 --long=30 --patch-from old.tar new.tar -o out.zst"},
	)
	applied := b.measure(
		job{before: "rm -rf player; cp -r old player", script: "fopack apply out.fodelta player/MyGame --key key.pub"},
		job{before: "rm -f out.tar", script: fmt.Sprintf("xdelta3 -d -B %d -s old.tar out.xdelta out.tar; sync out.tar", window)},
		job{before: "rm -f out.tar", script: "zstd -qd --long=30 --patch-from old.tar out.zst -o out.tar; sync out.tar"},
	)
	rows := [][]string{{"Tool", "Bytes", "Make", "Peak memory", "Apply", "Peak memory"}}
	for i, r := range made {
		rows = append(rows, []string{
			r.label, humanize.Comma(r.size), seconds(r.wall), megabytes(r.peak), seconds(applied[i].wall), megabytes(applied[i].peak),
		})
	}
	printTable(work, rows)
	smallest := min(made[1].size, made[2].size)
	b.atLeast(work+", times smaller than the better peer", "%.1fx", fraction, float64(smallest)/float64(made[0].size))
	b.atMost(work+", peak memory", "%.0f MB", 512, float64(max(made[0].peak, applied[0].peak))/1e6)
}
