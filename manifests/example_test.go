package manifests_test

import (
	"fmt"
	"log"

	"github.com/fopack/fopack/manifests"
)

func Example() {
	release, err := manifests.Decode([]byte(`{
		"schema": 1, "tool": "0.1.0", "game": "My Game", "dev_name": "Game", "nice_name": "MyGame", "version": "1.4.0",
		"profile": "release", "config": "PublicGame", "build_hash": "0123abcd", "updater": {}, "signers": {}, "provenance": false,
		"packages": [{"name": "Game-Client-PublicGame", "target": "Client", "platform": "Windows", "archs": ["win64"],
			"artifacts": [{"kind": "directory", "path": "Game-Client-PublicGame"}]}],
		"files": [{"path": "Game-Client-PublicGame/MyGame.exe", "size": 0, "mode": "644", "packages": ["Game-Client-PublicGame"],
			"sha256": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"}]
	}`))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(release.Game, release.Version, release.PackageNames())
	// Output: My Game 1.4.0 [Game-Client-PublicGame]
}
