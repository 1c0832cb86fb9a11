// Package parallel spreads work over cores and takes the results in the order
// of submission, so that output never depends on the number of jobs.
package parallel

import (
	"context"
	"runtime"
)

// A Task runs on any core and may hold about 2 MiB until its commit has run.
// Commits run one at a time, in order, on the goroutine that adds the tasks.
// A nil commit does nothing.
type Task func() (commit func() error, err error)

// backlog bounds the uncommitted tasks of the whole process, and so its memory,
// however many packs and archives are being made. Each queue may always have
// one task outside it, so that no queue waits for another.
var backlog = make(chan struct{}, 24)

// tasksPerJob keeps the cores busy while a slow task holds up the commits.
const tasksPerJob = 4

// A Queue takes the tasks of one call of Ordered.
type Queue struct {
	ctx     context.Context
	cores   chan struct{}
	pending []chan outcome
	err     error
}

type outcome struct {
	commit func() error
	err    error
}

// Jobs resolves a --jobs value: below 1, it is every core.
func Jobs(requested int) int {
	if requested < 1 {
		return runtime.GOMAXPROCS(0)
	}
	return requested
}

// Ordered calls submit, and returns when every task that it added has been
// committed or the first of them has failed. No task outlives the call.
func Ordered(ctx context.Context, jobs int, submit func(*Queue) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q := &Queue{ctx: ctx, cores: make(chan struct{}, Jobs(jobs))}
	if err := submit(q); err != nil {
		q.err = err
	}
	for len(q.pending) > 0 {
		if q.err != nil {
			cancel()
		}
		q.commitOldest()
	}
	return q.err
}

// Add starts task, after committing earlier ones until there is room for it.
// It returns the queue's first error.
func (q *Queue) Add(task Task) error {
	for q.err == nil && !q.reserve() {
		q.commitOldest()
	}
	if q.err != nil {
		return q.err
	}
	done := make(chan outcome, 1)
	q.pending = append(q.pending, done)
	go func() {
		q.cores <- struct{}{}
		result := outcome{err: q.ctx.Err()}
		if result.err == nil {
			result.commit, result.err = task()
		}
		<-q.cores
		done <- result
	}()
	if cap(q.cores) == 1 {
		q.commitOldest()
	}
	return q.err
}

func (q *Queue) reserve() bool {
	if len(q.pending) == 0 {
		return true
	}
	if len(q.pending)/tasksPerJob >= cap(q.cores) {
		return false
	}
	select {
	case backlog <- struct{}{}:
		return true
	default:
		return false
	}
}

func (q *Queue) commitOldest() {
	result := <-q.pending[0]
	if q.err == nil {
		q.err = result.err
	}
	if q.err == nil && result.commit != nil {
		q.err = result.commit()
	}
	q.pending = q.pending[1:]
	if len(q.pending) > 0 {
		<-backlog
	}
}
