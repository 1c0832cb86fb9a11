package codediff

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// sourceOf writes a C program whose functions call each other and use strings, variables, pointers and switches.
// Those that are edited get another body, and "one line" is added to the first.
func sourceOf(functions int, line string, edited func(int) bool) string {
	var text strings.Builder
	text.WriteString("int _fltused; volatile int sink; const char *volatile said; extern int (*const table[])(int);\n")
	for i := range functions {
		fmt.Fprintf(&text, "int f%d(int); int v%[1]d[%d];\n", i, 1+i%5)
	}
	for i := range functions {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		statement := func() string {
			other := random.IntN(functions)
			return []string{
				fmt.Sprintf("n += f%d(n ^ %d);", other, random.IntN(999)),
				fmt.Sprintf("if (n > v%d[0]) sink = n * %d;", other, random.IntN(99999)),
				fmt.Sprintf(`said = "text %d";`, random.IntN(9999)),
				fmt.Sprintf("while (sink < n) v%d[n & 1] += table[sink](n);", other),
				fmt.Sprintf("sink = sink * %d.25;", other),
			}[random.IntN(5)]
		}
		fmt.Fprintf(&text, "__attribute__((noinline)) int f%d(int n) {\n%s\n", i, line)
		for range 4 {
			text.WriteString(statement() + "\n")
		}
		for c := 0; c < 6 && i%4 == 0; c++ {
			fmt.Fprintf(&text, "%s case %d: %s break; %s\n", map[int]string{0: "switch (n) {"}[c], c, statement(), map[int]string{5: "}"}[c])
		}
		for j := 0; edited(i) && j < 1+i%7; j++ {
			text.WriteString(statement() + "\n")
		}
		text.WriteString("return n; }\n")
		line = ""
	}
	text.WriteString("int (*const table[])(int) = {")
	for i := range functions {
		if !edited(i) {
			fmt.Fprintf(&text, "f%d,", i)
		}
	}
	return text.String() + "};\n"
}

func none(int) bool { return false }

// flavours are the arguments with which clang makes each kind of program.
var flavours = map[string]string{
	"elf":       "--target=x86_64-linux-gnu -O2 -gdwarf-5 -fPIC -shared -Wl,-Bsymbolic,--eh-frame-hdr -fasynchronous-unwind-tables",
	"elf-fixed": "--target=x86_64-linux-gnu -O0 -fno-pic -static -s -Wl,-e,f0",
	"elf-arm64": "--target=aarch64-linux-gnu -O2 -fPIC -shared -Wl,-Bsymbolic,--eh-frame-hdr -fasynchronous-unwind-tables",
	"pe":        "--target=x86_64-windows-msvc -O2 -shared -Wl,/noentry,/opt:noref,/debug:symtab,/timestamp:0",
}

func compile(t *testing.T, flags, source string) []byte {
	dir := t.TempDir()
	testtool.WriteFile(t, dir, "p.c", source)
	testtool.Need(t, "ld.lld")
	clang := exec.CommandContext(t.Context(), testtool.Need(t, "clang"),
		strings.Fields(flags+" -w -nostdlib -fuse-ld=lld -fdebug-compilation-dir=. p.c -o p.out")...)
	clang.Dir = dir
	output, err := clang.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return testtool.ReadFile(t, filepath.Join(dir, "p.out"))
}
