package sidehare

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

// Envelope is an event, notification, command or query to send.
type Envelope struct {
	Name string
	// Data is sent as JSON.
	Data any
	// ID is made by the client if empty.
	ID      string
	Headers Table
	// CloudEvent means that Data is a whole CloudEvent, which gives the name and the id.
	CloudEvent bool
	// With a RawContentType, Data is a []byte that is the body as it is.
	RawContentType string
}

func (e *Envelope) proto() (*pb.Envelope, error) {
	headers, err := Fields(e.Headers)
	if err != nil {
		return nil, err
	}
	envelope := &pb.Envelope{Name: e.Name, Id: idOrNew(e.ID), Headers: headers, ContentType: e.RawContentType}
	if e.RawContentType != "" {
		raw, ok := e.Data.([]byte)
		if !ok || e.CloudEvent {
			return nil, invalid("RawContentType needs Data that is a []byte, and no CloudEvent")
		}
		envelope.Format, envelope.Data = pb.EnvelopeFormat_ENVELOPE_FORMAT_RAW, raw
		return envelope, nil
	}
	if e.CloudEvent {
		envelope.Format, envelope.Id = pb.EnvelopeFormat_ENVELOPE_FORMAT_CLOUD_EVENT, e.ID
	}
	envelope.Data, err = encodeJSON(e.Data)
	return envelope, err
}

// EmitEvent reaches one instance of every application that listens, and returns the event's id.
func (c *Client) EmitEvent(ctx context.Context, event Envelope) (string, error) {
	envelope, err := event.proto()
	if err != nil {
		return "", err
	}
	response, err := c.patterns.EmitEvent(ctx, &pb.EmitEventRequest{Event: envelope})
	return response.GetId(), err
}

// EmitNotification reaches every instance that listens now, and returns the notification's id.
func (c *Client) EmitNotification(ctx context.Context, notification Envelope) (string, error) {
	envelope, err := notification.proto()
	if err != nil {
		return "", err
	}
	response, err := c.patterns.EmitNotification(ctx, &pb.EmitNotificationRequest{Notification: envelope})
	return response.GetId(), err
}

// SendCommand reaches one instance of the application target, and returns the command's id.
func (c *Client) SendCommand(ctx context.Context, target string, command Envelope) (string, error) {
	return c.SendCommandAfter(ctx, 0, target, command)
}

// SendCommandAfter has the broker keep the command for a time.
func (c *Client) SendCommandAfter(ctx context.Context, delay time.Duration, target string, command Envelope) (string, error) {
	envelope, err := command.proto()
	if err != nil {
		return "", err
	}
	response, err := c.patterns.SendCommand(ctx, &pb.SendCommandRequest{Target: target, Command: envelope, Delay: durationOrNil(delay)})
	return response.GetId(), err
}

// Query asks the application target, and waits until ctx ends or the daemon's reply_timeout.
func Query[Answer any](ctx context.Context, c *Client, target string, query Envelope) (answer Answer, err error) {
	envelope, err := query.proto()
	if err != nil {
		return answer, err
	}
	response, err := c.patterns.Query(ctx, &pb.QueryRequest{Target: target, Query: envelope})
	if err != nil {
		return answer, err
	}
	if err = decodeData(response.Data, &answer); err != nil {
		err = fmt.Errorf("sidehare: the answer to %q is not of the caller's type: %w", query.Name, err)
	}
	return answer, err
}

// Incoming is an event, notification, command or query that has arrived.
type Incoming[T any] struct {
	Ticket
	Data T
	Name string
	ID   string
	// Matched is the listener's name or pattern that matched.
	Matched string
	// Source is the sender's application name, if it gave one.
	Source      string
	Redelivered bool
	Attempt     int

	envelope *pb.Envelope
}

// Headers converts the headers.
func (i *Incoming[T]) Headers() Table { return toTable(i.envelope.GetHeaders()) }

// Proto has the format, and the data as it came.
func (i *Incoming[T]) Proto() *pb.Envelope { return i.envelope }

// On says what to listen for. Names may be topic patterns. The rest is as in [From].
type On struct {
	Names       []string
	Concurrency uint16
	Prefetch    uint16
}

