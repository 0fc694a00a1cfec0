package sidehare

import (
	"context"
	"io"
	"sync"

	"google.golang.org/grpc"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

// acks sends every ack of a client on one stream. The first ack opens it, also after a flush or a
// failure has ended one.
type acks struct {
	link *link

	mu   sync.Mutex
	open *ackStream
	// ended closes when every stream so far has ended.
	ended chan struct{}
}

type ackStream struct {
	grpc.BidiStreamingClient[pb.AckStreamRequest, pb.AckStreamResponse]
	senders map[*origin]bool
}

// send abandons the origin, now or later, if its acks may have been lost.
func (a *acks) send(from *origin, ids []uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open == nil {
		call, err := a.link.messaging.AckStream(a.link.life)
		if err != nil {
			from.abandonOn(err)
			return
		}
		earlier := a.ended
		a.open, a.ended = &ackStream{call, map[*origin]bool{}}, make(chan struct{})
		go a.watch(a.open, earlier, a.ended)
	}
	a.open.senders[from] = true
	// A failure ends the stream, and watch learns the cause.
	_ = a.open.Send(&pb.AckStreamRequest{ConsumerId: from.consumerID, DeliveryIds: ids})
}

// flush returns when the daemon has applied all acks so far, which only the stream's end tells.
func (a *acks) flush(ctx context.Context) error {
	// A send can hold the lock for as long as the daemon does not read.
	flushed := make(chan struct{})
	go func() {
		defer close(flushed)
		a.mu.Lock()
		if a.open != nil {
			_ = a.open.CloseSend()
		}
		ended := a.ended
		a.open = nil
		a.mu.Unlock()
		if ended != nil {
			<-ended
		}
	}()
	select {
	case <-flushed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *acks) watch(stream *ackStream, earlier <-chan struct{}, ended chan<- struct{}) {
	defer close(ended)
	err := readAll(stream, nil, func(*pb.AckStreamResponse) error { return nil })
	a.mu.Lock()
	if a.open == stream {
		a.open = nil
	}
	a.mu.Unlock()
	if err != io.EOF {
		for sender := range stream.senders {
			sender.abandonOn(err)
		}
	}
	if earlier != nil {
		<-earlier
	}
}
