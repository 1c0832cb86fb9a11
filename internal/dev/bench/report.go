package main

import (
	"fmt"
	"strings"
	"time"
)

// compare measures the jobs and prints them as one table.
func (b *bench) compare(title string, jobs ...job) []result {
	results := b.measure(jobs...)
	printResults(title, results)
	return results
}

func printResults(title string, results []result) {
	rows := [][]string{{"Command", "Wall", "CPU", "Peak memory", "Size"}}
	for _, r := range results {
		rows = append(rows, []string{r.label, seconds(r.wall), seconds(r.cpu), megabytes(r.peak), megabytes(r.size)})
	}
	printTable(title, rows)
}

// printTable takes the heads of the columns as the first row.
func printTable(title string, rows [][]string) {
	fmt.Printf("\n### %s\n\n", title)
	for i, row := range rows {
		for _, cell := range row {
			fmt.Printf("| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		fmt.Println("|")
		if i == 0 {
			fmt.Println(strings.Repeat("|---", len(row)) + "|")
		}
	}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func megabytes(size int64) string {
	if size == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f MB", float64(size)/1e6)
}

// timesAsFast says how many times r fits into other.
func (r result) timesAsFast(other result) float64 { return other.wall.Seconds() / r.wall.Seconds() }

// A goal is a row of the closing table.
type goal struct {
	work, target, measured string
	met                    bool
}

// atLeast records a target. The format prints one number, as "%.2fx" does.
func (b *bench) atLeast(work, format string, target, measured float64) {
	b.goals = append(b.goals, goal{work, "at least " + fmt.Sprintf(format, target), fmt.Sprintf(format, measured), measured >= target})
}

// atMost is atLeast for an upper bound.
func (b *bench) atMost(work, format string, target, measured float64) {
	b.goals = append(b.goals, goal{work, "at most " + fmt.Sprintf(format, target), fmt.Sprintf(format, measured), measured <= target})
}

func (b *bench) printGoals() {
	if len(b.goals) == 0 {
		return
	}
	rows := [][]string{{"Work", "Target", "Measured", ""}}
	for _, g := range b.goals {
		verdict := "met"
		if !g.met {
			verdict = "**missed**"
		}
		rows = append(rows, []string{g.work, g.target, g.measured, verdict})
	}
	printTable("Targets", rows)
}
