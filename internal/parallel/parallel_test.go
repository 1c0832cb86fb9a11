package parallel

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func addAll(n int, task func(i int) (func() error, error)) func(*Queue) error {
	return func(q *Queue) error {
		for i := range n {
			if err := q.Add(func() (func() error, error) { return task(i) }); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestQueuesCommitInOrderWithinOneBudget(t *testing.T) {
	const queues, tasks = 8, 100
	var held atomic.Int64
	err := Each(t.Context(), queues, queues, func(int) error {
		next := 0
		return Ordered(t.Context(), 64, addAll(tasks, func(i int) (func() error, error) {
			assert.LessOrEqual(t, held.Add(1), int64(cap(backlog)+queues))
			time.Sleep(time.Duration(i%3) * 100 * time.Microsecond)
			return func() error {
				assert.Equal(t, next, i)
				next++
				held.Add(-1)
				return nil
			}, nil
		}))
	})
	require.NoError(t, err)
	assert.Zero(t, held.Load())
	assert.Empty(t, backlog)
}

func TestTheLowestErrorWins(t *testing.T) {
	fail := func(i int) error {
		if i == 5 {
			time.Sleep(5 * time.Millisecond)
		}
		if i >= 5 {
			return fmt.Errorf("task %d", i)
		}
		return nil
	}
	for _, jobs := range []int{1, 4} {
		assert.EqualError(t, Each(t.Context(), jobs, 100, fail), "task 5")
		assert.EqualError(t, Ordered(t.Context(), jobs, addAll(100, func(i int) (func() error, error) { return nil, fail(i) })), "task 5")
		assert.Empty(t, backlog)
	}
}

func TestCancelledWorkDoesNotStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	started := errors.New("started")
	assert.ErrorIs(t, Each(ctx, 2, 3, func(int) error { return started }), context.Canceled)
	assert.ErrorIs(t, Ordered(ctx, 2, addAll(3, func(int) (func() error, error) { return nil, started })), context.Canceled)
}

func TestNestedCallsShareOneBudget(t *testing.T) {
	var running, done atomic.Int64
	require.NoError(t, Each(t.Context(), 64, 40, func(int) error {
		return Each(t.Context(), 64, 40, func(int) error {
			assert.LessOrEqual(t, running.Add(1), int64(cap(extraWorkers)+1))
			time.Sleep(10 * time.Microsecond)
			running.Add(-1)
			done.Add(1)
			return nil
		})
	}))
	assert.EqualValues(t, 40*40, done.Load())
}
