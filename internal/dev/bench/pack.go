package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

func benchPack(b *bench) {
	for _, input := range []struct {
		dir     string
		speedup float64
	}{{b.mixed(), 3.5}, {b.sprites(), 2}} {
		for _, level := range []int{1, 6} {
			work, speedup := b.comparePack(input.dir, level)
			b.atLeast(work+", speed against tar and pigz", "%.2fx", input.speedup, speedup)
		}
	}
}

func benchShapes(b *bench) {
	for _, input := range []struct {
		dir      string
		speedups map[int]float64 // by level
	}{{b.text(), map[int]float64{1: 2}}, {b.tiny(200_000), map[int]float64{1: 1.5, 6: 1.5}}, {b.huge(), nil}} {
		for _, level := range []int{1, 6} {
			if work, speedup := b.comparePack(input.dir, level); input.speedups[level] > 0 {
				b.atLeast(work+", speed against tar and pigz", "%.2fx", input.speedups[level], speedup)
			}
		}
	}
}

func packJob(dir string, level int) job {
	return job{
		label: "`fopack pack create`", before: "rm -f out.fores", output: "out.fores",
		script: fmt.Sprintf("fopack pack create %s out.fores --level %d", quote(dir), level),
	}
}

// comparePack pits fopack, which also syncs its output, against the fastest
// usual way to compress a tree and read it back.
func (b *bench) comparePack(dir string, level int) (work string, speedup float64) {
	work = fmt.Sprintf("`pack create` of *%s*, level %d", filepath.Base(dir), level)
	results := b.measure(packJob(dir, level), job{
		label: "`tar | pigz`, `pigz -t`", before: "rm -f out.tar.gz", output: "out.tar.gz",
		script: fmt.Sprintf("tar -c -C %s . | pigz -%d > out.tar.gz; pigz -t out.tar.gz", quote(dir), level),
	})
	printResults(work, results)
	zlib := b.zlibPackSize(dir, level)
	fmt.Printf("\nThe same pack made with zlib has %s.\n", megabytes(zlib))
	b.atMost(work+", size against zlib", "%.3fx", 1.03, float64(results[0].size)/float64(zlib))
	return work, results[0].timesAsFast(results[1])
}

// zlibPackScript prints the size of a pack in the engine's layout. A record's
// hash is stood in for by as many bytes of a digest, which compress alike.
const zlibPackScript = `
import hashlib, os, struct, sys, zlib
root, level = sys.argv[1], int(sys.argv[2])
def encode(data):
    size, deflated = len(data), len(zlib.compress(data, level))
    return (deflated, 1) if size >= 64 and deflated < size - size * 5 // 100 else (size, 0)
paths = sorted(os.path.relpath(os.path.join(d, f), root).encode() for d, _, files in os.walk(root) for f in files)
offset, pool, records = 80, 48 * len(paths), []
for path in paths:
    data = open(os.path.join(root.encode(), path), "rb").read()
    stored, codec = encode(data)
    records.append(struct.pack("<IIQQQII8s", pool, len(path), offset, stored, len(data), codec, 0, hashlib.sha256(data).digest()))
    offset, pool = offset + stored, pool + len(path)
print(offset + encode(b"".join(records + paths))[0])
`

func (b *bench) zlibPackSize(dir string, level int) int64 {
	kept := b.input(fmt.Sprintf("%s-zlib-%d", filepath.Base(dir), level), func(into string) {
		b.sh(fmt.Sprintf("python3 -c %s %s %d > %s/size", quote(zlibPackScript), quote(dir), level, quote(into)))
	})
	size, err := strconv.ParseInt(strings.TrimSpace(string(readAll(listFiles(kept, "size")[0]))), 10, 64)
	must(err)
	return size
}

func benchCores(b *bench) {
	b.sh("mkdir one; ln " + quote(filepath.Join(b.huge(), "sprites.tar")) + " one/")
	for _, input := range [][2]string{{"*sprites*", b.sprites()}, {"one huge file", "one"}} {
		var jobs []job
		for _, cores := range []string{"0", "0,1"} {
			j := packJob(input[1], 1)
			j.label, j.script = j.label+" on CPU "+cores, "taskset -c "+cores+" "+j.script
			jobs = append(jobs, j)
		}
		work := "Two cores against one, " + input[0]
		results := b.compare(work, jobs...)
		b.atLeast(work, "%.2fx", 1.8, results[1].timesAsFast(results[0]))
	}
}
