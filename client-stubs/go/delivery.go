package sidehare

import (
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

// The daemon keeps less.
const maxReasonBytes = 16 << 10

// Ticket settles one delivery. The first outcome counts, so a handler can choose one and then
// return. No method waits for the daemon: if an outcome is lost, the message comes again.
type Ticket struct {
	origin  *origin
	id      uint64
	settled atomic.Bool
}

func (t *Ticket) ticket() *Ticket { return t }

// Ack says that the message is done.
func (t *Ticket) Ack() {
	if !t.settled.Swap(true) {
		t.origin.ack(t.id)
	}
}

// Retry has it delivered again after the retry strategy's delay, or parked if retries have run out.
func (t *Ticket) Retry(reason string) {
	t.nack(&pb.NackRequest{Action: pb.NackAction_NACK_ACTION_RETRY, Reason: asReason(reason)})
}

// RetryAfter is Retry with another delay.
func (t *Ticket) RetryAfter(delay time.Duration, reason string) {
	t.nack(&pb.NackRequest{Action: pb.NackAction_NACK_ACTION_RETRY, Reason: asReason(reason), Delay: durationpb.New(delay)})
}

// Requeue puts it back at once, without counting an attempt.
func (t *Ticket) Requeue() {
	t.nack(&pb.NackRequest{Action: pb.NackAction_NACK_ACTION_REQUEUE})
}

// Park keeps it for a person.
func (t *Ticket) Park(reason string) {
	t.nack(&pb.NackRequest{Action: pb.NackAction_NACK_ACTION_PARK, Reason: asReason(reason)})
}

// Discard sends it to the queue's dead-letter exchange, or deletes it if there is none.
func (t *Ticket) Discard() {
	t.nack(&pb.NackRequest{Action: pb.NackAction_NACK_ACTION_DISCARD})
}

// Reply answers a request and acks it. If the reply cannot be encoded, the caller gets that error.
func (t *Ticket) Reply(reply Message) {
	message, err := reply.proto()
	if err != nil {
		t.ReplyError(err.Error())
		return
	}
	// The caller may reuse the body.
	t.reply(&pb.ReplyRequest{Result: &pb.ReplyRequest_Message{Message: proto.CloneOf(message)}})
}

// ReplyError fails the caller's request with this text, and acks it.
func (t *Ticket) ReplyError(text string) {
	t.reply(&pb.ReplyRequest{Result: &pb.ReplyRequest_Error{Error: asReason(text)}})
}

func (t *Ticket) nack(request *pb.NackRequest) {
	if !t.settled.Swap(true) {
		t.origin.nack(t.id, request)
	}
}

func (t *Ticket) reply(request *pb.ReplyRequest) {
	if !t.settled.Swap(true) {
		t.origin.reply(t.id, request)
	}
}

func asReason(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxReasonBytes)], "\uFFFD")
}

// Delivery is a message from a queue.
type Delivery struct {
	Received
	Ticket
	// Exchange and RoutingKey are as first published.
	Exchange   string
	RoutingKey string
	// Redelivered means that it may have been delivered before without being settled.
	Redelivered bool
	// Attempt is 1, plus one for each retry.
	Attempt int
}

var (
	deliveriesField  = numberOf(&pb.ConsumeResponse{}, "deliveries")
	deliveryIDField  = numberOf(&pb.Delivery{}, "delivery_id")
	messageField     = numberOf(&pb.Delivery{}, "message")
	exchangeField    = numberOf(&pb.Delivery{}, "exchange")
	routingKeyField  = numberOf(&pb.Delivery{}, "routing_key")
	redeliveredField = numberOf(&pb.Delivery{}, "redelivered")
	attemptField     = numberOf(&pb.Delivery{}, "attempt")
)

// decodeDeliveries returns a ConsumeResponse's deliveries, and the rest of it.
func decodeDeliveries(encoded []byte) ([]*Delivery, *pb.ConsumeResponse, error) {
	count, others := 0, []byte(nil)
	for each := range fieldsOf(encoded) {
		if each.number == deliveriesField {
			count++
		} else {
			others = append(others, each.whole...)
		}
	}
	block, items, previous := make([]Delivery, count), make([]*Delivery, 0, count), &Delivery{}
	for each := range fieldsOf(encoded) {
		if each.number == deliveriesField {
			delivery := &block[len(items)]
			delivery.decode(each.bytes, previous)
			items, previous = append(items, delivery), delivery
		}
	}
	rest := &pb.ConsumeResponse{}
	return items, rest, proto.Unmarshal(others, rest)
}

func (d *Delivery) decode(encoded []byte, previous *Delivery) {
	for each := range fieldsOf(encoded) {
		switch each.number {
		case deliveryIDField:
			d.id = each.varint
		case messageField:
			// Protobuf merges a message that comes in parts.
			if d.encoded == nil {
				d.encoded = each.bytes
			} else {
				d.encoded = append(d.encoded, each.bytes...)
			}
		case exchangeField:
			d.Exchange = sharing(previous.Exchange, each.bytes)
		case routingKeyField:
			d.RoutingKey = sharing(previous.RoutingKey, each.bytes)
		case redeliveredField:
			d.Redelivered = each.varint != 0
		case attemptField:
			d.Attempt = int(each.varint)
		}
	}
}

func sharing(likely string, text []byte) string {
	if likely == string(text) {
		return likely
	}
	return string(text)
}
