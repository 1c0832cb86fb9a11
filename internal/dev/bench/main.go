// Command bench times the real fopack binary beside other tools, in one run, and
// prints Markdown tables. It needs Linux, bash and GNU time.
//
//	go run ./internal/dev/bench [-runs N] [-dir DIR] [suite...]
//
// It is not a test: a missed target is printed, and is no failure.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"syscall"
)

// A bench is what a suite works with.
type bench struct {
	ctx    context.Context
	runs   int
	inputs string // kept between runs
	bin    string // holds fopack, and is first on the scripts' PATH
	work   string // the suite's own directory, empty at its start, where scripts run
	goals  []goal
}

func main() {
	cacheDir, _ := os.UserCacheDir()
	dir := flag.String("dir", filepath.Join(cacheDir, "fopack-bench"), "where inputs are kept and outputs are written")
	runs := flag.Int("runs", 3, "timed runs of each command; the median is reported")
	flag.Usage = usage
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, *dir, max(1, *runs), chosen)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: go run ./internal/dev/bench [flags] [suite...]")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "suites:")
	for _, s := range suites() {
		if s.onRequest {
			s.about += " (only when named)"
		}
		fmt.Fprintf(os.Stderr, "  %-10s %s\n", s.name, s.about)
	}
}

func choose(names []string) (chosen []suite, err error) {
	all := suites()
	if len(names) == 0 {
		return slices.DeleteFunc(all, func(s suite) bool { return s.onRequest }), nil
	}
	for _, name := range names {
		at := slices.IndexFunc(all, func(s suite) bool { return s.name == name })
		if at < 0 {
			return nil, fmt.Errorf("there is no suite %q; -help lists them", name)
		}
		chosen = append(chosen, all[at])
	}
	return chosen, nil
}

func run(ctx context.Context, dir string, runs int, chosen []suite) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	b := &bench{ctx: ctx, runs: runs, inputs: filepath.Join(dir, "inputs")}
	if err := os.MkdirAll(b.inputs, 0o755); err != nil {
		return err
	}
	if b.bin, err = os.MkdirTemp(dir, "run-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.bin) }()
	build := exec.CommandContext(ctx, "go", "build", "-o", b.bin, "github.com/fopack/fopack/cmd/fopack")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build fopack: %w\n%s", err, output)
	}
	fmt.Println(describeMachine(runs))
	var problems []error
	for _, s := range chosen {
		if err := b.runSuite(s); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", s.name, err))
		}
	}
	b.printGoals()
	return errors.Join(problems...)
}

func describeMachine(runs int) string {
	cpu := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		cpu = string(match[1])
	}
	return fmt.Sprintf("%s, %d cores, %s. Median of %d runs, inputs in the page cache.", cpu, runtime.NumCPU(), runtime.Version(), runs)
}

// A failure ends one suite. It is thrown by must, so that suites read as recipes.
type failure struct{ err error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (b *bench) runSuite(s suite) (err error) {
	b.work = filepath.Join(b.bin, "work")
	defer func() {
		thrown := recover()
		if failed, ok := thrown.(failure); ok {
			err = failed.err
		} else if thrown != nil {
			panic(thrown)
		}
		err = errors.Join(err, os.RemoveAll(b.work))
	}()
	for _, tool := range append([]string{"bash", "time"}, s.tools...) {
		_, err := exec.LookPath(tool)
		must(err)
	}
	must(os.Mkdir(b.work, 0o755))
	s.run(b)
	return nil
}
