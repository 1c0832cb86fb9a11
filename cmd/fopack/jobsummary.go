package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// addJobSummary shows a command's text result on the page of a GitHub Actions run.
// Elsewhere it does nothing. The title must not come from a release.
func addJobSummary(ui *console, title string, text func(w io.Writer)) {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return
	}
	var body strings.Builder
	text(escapingWriter{&body, textEscape})
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err == nil {
		_, err = fmt.Fprintf(file, "### %s\n\n%s\n", title, codeBlock(body.String()))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		ui.Warnf("cannot write the job summary: %v", err)
	}
}

// codeBlock indents text, which no content can break out of, so names stay text.
func codeBlock(text string) string {
	const limit = 256 << 10 // GitHub drops a step's summary whole if it is over 1 MiB
	block := "    " + strings.ReplaceAll(strings.Trim(text, "\n"), "\n", "\n    ")
	if len(block) > limit {
		// The end is kept too, because a verdict stands there.
		block = strings.ToValidUTF8(block[:limit/2]+"\n    [see the log for the rest]\n    "+block[len(block)-limit/2:], "")
	}
	return block + "\n"
}
