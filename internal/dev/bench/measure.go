package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A job is a bash script to be timed, as a whole process.
type job struct {
	label  string
	before string // runs untimed before every run, to remove outputs
	script string
	output string // a file or directory in the work directory whose size is reported
	once   bool   // slow enough to be timed once, with no warm-up
}

// A result holds the medians of a job's runs.
type result struct {
	label     string
	wall, cpu time.Duration
	peak      int64 // resident bytes of the largest process
	size      int64 // of the output
}

// measure warms the jobs up and then runs them in turns, so that a machine
// whose speed drifts treats them alike.
func (b *bench) measure(jobs ...job) []result {
	runs := make([][]result, len(jobs))
	for round := range 1 + b.runs {
		for i, j := range jobs {
			if j.once && round != 1 {
				continue
			}
			if r := b.timeOnce(j); round > 0 {
				runs[i] = append(runs[i], r)
			}
		}
	}
	results := make([]result, len(jobs))
	for i, of := range runs {
		results[i] = result{
			label: jobs[i].label, size: of[0].size,
			wall: median(of, func(r result) time.Duration { return r.wall }),
			cpu:  median(of, func(r result) time.Duration { return r.cpu }),
			peak: median(of, func(r result) int64 { return r.peak }),
		}
	}
	return results
}

func median[T cmp.Ordered](results []result, field func(result) T) T {
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(field(a), field(b)) })
	return field(results[len(results)/2])
}

func (b *bench) timeOnce(j job) result {
	// No run waits for the disk to take what an earlier one left unwritten.
	b.sh(j.before + "\nsync --file-system .")
	// A child of this process would report this process's peak as its own.
	peakFile := filepath.Join(b.bin, "peak")
	command := b.command(j.script, "time", "--format=%M", "--output="+peakFile)
	start := time.Now()
	b.finish(command)
	r := result{wall: time.Since(start), cpu: command.ProcessState.UserTime() + command.ProcessState.SystemTime()}
	text, err := os.ReadFile(peakFile)
	must(err)
	kibibytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	must(err)
	r.peak = kibibytes << 10
	if j.output != "" {
		r.size = sizeOf(filepath.Join(b.work, j.output))
	}
	return r
}

// sh runs a bash script in the work directory, untimed, and returns its stdout.
// Scripts have fopack on their PATH, and its cache in "cache".
func (b *bench) sh(script string) string { return b.finish(b.command(script)) }

// command prepares a script, to be run by the wrapper command if there is one.
func (b *bench) command(script string, wrapper ...string) *exec.Cmd {
	args := append(wrapper, "bash", "-euo", "pipefail", "-c", script)
	command := exec.CommandContext(b.ctx, args[0], args[1:]...)
	command.Dir = b.work
	command.Env = append(os.Environ(),
		"PATH="+b.bin+string(filepath.ListSeparator)+os.Getenv("PATH"),
		"FOPACK_CACHE_DIR="+filepath.Join(b.work, "cache"),
		"FOPACK_CACHE_SECRET=the secret of the benchmark", "FOPACK_CACHE_SIZE=", "FO_RESOURCE_ARCHIVE_CACHE_HELPER=", "FOPACK_KEY_PASSWORD=", "GITHUB_STEP_SUMMARY=")
	return command
}

func (b *bench) finish(command *exec.Cmd) string {
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		must(fmt.Errorf("%s: %w\n%.4000s%.4000s", command.Args[len(command.Args)-1], err, &stdout, &stderr))
	}
	return stdout.String()
}

// write puts a text file into the work directory.
func (b *bench) write(name, text string) { writeFile(filepath.Join(b.work, name), []byte(text)) }

func writeFile(path string, data []byte) {
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, data, 0o644))
}

// quote makes text one word of a script.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func sizeOf(path string) (size int64) {
	must(filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return err
	}))
	return size
}
