package web

import (
	"encoding/json"
	"regexp"
)

// LoaderCode returns a Resources.js without the tables that describe its bundles. It must have passed ParseLoader.
func LoaderCode(script []byte) (code []byte) {
	for {
		for _, start := range []*regexp.Regexp{chunkTableStart, fileListStart} {
			var table json.RawMessage
			rest, err := nextObject(script, start, &table)
			if err != nil {
				return append(code, script...)
			}
			code, script = append(code, script[:len(script)-len(rest)-len(table)]...), rest
		}
	}
}
