package main

import "github.com/urfave/cli/v2"

func forceFlag() cli.Flag {
	return &cli.BoolFlag{Name: "force", Usage: "replace the output whatever it holds, and remove unlisted files", DisableDefaultText: true}
}
