// Package toolchain is what the Web and Android packages share: the engine's
// templates, its workspace of SDKs, and running the tools in it.
package toolchain

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/secret"
)

// Workspace is the directory where the engine's scripts put SDKs:
// FO_WORKSPACE, or Workspace in the working directory.
func Workspace() string { return cmp.Or(os.Getenv("FO_WORKSPACE"), "Workspace") }

// FirstExisting returns the first of the paths that exists, made absolute, or "".
func FirstExisting(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			absolute, _ := filepath.Abs(path) // fails only without a working directory, and then so did Stat
			return absolute
		}
	}
	return ""
}

// Templates returns a directory under BuildTools in the engine's checkout.
func Templates(engine, name string) (string, error) {
	dir := filepath.Join(engine, "BuildTools", name)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || engine == "" {
		return "", fault.Inputf("%s: the engine's templates are not there", dir).
			Hintf("set \"engine\" in fopack.yaml to the engine's checkout")
	}
	return dir, nil
}

// Values holds the text for each $NAME$ of a template, already escaped.
type Values map[string]string

var placeholder = regexp.MustCompile(`\$[A-Z][A-Z_]+\$`)

// Replace fills in one pass, so a value that looks like a placeholder stays
// text. It also returns the placeholders that it has no value for.
func (v Values) Replace(text string) (filled string, unknown []string) {
	filled = placeholder.ReplaceAllStringFunc(text, func(match string) string {
		value, known := v[strings.Trim(match, "$")]
		if !known {
			unknown, value = append(unknown, match), match
		}
		return value
	})
	return filled, unknown
}

// Fill reads one of the engine's templates and fills it in whole.
func (v Values) Fill(path string) (string, error) {
	text, err := content.ReadText(path)
	if err != nil {
		return "", err
	}
	// Git may have checked it out with either line end.
	filled, unknown := v.Replace(strings.ReplaceAll(text, "\r\n", "\n"))
	if unknown != nil {
		return "", fault.Inputf("%s: unknown placeholder %s", path, strings.Join(unknown, ", ")).
			Hintf("this engine may be newer than this fopack")
	}
	return filled, nil
}

// WriteTree copies files into a scratch directory for a tool to work on.
func WriteTree(ctx context.Context, dir string, files []content.File) error {
	for _, file := range files {
		path := filepath.Join(dir, filepath.FromSlash(file.Path))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Mode())
		if err != nil {
			return err
		}
		if err := errors.Join(safefile.Copy(ctx, out, file), out.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Command is a run of an outside tool.
type Command struct {
	Title   string // names the tool in an error
	Dir     string
	Args    []string // the program first
	Env     []string // added to the environment
	Secrets []string // kept out of an error
}

// Run shows the end of the tool's output if it fails, and nothing otherwise.
func (c Command) Run(ctx context.Context) error {
	const linesShown = 30
	command := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	command.Dir = c.Dir
	command.Env = append(command.Environ(), c.Env...)
	command.WaitDelay = time.Second // a daemon that the tool leaves running keeps the pipe open
	output, err := command.CombinedOutput()
	if ctx.Err() != nil || err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return ctx.Err()
	}
	return fault.Unavailablef("%s failed: %v%s", c.Title, err, secret.Tail(output, linesShown, c.Secrets...))
}
