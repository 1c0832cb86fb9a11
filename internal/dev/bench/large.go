package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
)

// An installer cannot hold this much, so these suites make none.
const archivePackages = `      - {target: Client, platform: Windows, arch: win64, pack: Zip}
      - {target: Server, platform: Linux, arch: x64, pack: Raw+TarGz}`

// repeated is size bytes of sprites.tar over and over, in files of at most
// fileSize. Its length is no multiple of that, so no two files are equal.
func (b *bench) repeated(size, fileSize int64) string {
	return b.input(fmt.Sprintf("repeated-%d-%d", size, fileSize), func(dir string) {
		b.sh(fmt.Sprintf("{ while cat %s; do :; done; } | head -c %d | split -a 5 -b %d - %s/",
			quote(filepath.Join(b.huge(), "sprites.tar")), size, fileSize, quote(dir)))
	})
}

func benchMemory(b *bench) {
	for _, input := range []struct {
		name, dir string
		megabytes float64
	}{{"a 5 GiB file", b.repeated(5<<30, 5<<30), 256}, {"500,000 files", b.tiny(500_000), 512}} {
		b.sh("rm -rf ./*")
		b.game(archivePackages, input.dir)
		var jobs []job
		for _, command := range []string{
			"pack create Output/Baking/" + filepath.Base(input.dir) + " out.fores", "pack list out.fores", "pack verify out.fores", "pack extract out.fores out",
			"check", "build", "build --output warm", "verify",
		} {
			jobs = append(jobs, job{label: "`fopack " + command + "`", before: "rm -rf out", script: "fopack " + command + " > /dev/null", once: true})
		}
		results := b.compare("Every command with "+input.name, jobs...)
		worst := slices.MaxFunc(results, func(a, b result) int { return cmp.Compare(a.peak, b.peak) })
		b.atMost("Peak memory with "+input.name, "%.0f MB", input.megabytes, float64(worst.peak)/1e6)
	}
}

func benchScale(b *bench) {
	const largestPack, fileSize = 5_400_000_000, 100_003
	var jobs []job
	for _, size := range []int64{largestPack / 10, largestPack} {
		j := packJob(b.repeated(size, fileSize), 1)
		j.label += ", " + megabytes(size)
		jobs = append(jobs, j)
	}
	results := b.compare("Ten times the input", jobs...)
	b.atMost("Ten times the input, time", "%.1fx", 11, results[0].timesAsFast(results[1]))
}
