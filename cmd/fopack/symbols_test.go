package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
)

func field(t *testing.T, output, pattern string) string {
	match := regexp.MustCompile(pattern).FindStringSubmatch(output)
	require.NotNil(t, match, "%s in\n%s", pattern, output)
	return match[1]
}

func TestSymbolsOfEveryReleaseAreFound(t *testing.T) {
	p := newPublisher(t)
	p.project = strings.Replace(p.project, "    sign:", "      - {target: Client, platform: Windows, arch: win64, pack: Raw, name: Windows}\n    sign:", 1)
	// Stand-ins of one machine share a build ID, so the later releases are for others.
	for i, arch := range []string{"x64", "arm64", "x86"} {
		version := fmt.Sprintf("1.%d", i)
		p.project = regexp.MustCompile(`Linux, arch: \w+`).ReplaceAllString(p.project, "Linux, arch: "+arch)
		p.build(sample.Game{Version: version, Revision: i, Entries: []string{"Client-Linux-" + arch, "Server-Linux-" + arch, "Client-Windows-win64"}})
		p.run(0, "export symbols v%s site", version)
	}
	assert.Contains(t, p.run(0, "export symbols v1.0 site").stdout, "0 files added")
	for name, data := range testtool.ReadTree(t, p.path("site")) {
		assert.NotContains(t, data, sample.ChannelSecret, name)
	}
	manifest := string(testtool.ReadFile(t, p.path("v1.0", "release.json")))

	library := p.path("v1.0", "Windows", "MyGame.dll")
	headers := testtool.Run(t, "llvm-readobj", "--file-headers", library)
	size, err := strconv.Atoi(field(t, headers, `SizeOfImage: (\d+)`))
	require.NoError(t, err)
	id := fmt.Sprintf("%08s%x", field(t, headers, `TimeDateStamp: .*\(0x(\w+)\)`), size)
	assert.True(t, bytes.Equal(testtool.ReadFile(t, library), testtool.ReadFile(t, p.path("site", "MyGame.dll", id, "MyGame.dll"))))
	assert.Contains(t, manifest, id)
	for _, version := range []string{"v1.0", "v1.2"} {
		summary := testtool.Run(t, "llvm-pdbutil", "dump", "--summary", p.path(version, "Windows", "MyGame.dll.pdb"))
		id = strings.ReplaceAll(field(t, summary, `GUID: \{(.*)\}`), "-", "") + field(t, summary, `Age: (\d)\n`)
		assert.FileExists(t, p.path("site", "MyGame.dll.pdb", id, "MyGame.dll.pdb"))
	}

	runtime := p.path("v1.0", "Client", "MyGame.so")
	id = field(t, testtool.Run(t, "llvm-readobj", "--notes", runtime), `Build ID: (\w+)`)
	assert.Contains(t, manifest, id)
	find := exec.CommandContext(t.Context(), testtool.Need(t, "debuginfod-find"), "executable", runtime)
	find.Env = []string{"DEBUGINFOD_URLS=" + p.url, "DEBUGINFOD_CACHE_PATH=" + p.path("found")}
	found := strings.TrimSpace(runCommand(find).exits(t, 0).stdout)
	assert.True(t, bytes.Equal(testtool.ReadFile(t, runtime), testtool.ReadFile(t, found)))
}

func TestDWARFTakesThePlaceOfASymbolTable(t *testing.T) {
	p := newPublisher(t)
	library, debug := p.path("Extra", "liba.so"), p.path("liba.so.debug")
	testtool.Run(t, "gcc", "-g", "-shared", "-Wl,--build-id=0x0123456789abcdef", "-o", library, testtool.WriteFile(t, p.dir, "Extra/a.c", "int f(void) { return 3; }"))
	testtool.Run(t, "objcopy", "--only-keep-debug", library, debug)
	testtool.Run(t, "objcopy", "--strip-debug", library)
	for version, includes := range map[string]string{"1.0": "Extra/*.so", "1.1": "'{Extra/*.so,*.debug}'"} {
		p.project = strings.Replace(siteProject, "    sign:", "    include: [{source: "+includes+", target: Extra}]\n    sign:", 1)
		p.build(sample.Game{Version: version})
	}
	for _, c := range [][3]string{{"1.1", "at-once", debug}, {"1.0", "later", library}, {"1.1", "later", debug}, {"1.0", "later", debug}} {
		p.run(0, "export symbols v%s %s", c[0], c[1])
		for name, want := range map[string]string{"debuginfo": c[2], "executable": library} {
			assert.True(t, bytes.Equal(testtool.ReadFile(t, want), testtool.ReadFile(t, p.path(c[1], "buildid/0123456789abcdef", name))), "%s, %s", c, name)
		}
	}
}

func TestVerifyChecksRecordedIDs(t *testing.T) {
	p := newPublisher(t)
	p.project = strings.Split(p.project, "    sign:")[0]
	p.build(sample.Game{Version: "1.0"})
	manifest := string(testtool.ReadFile(t, p.path("v1.0", "release.json")))
	id := field(t, manifest, `"kind": "pack",\s+"id": "(\w+)"`)
	testtool.WriteFile(t, p.path("v1.0"), "release.json", strings.Replace(manifest, id, strings.Repeat("0", len(id)), 1))
	assert.Contains(t, p.run(1, "verify v1.0 --unsigned --json").stdout, "has the pack ID "+id)
}
