package sidehare

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

const (
	retryPause = 50 * time.Millisecond
	// For calls that the daemon answers at once.
	callTimeout = 10 * time.Second
	// Enough for a busy daemon, and little enough that a frozen one does not hide the next address.
	probeTimeout = 3 * time.Second
	// A fixed window also spares us gRPC's pings to estimate one.
	flowWindow       = 4 << 20
	maxResponseBytes = math.MaxInt32
)

// link is the channel to the daemon. Stubs made on conn try a call once; those made on the link
// itself wait for a daemon that is away, and return an [Error].
type link struct {
	options   Options
	log       *slog.Logger
	conn      *grpc.ClientConn
	messaging pb.MessagingServiceClient
	admin     pb.AdminServiceClient
	acks      acks
	// life ends when the link closes.
	life context.Context
	end  context.CancelFunc
	// problem is why the daemon is not in use; nil while it is. The publisher keeps it current.
	problem atomic.Pointer[string]
}

func openLink(ctx context.Context, options Options) (*link, error) {
	for started := time.Now(); ; {
		failures := ""
		for _, address := range options.addresses() {
			l, err := newLink(address, options)
			if err != nil {
				return nil, invalid("address %q: %v", address, err)
			}
			if err = l.probe(ctx); err == nil {
				return l, nil
			}
			l.close()
			if !hadNoAnswer(err) {
				return nil, typed(err)
			}
			failures += fmt.Sprintf("; %q: %s", address, status.Convert(err).Message())
		}
		const advice = "no daemon answers; start it, or give its address, for example in SIDEHARE_ADDRESS"
		if time.Since(started) >= options.ConnectTimeout {
			return nil, errorf(codes.Unavailable, "%s%s", advice, failures)
		}
		if !sleep(ctx, retryPause) {
			return nil, errorf(status.FromContextError(ctx.Err()).Code(), "%s%s", advice, failures)
		}
	}
}

func newLink(address string, options Options) (*link, error) {
	security := insecure.NewCredentials()
	if options.TLS != nil {
		security = credentials.NewTLS(options.TLS)
	}
	settings := []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithNoProxy(),
		grpc.WithDisableRetry(),
		grpc.WithStaticStreamWindowSize(flowWindow),
		grpc.WithStaticConnWindowSize(flowWindow),
		grpc.WithReadBufferSize(256 << 10),
		grpc.WithWriteBufferSize(256 << 10),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseBytes)),
		// gRPC's own backoff grows to two minutes, which suits no local daemon.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: retryPause, Multiplier: 1.6, MaxDelay: 10 * retryPause},
			MinConnectTimeout: callTimeout,
		}),
	}
	if options.Token != "" {
		settings = append(settings, grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + options.Token}))
	}
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		// gRPC would read the path as part of a URL.
		address = "localhost"
		settings = append(settings, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}))
	}
	conn, err := grpc.NewClient("passthrough:///"+address, settings...)
	if err != nil {
		return nil, err
	}
	l := &link{options: options, log: options.Logger, conn: conn}
	l.messaging, l.admin = pb.NewMessagingServiceClient(conn), pb.NewAdminServiceClient(conn)
	l.acks.link = l
	l.life, l.end = context.WithCancel(context.Background())
	return l, nil
}

func (l *link) close() {
	l.end()
	l.conn.Close()
}

func (l *link) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := l.admin.GetStatus(ctx, &pb.GetStatusRequest{})
	return err
}

// patiently waits for a daemon that is away, and calls again if it went away meanwhile.
func (l *link) patiently(ctx context.Context, call func() error) error {
	for started := time.Now(); ; {
		var err error
		if l.life.Err() != nil {
			return ErrClosed
		} else if problem := l.problem.Load(); problem != nil {
			err = errorf(codes.Unavailable, "the daemon is away: %s", *problem)
		} else {
			err = typed(call())
		}
		if status.Code(err) != codes.Unavailable || time.Since(started) >= l.options.ConnectTimeout {
			return err
		}
		if !sleep(ctx, retryPause) {
			return errorf(status.FromContextError(ctx.Err()).Code(), "%s", status.Convert(err).Message())
		}
	}
}

func (l *link) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	err := l.patiently(ctx, func() error { return l.conn.Invoke(ctx, method, request, response, options...) })
	if status.Code(err) == codes.Internal {
		if unfit := encodable(request.(proto.Message)); unfit != nil {
			return unfit
		}
	}
	return err
}

func (l *link) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (stream grpc.ClientStream, err error) {
	err = l.patiently(ctx, func() (err error) {
		stream, err = l.conn.NewStream(ctx, desc, method, options...)
		return err
	})
	return stream, err
}

// encodable finds what gRPC would report as INTERNAL, just as it does a broken connection.
func encodable(request proto.Message) error {
	if _, err := proto.Marshal(request); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
