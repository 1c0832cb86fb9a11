package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/update/delta/bytediff"
	"github.com/fopack/fopack/internal/update/delta/codediff"
)

// A toolchain builds GoogleTest twice, the second time with a line added to gtest.cc, and links it with more code.
type toolchain struct {
	name, compiler, flags string
	sources, libraries    string // compiled once; linked whole
}

const (
	gmockTests = "googlemock/src/gmock-all googlemock/test/gmock-actions_test googlemock/test/gmock-spec-builders_test"
	llvm       = "$(llvm-config --libdir)/libLLVM{Core,Support,Analysis,MC,CodeGen,SelectionDAG,X86*,ScalarOpts,ipo," +
		"TransformUtils,Vectorize,InstCombine,Object,GlobalISel,AsmPrinter}.a"
)

func toolchains() []toolchain {
	return []toolchain{
		{"Linux -O0", "g++", "-O0 -g -fPIC", gmockTests, ""},
		{"Windows -O0", "x86_64-w64-mingw32-g++ -Wa,-mbig-obj", "-O0", gmockTests, ""},
		{"Linux -O2", "g++ -fuse-ld=lld", "-O2 -fPIC", "", llvm},
	}
}

// program makes "old" and "new": libraries with the arrays of a client's runtime.
func (b *bench) program(t toolchain) string {
	const script = `out=%s cc=%q flags=%q G=/usr/src/googletest
		rm -rf build; mkdir build; cd build; cp -r $G/googletest/src .
		compile() { $cc $flags -w -I. -I$G/google{test,mock}/include -I$G/googlemock -c "$@"; }
		compile -x c -DRUNTIME %s -o 1.o
		for source in %s; do compile $G/$source.cc; done
		link() { $cc -shared "$@" *.o -Wl,--allow-multiple-definition,--whole-archive %s -Wl,--no-whole-archive -o linked.dll; }
		for version in old new; do
			compile src/gtest-all.cc -o 0.o
			link; mv linked.dll "$out/$version"
			link -s; mv linked.dll "$out/$version.stripped"
			sed -i '/^void TestInfo::Run() {/a if (name_.empty()) printf("a test in %%s has no name", test_suite_name());' src/gtest.cc
		done`
	return b.input("program-"+strings.ReplaceAll(t.name, " ", ""), func(dir string) {
		standIn, err := filepath.Abs(filepath.Join("testdata", "standin", "standin.c"))
		must(err)
		b.sh(fmt.Sprintf(script, quote(dir), t.compiler, t.flags, quote(standIn), t.sources, t.libraries))
	})
}

// objdump makes "old" and "new" of GNU objdump for every processor, a C program that the model was not tuned on.
// The added line is in the first object, so the code after it moves, unless padding takes it up.
func (b *bench) objdump(system, level string) string {
	const script = `out=%s host=%q exe=%q
		rm -rf build; mkdir build build/src; cd build
		apt-get download binutils-source; dpkg-deb -x binutils-source_*.deb deb
		tar -xf deb/usr/src/binutils/binutils-*.tar.xz -C src --strip-components=1
		src/configure -q $host --enable-targets=all --disable-{nls,werror,plugins,libctf,gprofng,dependency-tracking} \
			--without-{zstd,debuginfod,msgpack} CFLAGS=%s MAKEINFO=true
		make -s -j$(nproc) MAKEINFO=true all-{bfd,opcodes} configure-binutils
		for version in old new; do
			make -s -j$(nproc) -C binutils objdump$exe
			cp binutils/${exe:+.libs/}objdump$exe "$out/$version"; strip -o "$out/$version.stripped" "$out/$version"
			sed -i '/^  const struct elf_backend_data . bed;$/a if (abfd == NULL) fatal ("no file to dump in %%s", program_name);' src/binutils/objdump.c
		done
		if cmp -s "$out/old" "$out/new"; then echo "the line was not added" >&2; exit 1; fi`
	host, extension := "", ""
	if system == "Windows" {
		host, extension = "--host=x86_64-w64-mingw32", ".exe"
	}
	return b.input("objdump-"+system+level, func(dir string) { b.sh(fmt.Sprintf(script, quote(dir), host, extension, level)) })
}

// debianLibrary is a file of the two newest versions that the mirror has of a package. Its lists are apart from the system's.
func (b *bench) debianLibrary(name, arch, file string) string {
	return b.input("debian-"+name+"-"+arch, func(dir string) {
		b.sh(fmt.Sprintf(`lists="$PWD/apt-%[4]s"
			apt=(-o APT::Architecture=%[4]s -o APT::Architectures::=%[4]s -o Dir::State::Lists="$lists" -o Dir::Cache="$lists" -o Dir::State::status=/dev/null)
			if [ ! -d "$lists" ]; then mkdir -p "$lists/partial"; apt-get "${apt[@]}" update; fi
			set -- $(apt-cache "${apt[@]}" madison %[1]s | awk '{print $3}' | uniq)
			for side in new old; do
				apt-get "${apt[@]}" download %[1]s=$1; dpkg-deb -x %[1]s_*.deb unpacked; cp -L unpacked/%[2]s %[3]s/$side; rm -r %[1]s_*.deb unpacked; shift
			done`, name, file, quote(dir), arch))
	})
}

