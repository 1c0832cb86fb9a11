package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/project"
)

// guide runs the commands of a page of the manual as the page has them.
type guide struct {
	*testing.T
	dir, page string
	env       []string
	// places holds pairs: an address of the page, and its stand-in on this machine.
	places []string
	// steps does, by the start of a line, what the page then leaves to the reader.
	steps map[string]func()
}

// notRun holds the programs that would change this machine or reach a service.
var notRun = []string{"systemctl", "useradd", "chown", "docker", "steamcmd", "rclone"}

func newGuide(t *testing.T, dir, name string) *guide {
	if runtime.GOOS == "windows" {
		t.Skip("the guides are written for a POSIX shell")
	}
	return &guide{
		T: t, dir: dir, page: string(testtool.ReadFile(t, "..", "..", "docs", name)),
		env: []string{"FOPACK_KEY_PASSWORD="}, places: []string{" /srv/", " srv/"},
	}
}

func (g *guide) blocks(language string) (texts []string) {
	for _, match := range regexp.MustCompile("(?s)\n```"+language+"\n(.*?)```").FindAllStringSubmatch(g.page, -1) {
		texts = append(texts, match[1])
	}
	require.NotEmpty(g, texts, "the page has no %s block", language)
	return texts
}

func (g *guide) shell(line string) string {
	g.Helper()
	line = strings.NewReplacer(g.places...).Replace(line)
	require.NotRegexp(g, `example| /`, line, "a place outside the test needs a stand-in")
	for _, address := range strings.Split(line, "://")[1:] {
		require.Regexp(g, `^(127\.0\.0\.1|localhost):`, address, "an address needs a stand-in")
	}
	command := exec.CommandContext(g.Context(), testtool.Need(g, "sh"), "-ec", line)
	command.Dir, command.Env = g.dir, append(fopackCommand(g, g.dir).Env, g.env...)
	result := runCommand(command)
	require.Zero(g, result.exit, "%s\n%s%s", line, result.stdout, result.stderr)
	return result.stdout
}

// follow runs the page from top to bottom, and returns all that it printed.
func (g *guide) follow() (printed string) {
	for line := range strings.Lines(strings.ReplaceAll(strings.Join(g.blocks("sh"), ""), "\\\n", "")) {
		if words := strings.Fields(line); len(words) > 0 && !slices.Contains(notRun, words[0]) {
			printed += g.shell(line)
		}
		for start, step := range g.steps {
			if strings.HasPrefix(line, start) {
				delete(g.steps, start)
				step()
			}
		}
	}
	require.Empty(g, g.steps, "the page no longer has these lines")
	return printed
}

func (g *guide) path(name string) string { return filepath.Join(g.dir, name) }

// bake stands for the engine's build.
func (g *guide) bake(version string) {
	require.NoError(g, sample.Game{
		Layout: sample.Current, Version: version, BuildHash: "hash-of-" + version,
		Entries: []string{"Client-Windows-win64", "Client-Linux-x64", "Server-Linux-x64"},
		Files:   map[string][]byte{"Core/core/news.txt": []byte(version)},
	}.Write(g.dir))
}

// afterFirstRelease starts a task page where the walkthrough has built its release.
func afterFirstRelease(t *testing.T, name string) *guide {
	t.Parallel()
	g := newGuide(t, t.TempDir(), name)
	testtool.WriteFile(t, g.dir, project.FileName, newGuide(t, g.dir, "first-release.md").blocks("yaml")[0]+`
  staging:
    config: LocalTest
    packages:
      - {target: Client, platform: Windows, arch: win64, pack: Zip+Wix}
      - {target: Client, platform: Linux, arch: x64, pack: TarGz}
      - {target: Server, platform: Linux, arch: x64, pack: Raw+Headless}
    flavor: Staging
`)
	g.bake("1.4.0")
	g.shell("fopack keygen keys/release; fopack build; mkdir releases; cp -R dist/release releases/1.4.0")
	return g
}

func TestGuideToTheFirstRelease(t *testing.T) {
	t.Parallel()
	testtool.Need(t, "curl")
	testtool.Need(t, "tar")
	g := newGuide(t, t.TempDir(), "first-release.md")
	host := httptest.NewServer(http.FileServer(http.Dir(g.path("site"))))
	defer host.Close()
	g.places = append(g.places, "https://example.com/mygame", host.URL)
	g.env = append(g.env, "no_proxy=127.0.0.1")
	testtool.WriteFile(t, g.dir, "CMakeLists.txt", g.blocks("cmake")[0])
	g.bake("1.4.0")
	g.steps = map[string]func(){
		"fopack keygen": func() {
			written, edited := string(testtool.ReadFile(t, g.path(project.FileName))), g.blocks("yaml")[0]
			for line := range strings.Lines(edited) {
				if !regexp.MustCompile(`^ *(release|sign|trust):`).MatchString(line) {
					assert.Contains(t, written, strings.TrimSuffix(line, "\n"), "the page shows an edit that it does not ask for")
				}
			}
			testtool.WriteFile(t, g.dir, project.FileName, edited)
		},
		"# Change the game": func() { g.bake("1.5.0") },
	}
	assert.Regexp(t, "(?s)current layout.*\nPASSED.*PARTIAL", g.follow())
	for _, name := range strings.Fields(g.blocks("text")[0])[1:] {
		_, err := os.Stat(g.path("releases/1.4.0/" + name))
		assert.NoError(t, err)
	}
	assert.FileExists(t, g.path("Game-Client-PublicGame-Linux/MyGame"))
	assert.Contains(t, string(testtool.ReadFile(t, g.path("site/index.html"))), "MyGame-1.5.0-windows-win64.msi")
	assert.Contains(t, g.shell("readlink /srv/mygame/current"), "1.5.0")
}

