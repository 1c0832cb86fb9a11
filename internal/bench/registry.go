package main

import (
	"path/filepath"

	"github.com/fopack/fopack/internal/oci/ocitest"
	"github.com/fopack/fopack/internal/sample"
)

func init() {
	register(suite{name: "registry", about: "publish and pull beside oras", tools: []string{"docker-registry", "oras"}, run: benchRegistry})
}

const registryProject = `main_config: Game.fomain
dev_name: Game
nice_name: MyGame
inputs: [Output]
profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: Windows, arch: win64, pack: Raw+Zip}
      - {target: Server, platform: Linux, arch: x64, pack: Raw}
    sign: {key: release.key}
    trust: {key: release.pub}
`

func benchRegistry(b *bench) {
	must(sample.Game{
		Packs: []sample.Pack{{Name: "Mixed", Only: "client"}, {Name: "Sprites", Only: "client"}},
		Trees: map[string]string{"Mixed": b.mixed(), "Sprites": b.sprites()},
		Files: map[string][]byte{"Art/art/music.ogg": sample.Noise("music", 40<<20)},
	}.Write(b.work))
	b.write("fopack.yaml", registryProject)
	b.sh("fopack keygen release; fopack build --no-cache; rm -r Output")
	registry, err := ocitest.Start(b.ctx, filepath.Join(b.work, "registry"), "")
	must(err)
	defer registry.Stop()

	size := megabytes(sizeOf(filepath.Join(b.work, "dist", "release")))
	login := "export DOCKER_CONFIG=" + quote(registry.DockerConfig) + "; "
	ref, empty := registry.Host+"/game:1", "rm -rf "+quote(registry.Storage)
	publish := login + "fopack publish dist/release oci://" + ref + " --with-server"
	push := login + "cd dist/release; oras push --plain-http " + ref + " $(find * -type f)"
	b.againstOras("Publish a release of "+size,
		job{label: "`fopack publish`, which verifies first", before: empty, script: publish},
		job{label: "`oras push`", before: empty, script: push})

	b.sh(empty + "; " + publish)
	pull := login + "fopack pull oci://" + ref + " copy"
	b.againstOras("Pull a release of "+size,
		job{label: "`fopack pull`, which syncs", before: "rm -rf copy", script: pull},
		job{label: "`oras pull`", before: "rm -rf copy", script: login + "oras pull --plain-http -o copy " + ref})
}

func (b *bench) againstOras(work string, jobs ...job) {
	results := b.compare(work, jobs...)
	b.atLeast(work+", speed against oras", "%.2fx", 1, results[0].timesAsFast(results[1]))
	b.atMost(work+", memory", "%.0f MB", 256, float64(results[0].peak)/1e6)
}
