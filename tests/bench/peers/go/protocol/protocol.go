// Package protocol is the Go load programs' side of tests/bench/load.py.
package protocol

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
)

// The flags. Call [flag.Parse] first.
var (
	Address  = flag.String("address", "", "the daemon's")
	DSN      = flag.String("dsn", "", "the broker's")
	Queue    = flag.String("queue", "", "which exists")
	Size     = flag.Int("size", 256, "of a body")
	Window   = flag.Int("window", 1000, "the most unconfirmed")
	Prefetch = flag.Int("prefetch", 250, "the most unacked")
	mode     = flag.String("mode", "", "publish or consume")
)

// Serve does a run for each line of input. consume returns the bytes that it received.
func Serve(publish func(count int), consume func(count int) int) {
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		count, bytes := Must(strconv.Atoi(input.Text())), 0
		if *mode == "publish" {
			publish(count)
		} else {
			bytes = consume(count)
		}
		fmt.Printf("{\"messages\": %d, \"bytes\": %d}\n", count, bytes)
	}
}

// Check ends the program on an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must is Check for a call with a result.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
