package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/release/oci/ocitest"
)

const growthPackages = `      - {target: Client, platform: Linux, arch: x64, pack: Raw+Zip}
      - {target: Server, platform: Linux, arch: x64, pack: Raw+Headless+TarGz}`

// A dimension is one way in which a game can be large.
type dimension struct {
	name  string
	count int // of the smaller game
	// grow adds so many of its things to a game, and returns lines to follow the profile's packages.
	grow func(b *bench, game *sample.Game, count int) string
}

func dimensions() []dimension {
	return []dimension{
		{"files in a pack", 5000, func(b *bench, game *sample.Game, count int) string {
			game.Packs, game.Trees = []sample.Pack{{Name: "Maps"}}, map[string]string{"Maps": b.tiny(count)}
			return ""
		}},
		{"packs", 50, func(_ *bench, game *sample.Game, count int) string {
			for i := range count {
				game.Packs = append(game.Packs, sample.Pack{Name: fmt.Sprint("P", i)})
			}
			return ""
		}},
		{"included files", 2000, func(b *bench, _ *sample.Game, count int) string {
			b.sh(fmt.Sprintf("for dir in old new; do mkdir -p $dir; cp -rlnT %s $dir/extras; done", quote(b.tiny(count))))
			return "\n    include: [{source: extras/*, target: Game-Client-PublicGame-Linux/Docs}]"
		}},
		{"servers", 10, func(_ *bench, game *sample.Game, count int) (lines string) {
			for i := range count {
				game.Entries = append(game.Entries, fmt.Sprint("Server-Linux-x64-S", i))
				lines += fmt.Sprintf("\n      - {target: Server, platform: Linux, arch: x64, postfix: S%[1]d, name: S%[1]d, pack: Raw}", i)
			}
			return lines
		}},
	}
}

// growthJobs takes the games "old" and "new" from a build to a player and a server.
func growthJobs(registry *ocitest.Registry) []job {
	const client = "Game-Client-PublicGame-Linux"
	published := "oci://" + registry.Host + "/game:1.4.1"
	var jobs []job
	for _, step := range []struct{ name, before, arguments string }{
		{"check", "", "check"},
		{"build", "rm -rf cache first", "-C ../old build --output ../first"},
		{"build again", "rm -rf second", "build --output ../second"},
		{"sign", "rm -rf signed", "sign ../second --output ../signed"},
		{"verify", "", "verify ../second"},
		{"inspect", "", "inspect ../second"},
		{"diff", "", "diff ../first ../second"},
		{"rehearse", "", "rehearse ../first ../second"},
		{"delta", "", "delta ../first/" + client + " ../second/" + client + " ../next.fodelta --key release.key"},
		{"export site", "rm -rf site", "export site ../second ../site"},
		{"apply", "rm -rf player; cp -r first/" + client + " player", "apply ../site ../player/MyGame --key release.pub"},
		{"publish", "rm -rf " + quote(registry.Storage), "publish ../second " + published + " --with-server --allow-public"},
		{"pull", "rm -rf pulled", "pull " + published + " ../pulled"},
		{"deploy", "rm -rf host", "deploy ../second ../host --package Game-Server-PublicGame-Linux"},
	} {
		jobs = append(jobs, job{label: "`" + step.name + "`", before: step.before, script: loginTo(registry) + "cd new; fopack " + step.arguments + " > /dev/null"})
	}
	return jobs
}

// benchGrowth times every step of a release on a game, and on one with ten times as much of one thing.
func benchGrowth(b *bench) {
	registry, err := ocitest.Start(b.ctx, filepath.Join(b.work, "registry"), "")
	must(err)
	defer registry.Stop()
	b.sh("fopack keygen release")
	jobs, rows := growthJobs(registry), [][]string{{"Command"}}
	for _, j := range jobs {
		rows = append(rows, []string{j.label})
	}
	for _, d := range dimensions() {
		small, large := b.timeGrown(d, d.count, jobs), b.timeGrown(d, 10*d.count, jobs)
		rows[0] = append(rows[0], fmt.Sprintf("%d to %d %s", d.count, 10*d.count, d.name))
		worst := 0.0
		for i := range jobs {
			growth := small[i].timesAsFast(large[i])
			rows[1+i], worst = append(rows[1+i], fmt.Sprintf("%.1fx, to %s", growth, seconds(large[i].wall))), max(worst, growth)
		}
		b.atMost("Ten times the "+d.name+", time of the worst command", "%.1fx", 11, worst)
	}
	printTable("Ten times the input", rows)
}

func (b *bench) timeGrown(d dimension, count int, jobs []job) []result {
	b.sh("rm -rf old new")
	for dir, version := range map[string]string{"old": "1.4.0", "new": "1.4.1"} {
		game := sample.Game{
			Version: version, Entries: []string{"Client-Linux-x64", "Server-Linux-x64"},
			Files: map[string][]byte{"Core/news.txt": []byte(strings.Repeat(version, 100))},
		}
		lines := d.grow(b, &game, count)
		must(game.Write(filepath.Join(b.work, dir)))
		b.write(dir+"/fopack.yaml", fmt.Sprintf(releaseProject, growthPackages+lines))
		b.sh("cp release.key release.pub " + dir)
	}
	return b.measure(jobs...)
}
