package sidehare

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const maxReopenPause = 2 * time.Second

// item points to a [Delivery] or an [Incoming].
type item[T any] interface {
	*T
	ticket() *Ticket
}

// arrival is one response of Consume or Listen.
type arrival[T any] struct {
	consumerID string
	queue      string
	items      []*T
	revoked    []uint64
	isSync     bool
}

// source opens a consumer's streams.
type source[T any] interface {
	// read gives each response of one stream to take, and returns why the stream ended.
	read(ctx context.Context, take func(arrival[T])) error
	// ended hears the last delivery that was started, or nil. It returns true if its own change
	// to the request may be what the daemon refused.
	ended(lastGiven *T, err error) bool
}

func readAll[R any](stream grpc.ClientStream, err error, take func(*R) error) error {
	for err == nil {
		response := new(R)
		if err = stream.RecvMsg(response); err == nil {
			err = take(response)
		}
	}
	return err
}

// inbox is a consumer's stream, reopened until it is stopped. It always reads, so that we learn
// of revocations. Prefetch bounds what waits here.
type inbox[T any, P item[T]] struct {
	link     *link
	source   source[T]
	prefetch int
	// running ends when the inbox stops, and streams when it closes.
	running, streams       context.Context
	endRunning, endStreams context.CancelFunc
	live                   chan struct{}
	// syncType is the message type, if it is on the sync transport.
	syncType atomic.Pointer[string]

	mu        sync.Mutex
	arrived   sync.Cond
	waiting   []*T
	origin    *origin
	lastGiven *T
	queue     string
	wasLive   bool
	stopped   bool
	// busy means that deliveries come in batches, and the prefetch has room for the next.
	busy    bool
	refusal error
}

// openInbox returns when it is live, or after ConnectTimeout if the broker is away.
func openInbox[T any, P item[T]](ctx context.Context, link *link, source source[T], prefetch int) (*inbox[T, P], error) {
	in := &inbox[T, P]{link: link, source: source, prefetch: prefetch, live: make(chan struct{})}
	in.arrived.L = &in.mu
	in.streams, in.endStreams = context.WithCancel(link.life)
	in.running, in.endRunning = context.WithCancel(in.streams)
	go in.run()
	var err error
	select {
	case <-in.live:
	case <-time.After(link.options.ConnectTimeout):
		link.log.Warn("sidehare: a consumer is not live yet, and goes on waiting")
	case <-in.running.Done():
		err = in.whyStopped()
	case <-ctx.Done():
		err = typed(ctx.Err())
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (in *inbox[T, P]) next(ctx context.Context) (*T, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.ready() {
		if err := waitFor(ctx, &in.arrived, in.ready); err != nil {
			return nil, err
		}
	}
	if in.stopped {
		return nil, in.refusal
	}
	in.lastGiven = popFirst(&in.waiting)
	if len(in.waiting) == 0 && !in.busy {
		in.origin.drained.Store(true)
	}
	return in.lastGiven, nil
}

func (in *inbox[T, P]) ready() bool { return in.stopped || len(in.waiting) > 0 }

func (in *inbox[T, P]) queueName() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.queue
}

// whyStopped is the daemon's refusal, or else ErrClosed.
func (in *inbox[T, P]) whyStopped() error {
	in.stop()
	return in.refusal
}

// stop gives no more deliveries. Those given can still be settled.
func (in *inbox[T, P]) stop() { in.stopFor(ErrClosed) }

func (in *inbox[T, P]) stopFor(why error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.stopped {
		return
	}
	in.stopped, in.refusal = true, why
	in.endRunning()
	in.arrived.Broadcast()
	if in.origin != nil {
		in.origin.stop(in.takeUnstarted)
	}
}

func (in *inbox[T, P]) takeUnstarted() (ids []uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, each := range in.waiting {
		ids = append(ids, P(each).ticket().id)
	}
	in.waiting = nil
	return ids
}

// close ends the stream after the last outcomes, which puts back whatever is unsettled.
func (in *inbox[T, P]) close() {
	in.stop()
	in.mu.Lock()
	origin := in.origin
	in.mu.Unlock()
	if origin != nil {
		origin.close()
	}
	in.endStreams()
}

func (in *inbox[T, P]) run() {
	defer in.stop()
	pause, reported := retryPause, codes.OK
	for {
		stream, endStream := context.WithCancel(in.streams)
		err := in.source.read(stream, func(a arrival[T]) { in.take(stream, endStream, a) })
		endStream()

		in.mu.Lock()
		origin, lastGiven := in.origin, in.lastGiven
		in.origin, in.lastGiven, in.waiting = nil, nil, nil
		in.mu.Unlock()
		if err == io.EOF || in.running.Err() != nil {
			return
		}
		if in.source.ended(lastGiven, err) {
			continue
		}
		code := status.Code(err)
		// A queue that was there may only be late after a restart.
		if code == codes.InvalidArgument || code == codes.Unimplemented || !in.wasLive && !wentAway(err) {
			if in.wasLive {
				in.link.log.Error("sidehare: a consumer has ended", "error", err)
			}
			in.stopFor(typed(err))
			return
		}
		if origin != nil {
			pause, reported = retryPause, codes.OK
		}
		if code != reported {
			in.link.log.Warn("sidehare: a consumer will reopen its stream", "error", err)
		}
		for wait := pause; wait == pause || in.link.problem.Load() != nil; wait = retryPause / 2 {
			if !sleep(in.running, wait) {
				return
			}
		}
		pause, reported = min(2*pause, maxReopenPause), code
	}
}

func (in *inbox[T, P]) take(stream context.Context, endStream context.CancelFunc, a arrival[T]) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.origin == nil {
		in.origin = newOrigin(stream, endStream, in.link, a.consumerID)
	}
	if a.queue != "" {
		in.queue = a.queue
	}
	if a.isSync {
		in.syncType.Store(new(a.queue))
	}
	for _, each := range a.items {
		P(each).ticket().origin = in.origin
	}
	if len(in.waiting) == 0 {
		in.waiting = a.items
	} else {
		in.waiting = append(in.waiting, a.items...)
	}
	if len(a.revoked) > 0 {
		slices.Sort(a.revoked)
		in.waiting = slices.DeleteFunc(in.waiting, func(each *T) bool {
			_, revoked := slices.BinarySearch(a.revoked, P(each).ticket().id)
			return revoked
		})
	}
	in.busy = len(a.items) > 1 && in.prefetch > 0
	in.origin.drained.Store(len(in.waiting) == 0)
	// A call costs as much as a hundred deliveries, and half the prefetch keeps them coming.
	in.origin.batch.Store(max(in.origin.batch.Load(), int64(max(in.prefetch, len(in.waiting))/2)))
	for range a.items {
		in.arrived.Signal()
	}
	if !in.wasLive {
		in.wasLive = true
		close(in.live)
	}
}
