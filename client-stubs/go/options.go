package sidehare

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"os"
	"strings"
	"time"
)

// Options says how to reach the daemon. The zero value suits a daemon on the same machine.
type Options struct {
	// Address is "unix:PATH" or "HOST:PORT". By default it is $SIDEHARE_ADDRESS, or else the first
	// socket that answers in $XDG_RUNTIME_DIR and /run/sidehare.
	Address string
	TLS     *tls.Config
	Token   string
	// ConnectTimeout is how long calls wait for a daemon that is starting. Default: 30 s.
	ConnectTimeout time.Duration
	// PublishTimeout is how long a publish waits for its outcome, across restarts of the daemon.
	// Default: 60 s.
	PublishTimeout time.Duration
	// Publishes wait while this many are unconfirmed. Default: 10,000.
	MaxBufferedMessages int
	// Default: 32 MiB.
	MaxBufferedBytes int
	// Logger hears of failed handlers and lost streams. Default: [slog.Default].
	Logger *slog.Logger
}

func (o *Options) complete() error {
	if min(o.ConnectTimeout, o.PublishTimeout) < 0 || min(o.MaxBufferedMessages, o.MaxBufferedBytes) < 0 {
		return invalid("a timeout or buffer size is negative; use 0 for the default")
	}
	o.Token = strings.TrimSpace(o.Token)
	if strings.ContainsFunc(o.Token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return invalid("the token must be one line of printable ASCII")
	}
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, 30*time.Second)
	o.PublishTimeout = cmp.Or(o.PublishTimeout, time.Minute)
	o.MaxBufferedMessages = cmp.Or(o.MaxBufferedMessages, 10_000)
	o.MaxBufferedBytes = cmp.Or(o.MaxBufferedBytes, 32<<20)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return nil
}

func (o *Options) addresses() []string {
	address := strings.TrimSpace(cmp.Or(o.Address, os.Getenv("SIDEHARE_ADDRESS")))
	if strings.HasPrefix(address, "/") || strings.HasPrefix(address, ".") {
		return []string{"unix:" + address}
	}
	if address != "" {
		return []string{address}
	}
	const system = "unix:/run/sidehare/sidehare.sock"
	if folder := os.Getenv("XDG_RUNTIME_DIR"); folder != "" {
		return []string{"unix:" + folder + "/sidehare.sock", system}
	}
	return []string{system}
}
