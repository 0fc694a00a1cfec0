// Our client, used as its README shows.
package main

import (
	"context"
	"flag"

	sidehare "github.com/sidehare/sidehare/client-stubs/go"
	load "github.com/sidehare/sidehare/tests/bench/peers/go/protocol"
)

func main() {
	flag.Parse()
	ctx := context.Background()
	client := load.Must(sidehare.Connect(ctx, sidehare.Options{Address: *load.Address, MaxBufferedMessages: *load.Window}))
	body := make([]byte, *load.Size)

	publish := func(count int) {
		for range count {
			if *load.Window == 1 {
				load.Must(client.Publish(ctx, sidehare.To{Queue: *load.Queue}, sidehare.Message{Body: body}))
			} else {
				load.Must(client.Send(ctx, sidehare.To{Queue: *load.Queue}, sidehare.Message{Body: body}))
			}
		}
		load.Check(client.Flush(ctx))
	}
	consume := func(count int) (received int) {
		running, stop := context.WithCancel(ctx)
		defer stop()
		from := sidehare.From{Queue: *load.Queue, Prefetch: uint16(*load.Prefetch)}
		consumer := load.Must(client.Consume(running, from, func(_ context.Context, delivery *sidehare.Delivery) error {
			received += len(delivery.Body())
			if count--; count == 0 {
				stop()
			}
			return nil
		}))
		load.Check(consumer.Wait())
		return received
	}
	load.Serve(publish, consume)
	load.Check(client.Close())
}
