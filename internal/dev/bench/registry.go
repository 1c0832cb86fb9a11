package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/release/oci/ocitest"
)

const publishedPackages = `      - {target: Client, platform: Windows, arch: win64, pack: Raw+Zip}
      - {target: Server, platform: Linux, arch: x64, pack: Raw}`

// benchRegistry takes two games, because publish decodes every pack and oras
// none: that costs the most on art, and the least on music.
func benchRegistry(b *bench) {
	registry, err := ocitest.Start(b.ctx, filepath.Join(b.work, "registry"), "")
	must(err)
	defer registry.Stop()
	b.write("fopack.yaml", fmt.Sprintf(releaseProject, publishedPackages))
	b.sh("fopack keygen release")

	b.transferGame(registry, "*mixed* and *sprites*", sample.Game{
		Packs: []sample.Pack{{Name: "Mixed", Only: "client"}, {Name: "Sprites", Only: "client"}},
		Trees: map[string]string{"Mixed": b.mixed(), "Sprites": b.sprites()},
		Files: map[string][]byte{"Art/art/music.ogg": sample.Noise("music", 40<<20)},
	})
	link := b.slowLink(registry.Host, 125e6)
	defer link.Close()
	b.againstOras("Publish that release over a link of 1 Gbit/s", publishJobs(registry, link.Addr().String())...)

	music := map[string][]byte{}
	for i := range 80 {
		name := fmt.Sprintf("Art/music/%d.ogg", i)
		music[name] = sample.Noise(name, 4<<20)
	}
	b.transferGame(registry, "incompressible music", sample.Game{Files: music})
}

func (b *bench) transferGame(registry *ocitest.Registry, about string, game sample.Game) {
	must(game.Write(b.work))
	b.sh("fopack build --no-cache; rm -r Output")
	work := " a release of " + megabytes(sizeOf(filepath.Join(b.work, "dist", "release"))) + ", " + about
	publish := publishJobs(registry, registry.Host)
	b.againstOras("Publish"+work, publish...)

	b.sh(publish[1].before + "; " + publish[1].script + "; cd ../..; " + strings.Replace(publish[0].script, "/game:1", "/pieces:1", 1))
	login, ref := loginTo(registry), registry.Host+"/game:1"
	b.againstOras("Pull"+work,
		job{label: "`fopack pull`, which syncs", before: "rm -rf copy", script: login + "fopack pull oci://" + registry.Host + "/pieces:1 copy"},
		job{label: "`oras pull`", before: "rm -rf copy", script: login + "oras pull --plain-http -o copy " + ref})
}

func loginTo(registry *ocitest.Registry) string {
	return "export DOCKER_CONFIG=" + quote(registry.DockerConfig) + "; "
}

// publishJobs ends with a job that does the same work as publish, but the goal is set against oras alone.
func publishJobs(registry *ocitest.Registry, host string) []job {
	login, ref, empty := loginTo(registry), host+"/game:1", "rm -rf "+quote(registry.Storage)
	publish := login + "fopack publish dist/release oci://" + ref + " --with-server --allow-public"
	push := login + "cd dist/release; oras push --plain-http " + ref + " $(find * -type f)"
	return []job{
		{label: "`fopack publish`, which verifies", before: empty, script: publish},
		{label: "`oras push`", before: empty, script: push},
		{label: "`fopack verify`, then `oras push`", before: empty, script: "fopack verify; " + push},
	}
}

func (b *bench) againstOras(work string, jobs ...job) {
	results := b.compare(work, jobs...)
	b.atLeast(work+", speed against oras", "%.2fx", 1, results[0].timesAsFast(results[1]))
	b.atMost(work+", memory", "%.0f MB", 256, float64(results[0].peak)/1e6)
}
