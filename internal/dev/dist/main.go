// Command dist builds fopack's own release archives, with their checksums, into dist/fopack.
//
//	go run ./internal/dev/dist [OS/ARCH...]
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/buildinfo"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/safefile"
)

const everyTarget = "linux/amd64 linux/arm64 windows/amd64 darwin/amd64 darwin/arm64"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	targets := os.Args[1:]
	if len(targets) == 0 {
		targets = strings.Fields(everyTarget)
	}
	err := buildAll(ctx, filepath.Join("dist", "fopack"), targets)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func buildAll(ctx context.Context, output string, targets []string) error {
	manual, err := readManual()
	if err != nil {
		return fmt.Errorf("run this at the root of the checkout: %w", err)
	}
	scratch, err := os.MkdirTemp("", "fopack-dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var checksums strings.Builder
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		program, err := compile(ctx, scratch, system, arch)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		written, err := writeArchive(ctx, output, system, arch, append(manual, program))
		if err != nil {
			return err
		}
		fmt.Println(written.Disk())
		fmt.Fprintf(&checksums, "%s  %s\n", written.SHA256, written.Path)
	}
	return safefile.WriteFile(filepath.Join(output, "SHA256SUMS"), []byte(checksums.String()), 0o644)
}

func readManual() ([]content.File, error) {
	files, err := content.List("docs")
	for i := range files {
		files[i].Path = "docs/" + files[i].Path
	}
	for _, name := range []string{"README.md", "CHANGELOG.md", "LICENSE"} {
		file, statErr := content.Stat(name, name)
		files, err = append(files, file), errors.Join(err, statErr)
	}
	return files, err
}

func compile(ctx context.Context, scratch, system, arch string) (content.File, error) {
	name := "fopack"
	if system == "windows" {
		name += ".exe"
	}
	path := filepath.Join(scratch, system+"-"+arch, name)
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/fopack")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return content.File{}, err
	}
	program, err := content.Stat(name, path)
	program.Executable = true
	return program, err
}

func writeArchive(ctx context.Context, output, system, arch string, files []content.File) (content.File, error) {
	stem := strings.Join([]string{"fopack", buildinfo.Version, system, arch}, "-")
	name, write := stem+".tar.gz", archive.WriteTarGz
	if system == "windows" {
		name, write = stem+".zip", archive.WriteZip
	}
	path := filepath.Join(output, name)
	out, err := safefile.Create(path, 0o644)
	if err != nil {
		return content.File{}, err
	}
	defer out.Discard()
	if err := write(ctx, out, files, archive.Options{Level: 9, TopDir: stem}); err != nil {
		return content.File{}, err
	}
	if err := out.Commit(); err != nil {
		return content.File{}, err
	}
	written, err := content.Stat(name, path)
	if err != nil {
		return written, err
	}
	return written.Hashed()
}
