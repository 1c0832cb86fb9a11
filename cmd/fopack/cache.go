package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/cache"
)

func newCacheCommand() *cli.Command {
	return &cli.Command{
		Name:  "cache",
		Usage: "manage the cache of finished packs and signatures",
		Subcommands: []*cli.Command{{
			Name:  "clean",
			Usage: "remove everything from the cache",
			Description: `The cache is in the user's cache directory, or in FOPACK_CACHE_DIR. Files there that
fopack did not write stay. A build that is running meanwhile is not harmed.

Example:
  fopack cache clean`,
			Action: action(0, 0, runCacheClean),
		}},
	}
}

func runCacheClean(_ *cli.Context, ui *console) error {
	cleaned, err := cache.Clean()
	if err != nil {
		return err
	}
	return printResult(ui, cleaned, func(w io.Writer) {
		fmt.Fprintf(w, "%s: removed %s, %s\n", cleaned.Dir, countFiles(cleaned.Files), formatSize(cleaned.Bytes))
	})
}
