package parallel

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
)

// extraWorkers bounds the workers of the whole process, and so their buffers,
// however calls of Each nest. Each call has one worker outside it, so that no
// call waits for another.
var extraWorkers = make(chan struct{}, 24)

// Each calls work for 0 to n-1 on up to jobs cores, starting them in order.
// After a failure it starts no more, and returns the error of the lowest index,
// which is the one that a single core would have met.
func Each(ctx context.Context, jobs, n int, work func(i int) error) error {
	errs := make([]error, n)
	var next atomic.Int64
	drain := func() {
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			if errs[i] = ctx.Err(); errs[i] == nil {
				errs[i] = work(i)
			}
			if errs[i] != nil {
				next.Store(int64(n))
			}
		}
	}
	var workers sync.WaitGroup
	drained := make(chan struct{})
	for range min(Jobs(jobs), n) - 1 {
		workers.Go(func() {
			select {
			case extraWorkers <- struct{}{}:
				drain()
				<-extraWorkers
			case <-drained:
			}
		})
	}
	drain()
	close(drained)
	workers.Wait()
	return cmp.Or(errs...)
}
