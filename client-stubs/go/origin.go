package sidehare

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

// While deliveries come thick and fast, an ack waits this long at most for company.
const ackPatience = 5 * time.Millisecond

// origin is the stream that a delivery came on: its id means nothing on any other. It tells the
// daemon what became of deliveries, without making a handler wait.
type origin struct {
	link       *link
	consumerID string
	// stream ends with the stream. Ending it makes the daemon put back whatever is unsettled.
	stream    context.Context
	endStream context.CancelFunc
	// drained is set while an ack can expect no company.
	drained atomic.Bool
	// batch is how many acks are worth a request.
	batch atomic.Int64
	due   chan struct{}

	mu    sync.Mutex
	idle  sync.Cond
	acks  []uint64
	timer *time.Timer
	calls int
}

func newOrigin(stream context.Context, endStream context.CancelFunc, link *link, consumerID string) *origin {
	o := &origin{link: link, consumerID: consumerID, stream: stream, endStream: endStream, due: make(chan struct{}, 1)}
	o.idle.L = &o.mu
	o.timer = time.AfterFunc(ackPatience, o.hurry)
	go o.sendAcks()
	return o
}

func (o *origin) ack(id uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.acks = append(o.acks, id)
	if o.drained.Load() || int64(len(o.acks)) >= o.batch.Load() {
		o.hurry()
	} else if len(o.acks) == 1 {
		// It is never stopped: putting off a running timer, unlike starting one, wakes no thread.
		o.timer.Reset(ackPatience)
	}
}

func (o *origin) hurry() {
	select {
	case o.due <- struct{}{}:
	default:
	}
}

// sendAcks keeps handlers from waiting for a daemon that does not read.
func (o *origin) sendAcks() {
	for {
		select {
		case <-o.due:
		case <-o.stream.Done():
			return
		}
		o.mu.Lock()
		ids := o.acks
		o.acks = make([]uint64, 0, len(ids))
		o.calls++
		// Whatever else was urgent goes in this request.
		select {
		case <-o.due:
		default:
		}
		o.mu.Unlock()
		if len(ids) > 0 {
			o.link.acks.send(o, ids)
		}
		o.endCall()
	}
}

// abandonOn keeps an outcome that was lost from using up the prefetch.
func (o *origin) abandonOn(err error) {
	if err != nil && o.stream.Err() == nil {
		o.link.log.Warn("sidehare: cannot settle deliveries, so their messages will come again", "error", err)
		o.endStream()
	}
}

func (o *origin) nack(id uint64, request *pb.NackRequest) {
	request.ConsumerId, request.DeliveryIds = o.consumerID, []uint64{id}
	o.call(func() {
		_, err := o.link.messaging.Nack(o.stream, request)
		switch {
		case status.Code(err) == codes.FailedPrecondition:
			// A stream queue keeps its messages anyway.
			o.link.log.Warn("sidehare: a nack was refused, so the delivery is acked", "error", err)
			o.ack(id)
		case status.Code(err) == codes.InvalidArgument && request.Delay != nil:
			o.link.log.Warn("sidehare: a retry's delay was refused, so the usual one holds", "error", err)
			o.nack(id, &pb.NackRequest{Action: request.Action, Reason: request.Reason})
		default:
			o.abandonOn(err)
		}
	})
}

func (o *origin) reply(id uint64, request *pb.ReplyRequest) {
	request.ConsumerId, request.DeliveryId = o.consumerID, id
	o.call(func() {
		if _, err := o.link.messaging.Reply(o.stream, request); err != nil && o.stream.Err() == nil {
			o.link.log.Warn("sidehare: cannot send a reply", "error", err)
			o.nack(id, &pb.NackRequest{Reason: asReason("cannot send the reply: " + err.Error())})
		}
	})
}

// stop ends the deliveries, and then gives back those that no handler will start. If either
// fails, the end of the stream does the same.
func (o *origin) stop(unstarted func() []uint64) {
	o.call(func() {
		if _, err := o.link.messaging.StopConsumer(o.stream, &pb.StopConsumerRequest{ConsumerId: o.consumerID}); err != nil {
			return
		}
		if ids := unstarted(); len(ids) > 0 {
			request := &pb.NackRequest{ConsumerId: o.consumerID, DeliveryIds: ids, Action: pb.NackAction_NACK_ACTION_REQUEUE}
			_, _ = o.link.messaging.Nack(o.stream, request)
		}
	})
}

// close sends the last outcomes, and ends the stream.
func (o *origin) close() {
	defer o.endStream()
	ctx, cancel := context.WithTimeout(o.stream, o.link.options.PublishTimeout)
	defer cancel()
	o.mu.Lock()
	o.hurry()
	err := waitFor(ctx, &o.idle, func() bool { return o.calls == 0 && len(o.acks) == 0 })
	o.mu.Unlock()
	if err == nil {
		err = o.link.acks.flush(ctx)
	}
	o.abandonOn(err)
}

func (o *origin) call(run func()) {
	// A handler that a shutdown has cut short must not cost its message an attempt.
	if o.link.life.Err() != nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.calls++
	go func() {
		defer o.endCall()
		run()
	}()
}

func (o *origin) endCall() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.calls--
	o.idle.Broadcast()
}
