package sidehare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

// From says what to consume and how, as ConsumeRequest in messaging.proto does.
type From struct {
	Queue     string
	Transport string
	Bus       string
	// Concurrency is how many handlers run at once. By default one does, in the queue's order.
	Concurrency uint16
	// Prefetch is the most unsettled deliveries. Quick handlers are much faster with a few hundred.
	Prefetch    uint16
	Declare     *pb.Topology
	Exclusive   bool
	ConsumerTag string
	Arguments   Table
	AckTimeout  time.Duration
}

// Consume runs handler for each delivery. Returning nil acks it. An error or a panic is logged and
// retried, with its text as the reason. For another outcome, see [Ticket].
//
// It returns once the consumer is live. The end of ctx stops the consumer. A handler's context has
// ctx's values, and ends only if [Client.Shutdown] runs out of time. On the sync transport, a
// handler must publish with that context.
func (c *Client) Consume(ctx context.Context, from From, handler func(context.Context, *Delivery) error) (*Consumer, error) {
	return c.consume(ctx, from, handler, (*Ticket).Retry)
}

// Serve is Consume for requests: the caller gets the handler's reply, or the text of its error.
func (c *Client) Serve(ctx context.Context, from From, handler func(context.Context, *Delivery) (Message, error)) (*Consumer, error) {
	return c.consume(ctx, from, func(ctx context.Context, request *Delivery) error {
		reply, err := handler(ctx, request)
		if err == nil {
			request.Reply(reply)
		}
		return err
	}, (*Ticket).ReplyError)
}

func (c *Client) consume(ctx context.Context, from From, handler func(context.Context, *Delivery) error, fail func(*Ticket, string)) (*Consumer, error) {
	from.Concurrency = cmp.Or(from.Concurrency, 1)
	in, err := c.openQueue(ctx, from)
	if err != nil {
		return nil, err
	}
	return startConsumer(ctx, c, in, from.Concurrency, handler, fail)
}

func (c *Client) openQueue(ctx context.Context, from From) (*inbox[Delivery, *Delivery], error) {
	arguments, err := Fields(from.Arguments)
	request := proto.CloneOf(&pb.ConsumeRequest{
		Queue: from.Queue, Transport: from.Transport, Bus: from.Bus, Declare: from.Declare,
		Concurrency: uint32(from.Concurrency), Prefetch: uint32(from.Prefetch),
		Exclusive: from.Exclusive, ConsumerTag: from.ConsumerTag, Arguments: arguments,
		AckTimeout: durationOrNil(from.AckTimeout), MaxResponseBytes: maxResponseBytes,
	})
	if err = cmp.Or(err, encodable(request)); err != nil {
		return nil, err
	}
	return openInbox[Delivery](ctx, c.link, &queueSource{link: c.link, first: request}, int(from.Prefetch))
}

// Consumer is a handler at work.
type Consumer struct {
	inbox interface {
		stop()
		whyStopped() error
		queueName() string
	}
	finished chan struct{}
}

// Queue is the queue's name, which is of use when it is generated.
func (c *Consumer) Queue() string { return c.inbox.queueName() }

// Stop starts no more handlers, and returns at once.
func (c *Consumer) Stop() { c.inbox.stop() }

// Wait returns when the consumer has stopped and its outcomes are sent. The error is the daemon's
// refusal, if that is what stopped it.
func (c *Consumer) Wait() error {
	<-c.finished
	if err := c.inbox.whyStopped(); err != ErrClosed {
		return err
	}
	return nil
}

// Close is Stop and Wait, so the consumer's own handler must not call it.
func (c *Consumer) Close() error {
	c.Stop()
	return c.Wait()
}

// supervise closes the inbox once it has stopped and work has returned.
func supervise[T any, P item[T]](ctx context.Context, c *Client, in *inbox[T, P], work func()) (*Consumer, error) {
	consumer := &Consumer{in, make(chan struct{})}
	if !c.track(consumer) {
		in.close()
		return nil, ErrClosed
	}
	go func() {
		defer close(consumer.finished)
		defer c.forget(consumer)
		defer context.AfterFunc(ctx, in.stop)()
		work()
		in.close()
	}()
	return consumer, nil
}

func startConsumer[T any, P item[T]](ctx context.Context, c *Client, in *inbox[T, P], count uint16, handler func(context.Context, *T) error, fail func(*Ticket, string)) (*Consumer, error) {
	return supervise(ctx, c, in, func() {
		handling, cancel := context.WithCancel(context.WithValue(context.WithoutCancel(ctx), syncTypeKey{}, &in.syncType))
		defer cancel()
		defer context.AfterFunc(c.link.life, cancel)()
		var workers sync.WaitGroup
		for range count {
			workers.Go(func() {
				for {
					each, err := in.next(context.Background())
					if err != nil {
						return
					}
					handle[T, P](handling, c.link, each, handler, fail)
				}
			})
		}
		workers.Wait()
	})
}

func handle[T any, P item[T]](ctx context.Context, link *link, each *T, handler func(context.Context, *T) error, fail func(*Ticket, string)) {
	ticket := P(each).ticket()
	defer func() {
		if cause := recover(); cause != nil {
			link.log.Error("sidehare: a handler panicked", "panic", cause, "stack", string(debug.Stack()))
			fail(ticket, fmt.Sprint("panic: ", cause))
		}
	}()
	if err := handler(ctx, each); err != nil {
		link.log.Error("sidehare: a handler failed", "error", err)
		fail(ticket, err.Error())
	} else {
		ticket.Ack()
	}
}

// Receiver gives deliveries that the caller settles.
type Receiver struct {
	inbox    *inbox[Delivery, *Delivery]
	consumer *Consumer
}

// Receive returns once the receiver is live. The end of ctx closes it.
func (c *Client) Receive(ctx context.Context, from From) (*Receiver, error) {
	in, err := c.openQueue(ctx, from)
	if err != nil {
		return nil, err
	}
	consumer, err := supervise(ctx, c, in, func() { <-in.running.Done() })
	if err != nil {
		return nil, err
	}
	return &Receiver{in, consumer}, nil
}

// Next waits for a delivery. Once the receiver is closed, it returns [ErrClosed].
func (r *Receiver) Next(ctx context.Context) (*Delivery, error) { return r.inbox.next(ctx) }

// All yields deliveries until the receiver is closed, or ends with one error.
func (r *Receiver) All(ctx context.Context) iter.Seq2[*Delivery, error] {
	return func(yield func(*Delivery, error) bool) {
		for {
			delivery, err := r.Next(ctx)
			if errors.Is(err, ErrClosed) || !yield(delivery, err) || err != nil {
				return
			}
		}
	}
}

// Queue is the queue's name, which is of use when it is generated.
func (r *Receiver) Queue() string { return r.consumer.Queue() }

// Close sends the last outcomes, and puts back whatever is unsettled.
func (r *Receiver) Close() error { return r.consumer.Close() }
