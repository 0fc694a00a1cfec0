package sidehare

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

// Message is a body with its properties, which message.proto describes.
type Message struct {
	Body            []byte
	Headers         Table
	Type            string
	ContentType     string
	ContentEncoding string
	// ID is made by the client if empty.
	ID            string
	CorrelationID string
	ReplyTo       string
	AppID         string
	UserID        string
	Transient     bool
	Priority      uint8
	TTL           time.Duration
	Timestamp     time.Time

	unencodable error
}

// Text makes a message of text.
func Text(text string) Message {
	return Message{Body: []byte(text), ContentType: "text/plain; charset=utf-8"}
}

// JSON makes a message of a value. If it cannot be encoded, sending the message fails.
func JSON(value any) Message {
	body, err := encodeJSON(value)
	return Message{Body: body, ContentType: "application/json", unencodable: err}
}

// To says where a message goes, as PublishRequest in messaging.proto does. The zero value leaves
// it to the daemon's routing for the message's type.
type To struct {
	Queue    string
	Exchange string
	// RoutingKey is by default the message's type. EmptyRoutingKey sends "" instead.
	RoutingKey      string
	EmptyRoutingKey bool
	Transport       string
	Bus             string
	Delay           time.Duration
	// AllowUnroutable and RequireRoute each override the exchange's setting.
	AllowUnroutable bool
	RequireRoute    bool
}

func (m *Message) proto() (*pb.Message, error) {
	if m.unencodable != nil {
		return nil, m.unencodable
	}
	headers, err := Fields(m.Headers)
	message := &pb.Message{
		Body: m.Body, Headers: headers, Type: m.Type, ContentType: m.ContentType,
		ContentEncoding: m.ContentEncoding, MessageId: idOrNew(m.ID), CorrelationId: m.CorrelationID,
		ReplyTo: m.ReplyTo, AppId: m.AppID, UserId: m.UserID, Transient: m.Transient,
		Priority: uint32(m.Priority), Ttl: durationOrNil(m.TTL),
	}
	if !m.Timestamp.IsZero() {
		message.Timestamp = timestamppb.New(m.Timestamp)
	}
	return message, err
}

func (to *To) request(m *Message) (*pb.PublishRequest, error) {
	message, err := m.proto()
	request := &pb.PublishRequest{Message: message, Transport: to.Transport, Bus: to.Bus, Delay: durationOrNil(to.Delay)}
	switch {
	case to.Queue != "" && to.Exchange != "":
		return nil, invalid("both queue %q and exchange %q are given; choose one", to.Queue, to.Exchange)
	case to.AllowUnroutable && to.RequireRoute:
		return nil, invalid("both AllowUnroutable and RequireRoute are set; choose one")
	case to.RoutingKey != "" && to.EmptyRoutingKey:
		return nil, invalid("both RoutingKey and EmptyRoutingKey are set; choose one")
	case to.Queue != "":
		request.Destination = &pb.PublishRequest_Queue{Queue: to.Queue}
	case to.Exchange != "":
		request.Destination = &pb.PublishRequest_Exchange{Exchange: to.Exchange}
	}
	if to.RoutingKey != "" || to.EmptyRoutingKey {
		key := to.RoutingKey
		request.RoutingKey = &key
	}
	if to.AllowUnroutable || to.RequireRoute {
		allow := to.AllowUnroutable
		request.AllowUnroutable = &allow
	}
	return request, err
}

// Received is a message that has arrived. Nothing is decoded until it is asked for.
type Received struct {
	encoded []byte
}

var (
	bodyField          = numberOf(&pb.Message{}, "body")
	idField            = numberOf(&pb.Message{}, "message_id")
	typeField          = numberOf(&pb.Message{}, "type")
	contentTypeField   = numberOf(&pb.Message{}, "content_type")
	correlationIDField = numberOf(&pb.Message{}, "correlation_id")
)

// Body shares its memory with the messages that arrived with it. Keeping it keeps them all, so
// clone one that is to be kept for long.
func (r Received) Body() []byte { return r.get(bodyField) }

func (r Received) Text() string          { return string(r.Body()) }
func (r Received) ID() string            { return string(r.get(idField)) }
func (r Received) Type() string          { return string(r.get(typeField)) }
func (r Received) ContentType() string   { return string(r.get(contentTypeField)) }
func (r Received) CorrelationID() string { return string(r.get(correlationIDField)) }
func (r Received) Headers() Table        { return toTable(r.properties().Headers) }

// JSON decodes the body into target.
func (r Received) JSON(target any) error { return json.Unmarshal(r.Body(), target) }

// Proto decodes every property.
func (r Received) Proto() *pb.Message {
	message := r.properties()
	message.Body = r.Body()
	return message
}

func (r Received) properties() *pb.Message {
	message := &pb.Message{}
	for each := range fieldsOf(r.encoded) {
		if each.number != bodyField {
			// The daemon delivers only valid text, and no deep nesting.
			_ = proto.UnmarshalOptions{Merge: true}.Unmarshal(each.whole, message)
		}
	}
	return message
}

func (r Received) get(number protowire.Number) (last []byte) {
	for each := range fieldsOf(r.encoded) {
		if each.number == number {
			last = each.bytes
		}
	}
	return last
}

func encodeJSON(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, invalid("%v", err)
	}
	return data, nil
}

func idOrNew(id string) string {
	if id != "" {
		return id
	}
	return uuid.NewString()
}

func durationOrNil(length time.Duration) *durationpb.Duration {
	if length == 0 {
		return nil
	}
	return durationpb.New(length)
}