func TestGuideToAHotfix(t *testing.T) {
	g := afterFirstRelease(t, "hotfix.md")
	g.steps = map[string]func(){
		"# Bake the fixed game": func() {
			g.bake("1.4.1")
			require.NoError(t, os.RemoveAll(g.path(sample.BinariesDir)))
		},
		"fopack rehearse": func() { g.bake("1.5.0") },
	}
	assert.Regexp(t, "(?s)PASSED[^\n]*1.4.1.*only the config differs", g.follow())
}

func TestGuideToSymbols(t *testing.T) {
	g := afterFirstRelease(t, "symbols.md")
	g.follow()
	assert.DirExists(t, g.path("srv/symbols/MyGame.dll.pdb"))
	assert.DirExists(t, g.path("srv/symbols/buildid"))
}

func TestGuideToSteam(t *testing.T) {
	g := afterFirstRelease(t, "steam.md")
	g.follow()
	script := regexp.MustCompile(`run_app_build "\$PWD/(.*?)"`).FindStringSubmatch(g.page)
	require.NotNil(t, script)
	assert.FileExists(t, g.path(script[1]))
	assert.FileExists(t, g.path("steam/1.4.0/content/Game-Client-PublicGame/MyGame.exe"))
}

func TestGuideToDeploying(t *testing.T) {
	game := newServerGame(t, sample.Current, "pack: Headless+Image")
	registry := game.startRegistry()
	game.build("1.3.0", "1.4.0")
	g := newGuide(t, game.dir, "deploying.md")
	g.env, g.places = append(g.env, game.env...), append(g.places, "registry.example", registry.Host)
	g.shell("fopack deploy v1.3.0 /srv/mygame --key release.pub; mkdir dist; mv v1.4.0 dist/release")
	g.shell("fopack publish dist/release oci://registry.example/mygame/private:stable --with-server")
	g.steps = map[string]func(){"systemctl restart": func() { assert.Equal(t, "1.4.0", game.runOnce("srv/mygame")) }}
	assert.Contains(t, g.follow(), "/mygame/server@sha256:")
	assert.Equal(t, "1.3.0", game.runOnce("srv/mygame"))
}

// cosign reads only the first key of a file, so the page must leave the user with a file that it accepts.
func TestGuideToCosignAfterARotation(t *testing.T) {
	testtool.Need(t, "cosign")
	g := afterFirstRelease(t, "signing.md")
	rotation := regexp.MustCompile("(?s)## Rotating a key.*?```sh\n(.*?)```").FindStringSubmatch(g.page)
	require.NotNil(t, rotation)
	g.shell(rotation[1])
	rotated := strings.NewReplacer("keys/release.key", "keys/next.key", "keys/release.pub", "keys/trusted.pub")
	testtool.WriteFile(t, g.dir, project.FileName, rotated.Replace(string(testtool.ReadFile(t, g.path(project.FileName)))))
	g.shell("fopack build; fopack verify; fopack verify releases/1.4.0")

	g.places = append(g.places, "/tmp/", "../")
	blocks := g.blocks("sh")
	cosign := blocks[slices.IndexFunc(blocks, func(text string) bool { return strings.HasPrefix(text, "cosign") })]
	accepted := func(release, key string) int {
		return strings.Count(g.shell("exec 2>&1; set +e; cd "+release+"; PUBLIC_KEY=../../keys/"+key+"\n"+cosign+"true"), "Verified OK")
	}
	assert.Equal(t, 2, accepted("releases/1.4.0", "trusted.pub"))
	assert.Equal(t, 2, accepted("dist/release", "trusted.pub"))
	assert.Equal(t, 2, accepted("dist/release", "next.pub"))
	assert.Zero(t, accepted("dist/release", "release.pub"))
}

func TestLinksToSectionsLeadToHeadings(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	anchors := func(page string) (names []string) {
		for _, match := range heading.FindAllStringSubmatch(string(testtool.ReadFile(t, page)), -1) {
			names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
		}
		return names
	}
	link := regexp.MustCompile(`\]\(([^):#]*)#([^)]*)\)`)
	for _, page := range append(pages, "../../README.md", "../../CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(string(testtool.ReadFile(t, page)), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			assert.Contains(t, anchors(target), match[2], "%s links to %s", page, target)
		}
	}
}