// condaLibrary is a file of two of conda-forge's builds for Windows, which Microsoft's compiler makes.
func (b *bench) condaLibrary(name, old, updated, file string) string {
	return b.input("conda-"+name, func(dir string) {
		for side, version := range map[string]string{"old": old, "new": updated} {
			b.sh(fmt.Sprintf(`micromamba create -qy -p "$PWD/unpacked" -c conda-forge --platform win-64 --no-deps %s=%s
				cp -L unpacked/Library/bin/%s %s; rm -r unpacked`, name, version, file, quote(filepath.Join(dir, side))))
		}
	})
}

func benchCode(b *bench) {
	rows := [][]string{{"Program", "Size", "Difference", "bsdiff", "Share"}}
	compare := func(name, dir, suffix string, target float64) {
		old, updated := filepath.Join(dir, "old"+suffix), filepath.Join(dir, "new"+suffix)
		ours, err := codediff.Encode(b.ctx, bytediff.Change{Old: wholeFile(old), New: wholeFile(updated)})
		must(err)
		b.sh("bsdiff " + quote(old) + " " + quote(updated) + " out.bsdiff")
		theirs := sizeOf(filepath.Join(b.work, "out.bsdiff"))
		share := float64(len(ours)) / float64(theirs)
		rows = append(rows, []string{name, megabytes(sizeOf(updated)), humanize.Comma(int64(len(ours))), humanize.Comma(theirs), fmt.Sprintf("%.3f", share)})
		b.atMost(name+", share of bsdiff's size", "%.3f", target, share)
	}
	oneLine := func(name, dir string) {
		compare("One added line, "+name, dir, "", 0.5)
		if sizeOf(filepath.Join(dir, "new.stripped")) >= 5e6 { // the target is for programs of that size
			compare("One added line, "+name+", stripped", dir, ".stripped", 0.5)
		}
	}
	for _, system := range []string{"Linux", "Windows"} {
		for _, level := range []string{"-O0", "-O2"} {
			oneLine("objdump, "+system+" "+level, b.objdump(system, level))
		}
	}
	for _, t := range toolchains() {
		oneLine("GoogleTest, "+t.name, b.program(t))
	}
	const libraries = "usr/lib/*-linux-gnu/"
	for _, debian := range [][2]string{
		{"libssl3", libraries + "libcrypto.so.3"},
		{"libpython3.11", libraries + "libpython3.11.so.1.0"},
		{"libperl5.36", libraries + "libperl.so.5.36.0"},
		{"postgresql-15", "usr/lib/postgresql/15/bin/postgres"},
	} {
		for _, arch := range []string{"amd64", "arm64"} {
			compare("Two versions of Debian's "+debian[0]+", "+arch, b.debianLibrary(debian[0], arch, debian[1]), "", 0.8)
		}
	}
	compare("SQLite 3.52.0 to 3.53.1, Windows", b.condaLibrary("libsqlite", "3.52.0", "3.53.1", "sqlite3.dll"), "", 0.8)
	compare("OpenSSL 3.6.3 to 3.6.4, Windows", b.condaLibrary("openssl", "3.6.3", "3.6.4", "libcrypto-3-x64.dll"), "", 0.8)
	printTable("Machine code", rows)
	b.timeLargeRuntime(b.program(toolchains()[2]))
}

func wholeFile(path string) bytediff.File {
	data, err := os.ReadFile(path)
	must(err)
	return bytediff.File{Size: int64(len(data)), Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// timeLargeRuntime packages two versions of a runtime, and times whole commands.
func (b *bench) timeLargeRuntime(programs string) {
	must(sample.Game{}.Write(filepath.Join(b.work, "game")))
	b.write("game/fopack.yaml", deltaProject)
	b.sh(fmt.Sprintf(`fopack keygen key
		for version in old new; do
			cp %s/$version game/Output/Binaries/Client-Linux-x64/Game_ClientLib.so
			fopack -C game build --output ../$version-release; mv $version-release/Game-Client-* $version
		done`, quote(programs)))
	work := "A runtime of " + megabytes(sizeOf(filepath.Join(b.work, "new", "MyGame.so")))
	r := b.compare(work,
		job{label: "`fopack delta`", output: "out.fodelta", script: "fopack delta old new out.fodelta --key key.key"},
		job{label: "`bsdiff`", output: "out.bsdiff", once: true, script: "bsdiff old/MyGame.so new/MyGame.so out.bsdiff"},
		job{label: "`fopack apply`", before: "rm -rf player; cp -r old player", script: "fopack apply out.fodelta player/MyGame --key key.pub"},
	)
	b.sh("cmp player/MyGame.so new/MyGame.so")
	b.atLeast(work+", times as fast as bsdiff", "%.1fx", 5, r[0].timesAsFast(r[1]))
	b.atMost(work+", peak memory", "%.0f MB", 512, float64(max(r[0].peak, r[2].peak))/1e6)
}
