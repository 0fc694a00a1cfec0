// The Go client's conformance driver. ../../README.md gives the protocol.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"google.golang.org/genproto/googleapis/rpc/code"

	sidehare "github.com/sidehare/sidehare/client-stubs/go"
	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

type order struct {
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
}

var (
	output       sync.Mutex
	made         sync.Map // Clients and consumers, by the id of their command.
	settlers     sync.Map // A func(*outcome) for each delivery.
	lastDelivery atomic.Int64
)

func main() {
	for input := json.NewDecoder(os.Stdin); ; {
		c := &command{}
		err := input.Decode(c)
		if err == io.EOF {
			return
		}
		check(err)
		go func() {
			if result, err := c.run(context.Background()); err != nil {
				c.say("error", object{"code": codeOf(err), "message": err.Error()})
			} else {
				c.say("result", result)
			}
		}()
	}
}

func (c *command) say(kind string, value any) {
	output.Lock()
	defer output.Unlock()
	check(json.NewEncoder(os.Stdout).Encode(object{"id": c.ID, kind: value}))
}

func codeOf(err error) string {
	if err == nil {
		return "OK"
	} else if typed := (*sidehare.Error)(nil); errors.As(err, &typed) {
		return code.Code(typed.Code).String()
	}
	return "UNTYPED"
}

func find[T any](among *sync.Map, id int) T {
	found, _ := among.Load(id)
	return found.(T)
}

func (c *command) keep(closer io.Closer, err error) (any, error) {
	made.Store(c.ID, closer)
	return nil, err
}

func (c *command) run(ctx context.Context) (any, error) {
	if c.Op == "connect" {
		return c.keep(sidehare.Connect(ctx, sidehare.Options{
			Address: c.Address, Token: c.Token, TLS: c.TLS.config(), MaxBufferedMessages: c.MaxBuffered,
			ConnectTimeout: c.ConnectTimeout.duration(), PublishTimeout: c.PublishTimeout.duration(),
		}))
	}
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout.duration())
		defer cancel()
	}
	client := find[*sidehare.Client](&made, c.Client)
	envelope := sidehare.Envelope{Name: c.Name, Data: c.JSON}
	switch c.Op {
	case "close":
		return nil, client.Close()
	case "publish":
		return client.Publish(ctx, c.Message.to(), c.Message.content())
	case "publish_each":
		return c.publishEach(ctx, client)
	case "publish_many":
		return c.publishMany(ctx, client), nil
	case "flush":
		return nil, client.Flush(ctx)
	case "consume":
		return c.keep(client.Consume(ctx, c.from(), func(ctx context.Context, delivery *sidehare.Delivery) error {
			_, err := c.handle(ctx, client, &delivery.Ticket, describeDelivery(delivery))
			return err
		}))
	case "serve":
		return c.keep(client.Serve(ctx, c.from(), func(ctx context.Context, delivery *sidehare.Delivery) (sidehare.Message, error) {
			reply, err := c.handle(ctx, client, &delivery.Ticket, describeDelivery(delivery))
			return reply.content(), err
		}))
	case "iterate":
		return c.keep(c.iterate(ctx, client))
	case "listen":
		return c.keep(c.listen(ctx, client))
	case "settle":
		find[func(*outcome)](&settlers, c.Delivery)(c.Outcome)
		return nil, nil
	case "stop":
		return nil, find[io.Closer](&made, c.Consumer).Close()
	case "request":
		reply, err := client.Request(ctx, c.Message.to(), c.Message.content())
		return describe(reply), err
	case "emit_event":
		return client.EmitEvent(ctx, envelope)
	case "emit_notification":
		return client.EmitNotification(ctx, envelope)
	case "send_command":
		return client.SendCommand(ctx, c.Target, envelope)
	case "query":
		return sidehare.Query[any](ctx, client, c.Target, envelope)
	case "declare":
		response, err := client.Admin().Declare(ctx, &pb.DeclareRequest{Topology: c.Topology})
		return response.GetQueueNames(), err
	case "delete_queue":
		return client.Admin().DeleteQueue(ctx, &pb.DeleteQueueRequest{Queue: c.Queue, Force: true})
	case "get_queue":
		response, err := client.Admin().GetQueue(ctx, &pb.GetQueueRequest{Queue: c.Queue})
		return response.GetReadyMessages(), err
	}
	panic("unknown op " + c.Op)
}

