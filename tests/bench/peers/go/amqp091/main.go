// amqp091-go, with confirms pipelined and cumulative acks.
package main

import (
	"flag"
	"log"

	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"

	load "github.com/sidehare/sidehare/tests/bench/peers/go/protocol"
)

func main() {
	flag.Parse()
	connection := load.Must(amqp.Dial(*load.DSN))
	channel := load.Must(connection.Channel())
	load.Check(channel.Confirm(false))
	load.Check(channel.Qos(*load.Prefetch, 0, false))
	confirms := channel.NotifyPublish(make(chan amqp.Confirmation, *load.Window))
	body := make([]byte, *load.Size)

	publish := func(count int) {
		for sent, confirmed := 0, 0; confirmed < count; {
			if sent < count && sent-confirmed < *load.Window {
				message := amqp.Publishing{Body: body, DeliveryMode: amqp.Persistent, MessageId: uuid.NewString()}
				load.Check(channel.Publish("", *load.Queue, true, false, message))
				sent++
			} else if (<-confirms).Ack {
				confirmed++
			} else {
				log.Fatal("a message was not confirmed")
			}
		}
	}
	consume := func(count int) (received int) {
		deliveries := load.Must(channel.Consume(*load.Queue, "load", false, false, false, false, nil))
		for taken := 1; taken <= count; taken++ {
			delivery := <-deliveries
			received += len(delivery.Body)
			if taken%max(1, *load.Prefetch/4) == 0 || taken == count {
				load.Check(delivery.Ack(true))
			}
		}
		load.Check(channel.Cancel("load", false))
		return received
	}
	load.Serve(publish, consume)
	load.Check(connection.Close())
}
