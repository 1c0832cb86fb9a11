package main

import (
	"encoding/json"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fopack/fopack/internal/audit/diff"
	"github.com/fopack/fopack/internal/update/updater"
)

// scriptPredicted is "predicted [-lower] DIFF.json TARGET UPDATE.json...": the runs of update together
// fetched what diff said that the client of a target would, or its lower figure.
func scriptPredicted(ts *testscript.TestScript, _ bool, args []string) {
	lower := args[0] == "-lower"
	if lower {
		args = args[1:]
	}
	var report struct{ Clients []diff.Client }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &report))
	client := report.Clients[slices.IndexFunc(report.Clients, func(c diff.Client) bool { return c.Target == args[1] })]
	if lower {
		client.Download = *client.WithoutRuntime
	}
	var fetched int64
	for _, name := range args[2:] {
		var outcome updater.Outcome
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(name)), &outcome))
		fetched += outcome.Fetched
	}
	if fetched == 0 || fetched != client.Download.Bytes {
		ts.Fatalf("update fetched %d bytes, diff predicted %d", fetched, client.Download.Bytes)
	}
}
