// Package sidehare publishes and consumes messages through a Sidehare daemon.
package sidehare

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

// Client is safe for concurrent use, and outlives restarts of the daemon. One is enough for a
// program.
type Client struct {
	link      *link
	lanes     *lanes
	messaging pb.MessagingServiceClient
	patterns  pb.PatternServiceClient
	admin     pb.AdminServiceClient

	mu        sync.Mutex
	consumers map[*Consumer]bool
	closing   bool
}

// Connect waits for a daemon that is still starting. ctx bounds only that wait.
func Connect(ctx context.Context, options Options) (*Client, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	link, err := openLink(ctx, options)
	if err != nil {
		return nil, err
	}
	declared := &declarations{link: link, known: map[string]bool{}}
	return &Client{
		link:      link,
		lanes:     startLanes(func() *publisher { return startPublisher(link, declared.restore) }),
		messaging: pb.NewMessagingServiceClient(link),
		patterns:  pb.NewPatternServiceClient(link),
		admin:     pb.NewAdminServiceClient(declared),
		consumers: map[*Consumer]bool{},
	}, nil
}

// Publish returns the message's id on the broker's confirm. Concurrent calls share batches. If ctx
// ends after the client has taken the message, it is still sent.
func (c *Client) Publish(ctx context.Context, to To, message Message) (string, error) {
	receipt, err := c.send(ctx, &to, &message, true)
	if err != nil {
		return "", err
	}
	return receipt.ID, receipt.Wait(ctx)
}

// Send publishes without waiting for the confirm. It waits only while the buffer is full, and
// keeps no reference to the message. [Receipt.Wait] or [Client.Flush] gives the outcome.
func (c *Client) Send(ctx context.Context, to To, message Message) (Receipt, error) {
	return c.send(ctx, &to, &message, false)
}

func (c *Client) send(ctx context.Context, to *To, message *Message, watched bool) (Receipt, error) {
	request, err := to.request(message)
	if err != nil {
		return Receipt{}, err
	}
	return c.lanes.current(ctx).send(ctx, request, watched)
}

// Outgoing is a message and where it goes.
type Outgoing struct {
	To      To
	Message Message
}

// PublishMany publishes in order. Each message succeeds or fails alone, and has its outcome at its
// own index in the result; [errors.Join] makes one error of them.
func (c *Client) PublishMany(ctx context.Context, messages []Outgoing) []error {
	receipts, outcomes := make([]Receipt, len(messages)), make([]error, len(messages))
	for i, each := range messages {
		receipts[i], outcomes[i] = c.send(ctx, &each.To, &each.Message, true)
	}
	for i, receipt := range receipts {
		if outcomes[i] == nil {
			outcomes[i] = receipt.Wait(ctx)
		}
	}
	return outcomes
}

// Flush waits for the outcome of everything sent so far. It returns the first failure since the
// last Flush that no [Receipt.Wait] has returned.
func (c *Client) Flush(ctx context.Context) error {
	return c.lanes.flush(ctx)
}

// Request waits for the reply, until ctx ends or the daemon's reply_timeout.
func (c *Client) Request(ctx context.Context, to To, message Message) (Received, error) {
	request, err := to.request(&message)
	if err != nil {
		return Received{}, err
	}
	response, err := c.messaging.Request(ctx, &pb.RequestRequest{Publish: request})
	if err != nil {
		return Received{}, err
	}
	encoded, err := proto.Marshal(response.Reply)
	return Received{encoded}, err
}

// Admin is the generated stub. What is declared through it is declared again after a restart of
// the daemon, until it is deleted or unbound through it.
func (c *Client) Admin() pb.AdminServiceClient {
	return c.admin
}

// Close stops the consumers, waits for running handlers, and flushes. So a handler must not call it.
func (c *Client) Close() error {
	return c.Shutdown(context.Background())
}

// Shutdown is Close with a limit. When ctx ends, so do the handlers' contexts: unsettled
// deliveries go back to their queues, and pending publishes fail.
func (c *Client) Shutdown(ctx context.Context) error {
	defer c.link.close()
	c.mu.Lock()
	c.closing = true
	consumers := slices.Collect(maps.Keys(c.consumers))
	c.mu.Unlock()
	for _, consumer := range consumers {
		consumer.Stop()
	}
	var late error
	for _, consumer := range consumers {
		select {
		case <-consumer.finished:
		case <-ctx.Done():
			late = typed(ctx.Err())
		}
	}
	return cmp.Or(c.lanes.close(ctx), late)
}

func (c *Client) track(consumer *Consumer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closing {
		c.consumers[consumer] = true
	}
	return !c.closing
}

func (c *Client) forget(consumer *Consumer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.consumers, consumer)
}