func (c *command) publishEach(ctx context.Context, client *sidehare.Client) (results []object, err error) {
	receipts := make([]sidehare.Receipt, len(c.Messages))
	for i, each := range c.Messages {
		if receipts[i], err = client.Send(ctx, each.to(), each.content()); err != nil {
			return nil, err
		}
		c.say("event", "accepted")
	}
	for _, receipt := range receipts {
		results = append(results, object{"code": codeOf(receipt.Wait(ctx)), "id": receipt.ID})
	}
	return results, nil
}

func (c *command) publishMany(ctx context.Context, client *sidehare.Client) (codes []string) {
	var messages []sidehare.Outgoing
	for _, each := range c.Messages {
		messages = append(messages, sidehare.Outgoing{To: each.to(), Message: each.content()})
	}
	for _, err := range client.PublishMany(ctx, messages) {
		codes = append(codes, codeOf(err))
	}
	return codes
}

func (c *command) iterate(ctx context.Context, client *sidehare.Client) (*sidehare.Receiver, error) {
	receiver, err := client.Receive(ctx, c.from())
	if err != nil {
		return nil, err
	}
	go func() {
		for delivery, err := range receiver.All(ctx) {
			check(err)
			c.announce(describeDelivery(delivery), func(chosen *outcome) {
				chosen.ask(&delivery.Ticket)
				delivery.Ack()
			})
		}
	}()
	return receiver, nil
}

func (c *command) listen(ctx context.Context, client *sidehare.Client) (*sidehare.Consumer, error) {
	on := sidehare.On{Names: c.Names}
	answer := func(ctx context.Context, each *sidehare.Incoming[order]) (json.RawMessage, error) {
		reply, err := c.handle(ctx, client, &each.Ticket, object{"name": each.Name, "source": each.Source, "attempt": each.Attempt, "json": each.Data})
		return reply.JSON, err
	}
	handler := func(ctx context.Context, each *sidehare.Incoming[order]) error {
		_, err := answer(ctx, each)
		return err
	}
	switch c.Kind {
	case "event":
		return sidehare.ListenEvents(ctx, client, on, handler)
	case "notification":
		return sidehare.ListenNotifications(ctx, client, on, handler)
	case "command":
		return sidehare.ListenCommands(ctx, client, on, handler)
	}
	return sidehare.ServeQueries(ctx, client, on, answer)
}

func (c *command) announce(event object, settle func(*outcome)) {
	number := int(lastDelivery.Add(1))
	settlers.Store(number, settle)
	event["delivery"] = number
	c.say("event", event)
}

// handle is the body of every handler. A consumer's "throw" panics; any other returns an error.
func (c *command) handle(ctx context.Context, client *sidehare.Client, ticket *sidehare.Ticket, event object) (message, error) {
	brought := make(chan *outcome, 1)
	c.announce(event, func(chosen *outcome) { brought <- chosen })
	chosen := c.Outcome
	if chosen == nil {
		chosen = <-brought
	}
	if first := chosen.Publish; first != nil {
		_, err := client.Publish(ctx, first.to(), first.content())
		if err = errors.Join(err, client.Flush(ctx)); err != nil {
			return message{}, err
		}
	}
	if chosen.Do == "throw" && c.Op == "consume" {
		panic(chosen.Reason)
	} else if chosen.Do == "throw" {
		return message{}, errors.New(chosen.Reason)
	}
	chosen.ask(ticket)
	return chosen.message, nil
}

func (o *outcome) ask(ticket *sidehare.Ticket) {
	switch {
	case o.Do == "retry" && o.Delay > 0:
		ticket.RetryAfter(o.Delay.duration(), o.Reason)
	case o.Do == "retry":
		ticket.Retry(o.Reason)
	case o.Do == "park":
		ticket.Park(o.Reason)
	case o.Do == "requeue":
		ticket.Requeue()
	case o.Do == "discard":
		ticket.Discard()
	}
}
