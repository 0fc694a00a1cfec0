package sidehare

import (
	"context"
	"sync"
)

// waitFor waits on changed, whose lock the caller holds, until ready is true or ctx ends.
func waitFor(ctx context.Context, changed *sync.Cond, ready func() bool) error {
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() { broadcast(changed) })()
	}
	for !ready() {
		if err := ctx.Err(); err != nil {
			return typed(err)
		}
		changed.Wait()
	}
	return nil
}

func broadcast(changed *sync.Cond) {
	changed.L.Lock()
	defer changed.L.Unlock()
	changed.Broadcast()
}

func popFirst[T any](line *[]*T) *T {
	first := (*line)[0]
	(*line)[0], *line = nil, (*line)[1:]
	return first
}
