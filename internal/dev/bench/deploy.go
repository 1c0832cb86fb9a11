package main

func benchDeploy(b *bench) {
	b.game("      - {target: Server, platform: Linux, arch: x64, pack: Raw+Headless, name: server}\n"+
		"      - {target: Client, platform: Linux, arch: x64, pack: Raw}", b.mixed(), b.sprites())
	b.sh(`fopack build --output old; echo edited >> Output/Baking/Core/core/about.txt; fopack build --output new
echo again >> Output/Baking/Core/core/about.txt; fopack build --output newer`)
	const first, second = "rm -rf site; fopack deploy old site", "fopack deploy new site"
	results := b.compare("Deploying a server",
		job{label: "`fopack deploy`, the first version", before: "rm -rf site", script: "fopack deploy old site", output: "site/releases"},
		job{label: "`fopack deploy`, after one small file was edited", before: first, script: second},
		job{label: "`fopack deploy --rollback`", before: first + "; " + second, script: "fopack deploy --rollback site"},
		job{label: "`fopack deploy`, after another edit", before: first + "; " + second, script: "fopack deploy newer site"},
		job{label: "`fopack build`, cold", before: "rm -rf cold", script: "fopack build --no-cache --output cold"},
		job{label: "`cp -r`, `sync` and `sha256sum`", before: "rm -rf copy", script: "cp -r old/server copy; find copy -type f -exec sync {} + -exec sha256sum {} +"})
	b.atMost("`deploy --rollback`", "%.2f s", 2, results[2].wall.Seconds())
	b.atMost("The first `deploy` against a cold `build`", "%.2fx", 1, results[0].wall.Seconds()/results[4].wall.Seconds())
	b.atMost("A later `deploy` against the first", "%.2fx", 0.5, results[3].wall.Seconds()/results[0].wall.Seconds())
}
