package sidehare

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// syncTypeKey finds, in a handler's context, an *atomic.Pointer[string] to the message type if its
// consumer is on the sync transport.
type syncTypeKey struct{}

// lanes has a publisher for the handlers of each sync message type, and the main one for all else.
// A handler's publishes would otherwise queue behind the one that waits for that handler.
type lanes struct {
	main  *publisher
	start func() *publisher

	mu      sync.Mutex
	others  map[string]*publisher
	closing bool
}

func startLanes(start func() *publisher) *lanes {
	return &lanes{main: start(), start: start, others: map[string]*publisher{}}
}

func (l *lanes) current(ctx context.Context) *publisher {
	holder, _ := ctx.Value(syncTypeKey{}).(*atomic.Pointer[string])
	if holder == nil {
		return l.main
	}
	name := holder.Load()
	if name == nil {
		return l.main
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.others[*name] == nil && !l.closing {
		l.others[*name] = l.start()
	}
	return cmp.Or(l.others[*name], l.main)
}

func (l *lanes) flush(ctx context.Context) error {
	if current := l.current(ctx); current != l.main {
		return current.flush(ctx)
	}
	return l.onAll(ctx, (*publisher).flush)
}

func (l *lanes) close(ctx context.Context) error {
	l.mu.Lock()
	l.closing = true
	l.mu.Unlock()
	return l.onAll(ctx, (*publisher).close)
}

func (l *lanes) onAll(ctx context.Context, action func(*publisher, context.Context) error) error {
	err := action(l.main, ctx)
	l.mu.Lock()
	others := slices.Collect(maps.Values(l.others))
	l.mu.Unlock()
	for _, lane := range others {
		err = cmp.Or(err, action(lane, ctx))
	}
	return err
}
