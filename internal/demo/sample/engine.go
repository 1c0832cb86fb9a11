package sample

import (
	"embed"
	"io/fs"
	"strings"
)

// engine has small templates with the placeholders of the engine's own.
//
//go:embed engine
var engine embed.FS

func writeEngine(root *tree) {
	root.fail(fs.WalkDir(engine, "engine", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := engine.ReadFile(path)
		root.put(EngineDir+strings.TrimPrefix(path, "engine"), data)
		return err
	}))
}
