package pack_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/pack"
)

// GAME_DIR names a game with a fopack.yaml, such as one that "fopack demo" wrote.
func Example() {
	request, err := pack.Load(filepath.Join(os.Getenv("GAME_DIR"), "fopack.yaml"), "release")
	if err != nil {
		log.Panic(err)
	}
	request.Unsigned, request.NoCache = true, true
	result, err := pack.Build(context.Background(), request)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Release.PackageNames())
	// Output: [Game-Client-PublicGame Game-Client-PublicGame-Linux Game-Server-PublicGame-Linux]
}
