package main

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

var patternCharacter = regexp.MustCompile(`[\\*?\[]`)

// keepOutOfGit makes Git ignore a file that is about to be written. It returns the .gitignore that it added to, if any.
func keepOutOfGit(ctx context.Context, file string) (ignoreFile string, err error) {
	dir, name := filepath.Dir(file), filepath.Base(file)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	// Without Git there is no asking, and a line too many does no harm.
	if !inWorkTree(dir) || exec.CommandContext(ctx, "git", "-C", dir, "check-ignore", "--quiet", "./"+name).Run() == nil {
		return "", nil
	}
	ignoreFile = filepath.Join(dir, ".gitignore")
	old, err := os.ReadFile(ignoreFile)
	switch info, statErr := os.Lstat(ignoreFile); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", err
	case statErr == nil && !info.Mode().IsRegular(), bytes.IndexByte(old, 0) >= 0:
		return "", fault.Inputf("%s: is a link or UTF-16, so Git does not read it and would not ignore the private key", ignoreFile).
			Hintf("save it as a plain file in UTF-8, or make the key outside the work tree")
	case strings.ContainsAny(name, "\r\n"):
		return "", fault.Usagef("%q has a line break, so Git cannot be told to ignore it", name)
	}
	lineEnd := "\n"
	if bytes.Contains(old, []byte("\r\n")) {
		lineEnd = "\r\n"
	}
	line := "/" + patternCharacter.ReplaceAllString(name, `\$0`) + lineEnd
	if len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		line = lineEnd + line
	}
	out, err := os.OpenFile(ignoreFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return "", err
	}
	_, err = out.WriteString(line)
	return ignoreFile, errors.Join(err, out.Close())
}

func inWorkTree(dir string) bool {
	dir, _ = content.RealPath(dir)
	for previous := ""; dir != previous; previous, dir = dir, filepath.Dir(dir) {
		// In a submodule or a second work tree it is a file.
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
	}
	return false
}
