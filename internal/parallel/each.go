package parallel

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
)

// Each calls work for 0 to n-1 on up to jobs cores, starting them in order.
// After a failure it starts no more, and returns the error of the lowest index,
// which is the one that a single core would have met.
func Each(ctx context.Context, jobs, n int, work func(i int) error) error {
	errs := make([]error, n)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(Jobs(jobs), n) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				if errs[i] = ctx.Err(); errs[i] == nil {
					errs[i] = work(i)
				}
				if errs[i] != nil {
					next.Store(int64(n))
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}
