package main

// A suite is a group of measurements that can be run by name.
type suite struct {
	name, about string
	tools       []string // that it cannot run without
	onRequest   bool     // left out unless it is named
	run         func(*bench)
}

func suites() []suite {
	packTools := []string{"tar", "pigz", "python3"}
	return []suite{
		{
			name: "daily", about: "a game of a real one's shape: the cold build, the next one and what follows, beside the last release",
			tools: []string{"git"}, run: benchDaily,
		},
		{
			name: "size", about: "the size of that game's ZIPs beside zlib",
			tools: []string{"python3"}, run: benchSize,
		},
		{
			name: "pack", about: "pack create beside tar and pigz",
			tools: packTools, run: benchPack,
		},
		{
			name: "shapes", about: "the same on text, tiny files and huge files",
			tools: packTools, run: benchShapes,
		},
		{
			name: "cores", about: "two cores against one",
			tools: []string{"tar", "taskset"}, run: benchCores,
		},
		{
			name: "release", about: "build and verify a signed release of three packages",
			tools: []string{"tar", "pigz", "zip", "wixl", "sha256sum", "openssl"}, run: benchRelease,
		},
		{
			name: "startup", about: "check on 100,000 files, and the demo's build",
			run: benchStartup,
		},
		{
			name: "installer", about: "an MSI of a 200 MB client beside wixl",
			tools: []string{"wixl", "wixl-heat"}, run: benchInstaller,
		},
		{
			name: "updater", about: "update from serve on loopback, beside plain HTTP",
			tools: []string{"curl"}, run: benchUpdater,
		},
		{
			name: "delta", about: "delta and apply beside xdelta3 and zstd --patch-from",
			tools: []string{"tar", "xdelta3", "zstd"}, run: benchDelta,
		},
		{
			name: "code", about: "deltas of machine code beside bsdiff; needs Debian's googletest and llvm-dev",
			tools: []string{"bsdiff", "make", "g++", "x86_64-w64-mingw32-g++", "ld.lld", "llvm-config", "micromamba"}, run: benchCode,
		},
		{
			name: "apply", about: "apply of one small file in a game of 1 GB, beside the last release",
			tools: []string{"git"}, run: benchApply,
		},
		{
			name: "registry", about: "publish and pull beside oras",
			tools: []string{"docker-registry", "oras"}, run: benchRegistry,
		},
		{
			name: "republish", about: "publish and pull the release after one edited map, beside oras",
			tools: []string{"docker-registry", "oras"}, run: benchRepublish,
		},
		{
			name: "deploy", about: "deploy a server, deploy the next version, and roll back",
			tools: []string{"sha256sum"}, run: benchDeploy,
		},
		{
			name: "growth", about: "every step of a release on ten times the files, packs, includes or servers",
			tools: []string{"docker-registry"}, onRequest: true, run: benchGrowth,
		},
		{
			name: "memory", about: "peak memory with a 5 GiB file and with 500,000 files; needs 25 GB of disk",
			onRequest: true, run: benchMemory,
		},
		{
			name: "scale", about: "a 5.4 GB pack against a tenth of it",
			onRequest: true, run: benchScale,
		},
	}
}
