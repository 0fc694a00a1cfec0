package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"time"

	sidehare "github.com/sidehare/sidehare/client-stubs/go"
	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

type object = map[string]any

type millis int64

func (m millis) duration() time.Duration { return time.Duration(m) * time.Millisecond }

type command struct {
	ID, Client, Consumer, Delivery int
	Op, Address, Token             string
	Queue, Kind, Name, Target      string
	Names                          []string
	TLS                            *tlsFiles
	ConnectTimeout                 millis `json:"connect_timeout_ms"`
	PublishTimeout                 millis `json:"publish_timeout_ms"`
	AckTimeout                     millis `json:"ack_timeout_ms"`
	Timeout                        millis `json:"timeout_ms"`
	MaxBuffered                    int    `json:"max_buffered_messages"`
	Concurrency, Prefetch          uint16
	Message                        message
	Messages                       []message
	Outcome                        *outcome
	Arguments, JSON                json.RawMessage
	Declare, Topology              *pb.Topology
}

type tlsFiles struct {
	CA         string `json:"ca_file"`
	Cert       string `json:"cert_file"`
	Key        string `json:"key_file"`
	ServerName string `json:"server_name"`
}

func (f *tlsFiles) config() *tls.Config {
	if f == nil {
		return nil
	}
	config := &tls.Config{ServerName: f.ServerName, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(must(os.ReadFile(f.CA)))
	if f.Cert != "" {
		config.Certificates = []tls.Certificate{must(tls.LoadX509KeyPair(f.Cert, f.Key))}
	}
	return config
}

type message struct {
	Text                  *string
	JSON, Headers         json.RawMessage
	Bytes                 []byte
	Queue, Exchange, Type string
	Priority              uint8
	RoutingKey            string `json:"routing_key"`
	AllowUnroutable       bool   `json:"allow_unroutable"`
	Delay                 millis `json:"delay_ms"`
	TTL                   millis `json:"ttl_ms"`
	MessageID             string `json:"message_id"`
	CorrelationID         string `json:"correlation_id"`
}

type outcome struct {
	message
	Do, Reason string
	Publish    *message
}

func (m message) to() sidehare.To {
	return sidehare.To{
		Queue: m.Queue, Exchange: m.Exchange, RoutingKey: m.RoutingKey,
		AllowUnroutable: m.AllowUnroutable, Delay: m.Delay.duration(),
	}
}

func (m message) content() sidehare.Message {
	content := sidehare.Message{Body: m.Bytes}
	if m.Text != nil {
		content = sidehare.Text(*m.Text)
	} else if m.JSON != nil {
		content = sidehare.JSON(m.JSON)
	}
	content.Type, content.ID, content.CorrelationID = m.Type, m.MessageID, m.CorrelationID
	content.Priority, content.TTL, content.Headers = m.Priority, m.TTL.duration(), table(m.Headers)
	return content
}

func (c *command) from() sidehare.From {
	return sidehare.From{
		Queue: c.Queue, Declare: c.Declare, Concurrency: c.Concurrency, Prefetch: c.Prefetch,
		AckTimeout: c.AckTimeout.duration(), Arguments: table(c.Arguments),
	}
}

func table(written json.RawMessage) (values sidehare.Table) {
	if written == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(written))
	decoder.UseNumber()
	check(decoder.Decode(&values))
	return convert(values, toNative).(object)
}

// convert applies change to a value and to everything in it.
func convert(value any, change func(any) any) any {
	switch value := value.(type) {
	case object:
		for name, each := range value {
			value[name] = convert(each, change)
		}
	case []any:
		for i, each := range value {
			value[i] = convert(each, change)
		}
	}
	return change(value)
}

func toNative(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		return must(value.Float64())
	case object:
		if text, ok := value["base64"].(string); ok {
			return must(base64.StdEncoding.DecodeString(text))
		} else if text, ok := value["timestamp"].(string); ok {
			return must(time.Parse(time.RFC3339, text))
		}
	}
	return value
}

func toWritten(value any) any {
	switch value := value.(type) {
	case []byte:
		return object{"base64": value}
	case time.Time:
		return object{"timestamp": value}
	}
	return value
}

func describe(received sidehare.Received) object {
	described := object{
		"bytes": base64.StdEncoding.EncodeToString(received.Body()), "type": received.Type(),
		"content_type": received.ContentType(), "message_id": received.ID(),
		"correlation_id": received.CorrelationID(), "headers": convert(received.Headers(), toWritten),
	}
	if received.ContentType() == "application/json" {
		var value any
		check(received.JSON(&value))
		described["json"] = value
	} else if strings.HasPrefix(received.ContentType(), "text/") {
		described["text"] = received.Text()
	}
	return described
}

func describeDelivery(delivery *sidehare.Delivery) object {
	described := describe(delivery.Received)
	described["exchange"], described["routing_key"] = delivery.Exchange, delivery.RoutingKey
	described["redelivered"], described["attempt"] = delivery.Redelivered, delivery.Attempt
	return described
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
