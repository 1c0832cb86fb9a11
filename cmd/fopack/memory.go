package main

import "runtime/debug"

// limitMemory is for commands that hold long lists of files or large tables.
// It makes the collector run before those are matched by as much garbage.
func limitMemory() {
	const limit = 384 << 20
	debug.SetMemoryLimit(min(limit, debug.SetMemoryLimit(-1)))
}