// ListenEvents is [Client.Consume] for events. One whose data is not a T is parked, since no retry
// would mend it. A T of []byte takes a raw body as it is.
func ListenEvents[T any](ctx context.Context, c *Client, on On, handler func(context.Context, *Incoming[T]) error) (*Consumer, error) {
	return listen(ctx, c, pb.PatternKind_PATTERN_KIND_EVENT, on, handler)
}

// ListenNotifications is [ListenEvents] for notifications.
func ListenNotifications[T any](ctx context.Context, c *Client, on On, handler func(context.Context, *Incoming[T]) error) (*Consumer, error) {
	return listen(ctx, c, pb.PatternKind_PATTERN_KIND_NOTIFICATION, on, handler)
}

// ListenCommands is [ListenEvents] for commands.
func ListenCommands[T any](ctx context.Context, c *Client, on On, handler func(context.Context, *Incoming[T]) error) (*Consumer, error) {
	return listen(ctx, c, pb.PatternKind_PATTERN_KIND_COMMAND, on, handler)
}

// ServeQueries is [Client.Serve] for queries.
func ServeQueries[T, Answer any](ctx context.Context, c *Client, on On, handler func(context.Context, *Incoming[T]) (Answer, error)) (*Consumer, error) {
	return listen(ctx, c, pb.PatternKind_PATTERN_KIND_QUERY, on, func(ctx context.Context, query *Incoming[T]) error {
		answer, err := handler(ctx, query)
		if err == nil {
			query.Reply(JSON(answer))
		}
		return err
	})
}

func listen[T any](ctx context.Context, c *Client, kind pb.PatternKind, on On, handler func(context.Context, *Incoming[T]) error) (*Consumer, error) {
	concurrency := cmp.Or(on.Concurrency, 1)
	request := &pb.ListenRequest{
		Kind: kind, Names: append([]string(nil), on.Names...), Concurrency: uint32(concurrency),
		Prefetch: uint32(on.Prefetch), MaxResponseBytes: maxResponseBytes,
	}
	if err := encodable(request); err != nil {
		return nil, err
	}
	in, err := openInbox[Incoming[T]](ctx, c.link, patternSource[T]{c.link, request}, int(on.Prefetch))
	if err != nil {
		return nil, err
	}
	fail, refuse := (*Ticket).Retry, (*Ticket).Park
	if kind == pb.PatternKind_PATTERN_KIND_QUERY {
		fail, refuse = (*Ticket).ReplyError, (*Ticket).ReplyError
	}
	return startConsumer(ctx, c, in, concurrency, func(ctx context.Context, each *Incoming[T]) error {
		if raw, ok := any(&each.Data).(*[]byte); ok && each.envelope.GetFormat() == pb.EnvelopeFormat_ENVELOPE_FORMAT_RAW {
			*raw = each.envelope.Data
		} else if err := decodeData(each.envelope.GetData(), &each.Data); err != nil {
			err = fmt.Errorf("the data of %q is not of the listener's type: %w", each.Name, err)
			refuse(&each.Ticket, err.Error())
			return err
		}
		return handler(ctx, each)
	}, fail)
}

// decodeData takes no data for null.
func decodeData(data []byte, target any) error {
	if len(data) == 0 {
		return nil
	}
	return json.Unmarshal(data, target)
}

type patternSource[T any] struct {
	link    *link
	request *pb.ListenRequest
}

func (s patternSource[T]) read(ctx context.Context, take func(arrival[Incoming[T]])) error {
	stream, err := pb.NewPatternServiceClient(s.link.conn).Listen(ctx, s.request)
	return readAll(stream, err, func(response *pb.ListenResponse) error {
		items := make([]*Incoming[T], len(response.Deliveries))
		for i, each := range response.Deliveries {
			items[i] = &Incoming[T]{
				Ticket: Ticket{id: each.DeliveryId}, Name: each.Envelope.GetName(), ID: each.Envelope.GetId(),
				Matched: each.Matched, Source: each.Source, Redelivered: each.Redelivered,
				Attempt: int(each.Attempt), envelope: each.Envelope,
			}
		}
		take(arrival[Incoming[T]]{consumerID: response.ConsumerId, items: items, revoked: response.RevokedIds})
		return nil
	})
}

func (patternSource[T]) ended(*Incoming[T], error) bool { return false }
