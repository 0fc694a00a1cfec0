// Command dapr is a load program (see tests/bench/load.py) for Dapr's RabbitMQ
// pub/sub component. It calls the component in-process, which spares it the gRPC
// hop of a Dapr sidecar. It publishes from as many callers as the window.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/dapr/components-contrib/metadata"
	"github.com/dapr/components-contrib/pubsub"
	"github.com/dapr/components-contrib/pubsub/rabbitmq"
	"github.com/dapr/kit/logger"
	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	mode     = flag.String("mode", "", "publish or consume")
	dsn      = flag.String("dsn", "", "of the broker")
	queue    = flag.String("queue", "", "an existing queue")
	size     = flag.Int("size", 0, "bytes in a body")
	window   = flag.Int("window", 1, "the number of callers")
	prefetch = flag.String("prefetch", "1", "the most unsettled deliveries")
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// bindQueue feeds the queue from an exchange of the same name, since the
// component publishes only to exchanges.
func bindQueue() *amqp.Channel {
	connection, err := amqp.Dial(*dsn)
	check(err)
	channel, err := connection.Channel()
	check(err)
	check(channel.ExchangeDeclare(*queue, amqp.ExchangeFanout, true, false, false, false, nil))
	check(channel.QueueBind(*queue, "", *queue, false, nil))
	return channel
}

// publish returns how many messages the component reported as sent.
func publish(component pubsub.PubSub, count int64) int64 {
	body := make([]byte, *size)
	var taken, sent atomic.Int64
	var callers sync.WaitGroup
	for range *window {
		callers.Go(func() {
			for taken.Add(1) <= count {
				check(component.Publish(context.Background(), &pubsub.PublishRequest{
					Topic:    *queue,
					Data:     body,
					Metadata: map[string]string{"messageID": uuid.NewString()},
				}))
				sent.Add(1)
			}
		})
	}
	callers.Wait()
	return sent.Load()
}

// consume closes the component after count messages, since nothing else ends
// its consumer. It returns their bytes.
func consume(component pubsub.PubSub, channel *amqp.Channel, count int64) (bytes int64) {
	done := make(chan struct{})
	request := pubsub.SubscribeRequest{Topic: *queue, Metadata: map[string]string{"queueName": *queue}}
	check(component.Subscribe(context.Background(), request,
		func(_ context.Context, message *pubsub.NewMessage) error {
			bytes += int64(len(message.Data))
			if count--; count == 0 {
				close(done)
			}
			return nil
		}))
	<-done
	check(component.Close())
	// Nothing tells when the last ack has gone, so the close may overtake it.
	left, err := channel.QueuePurge(*queue, false)
	check(err)
	if left > 1 {
		log.Fatalf("%d messages were not acked", left)
	}
	return bytes
}

func connect() pubsub.PubSub {
	// The log would go to standard output, which belongs to the driver.
	componentLog := logger.NewLogger("bench")
	componentLog.SetOutput(os.Stderr)
	component := rabbitmq.NewRabbitMQ(componentLog)
	check(component.Init(context.Background(), pubsub.Metadata{Base: metadata.Base{
		Properties: map[string]string{
			"connectionString":  *dsn,
			"publisherConfirm":  "true",
			"deliveryMode":      "2",
			"durable":           "true",
			"deletedWhenUnused": "false",
			"concurrencyMode":   "single",
			"prefetchCount":     *prefetch,
		},
	}}))
	return component
}

func main() {
	flag.Parse()
	channel := bindQueue()
	component := connect()
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		count, err := strconv.ParseInt(lines.Text(), 10, 64)
		check(err)
		switch *mode {
		case "publish":
			fmt.Printf("{\"messages\": %d}\n", publish(component, count))
		case "consume":
			fmt.Printf("{\"messages\": %d, \"bytes\": %d}\n", count, consume(component, channel, count))
			component = connect()
		default:
			log.Fatal("--mode must be publish or consume")
		}
	}
	check(component.Close())
}
