package main

import (
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/fault"
)

func jobsFlag() cli.Flag {
	return &cli.IntFlag{
		Name: "jobs", Usage: "use `N` cores; the output is the same", DefaultText: "every core",
		Action: func(_ *cli.Context, jobs int) error {
			if jobs < 0 {
				return fault.Usagef("--jobs is %d, expected 1 or more", jobs)
			}
			if jobs > 0 { // a build has several kinds of work under way, each with that many workers
				runtime.GOMAXPROCS(min(jobs, runtime.GOMAXPROCS(0)))
			}
			return nil
		},
	}
}
