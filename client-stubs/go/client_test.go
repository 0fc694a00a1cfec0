package sidehare_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	sidehare "github.com/sidehare/sidehare/client-stubs/go"
	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func wantError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %v with %q", err, kind, words)
	}
}

func TestGosOwnValuesMakeTheRoundTrip(t *testing.T) {
	s := start(t, sidehare.Options{})
	type name string
	price := sidehare.Decimal{Scale: 2, Unscaled: 1250}
	headers := sidehare.Table{"price": price, "small": uint8(7), "names": []name{"a"}, "map": map[string]int{"n": 1}}

	id := must(s.Publish(s.ctx, toJobs, sidehare.Message{Headers: headers}))

	got := s.take()
	wantEqual(t, got.ID(), id)
	wantEqual(t, got.Headers(), sidehare.Table{"price": price, "small": int64(7), "names": []any{"a"}, "map": sidehare.Table{"n": int64(1)}})
}

func TestBadInputIsRefusedByNameAndHarmsNothing(t *testing.T) {
	s := start(t, sidehare.Options{})
	loop := sidehare.Table{}
	loop["loop"] = loop
	for words, each := range map[string]sidehare.Outgoing{
		"json":       {To: toJobs, Message: sidehare.JSON(func() {})},
		"UTF-8":      {To: toJobs, Message: sidehare.Message{Type: "\xff"}},
		"choose one": {To: sidehare.To{Queue: "jobs", Exchange: "too"}},
		`"huge"`:     {To: toJobs, Message: sidehare.Message{Headers: sidehare.Table{"huge": uint64(math.MaxUint64)}}},
		"nested":     {To: toJobs, Message: sidehare.Message{Headers: loop}},
	} {
		_, err := s.Send(s.ctx, each.To, each.Message)
		wantError(t, err, sidehare.ErrInvalidArgument, words)
		_, err = s.Request(s.ctx, each.To, each.Message)
		wantError(t, err, sidehare.ErrInvalidArgument, words)
	}
	_, err := s.Receive(s.ctx, sidehare.From{Queue: "\xff"})
	wantError(t, err, sidehare.ErrInvalidArgument, "UTF-8")

	must(s.Publish(s.ctx, toJobs, sidehare.Text("next")))
	wantEqual(t, s.take().Text(), "next")
}

func TestABodyCanBeReusedAfterSend(t *testing.T) {
	s := start(t, sidehare.Options{})
	body := []byte{0}

	for body[0] = 0; body[0] < 3; body[0]++ {
		must(s.Send(s.ctx, toJobs, sidehare.Message{Body: body}))
	}

	for want := range byte(3) {
		wantEqual(t, s.take().Body(), []byte{want})
	}
}

func TestAppendingToABodyHarmsNoNeighbour(t *testing.T) {
	s := start(t, sidehare.Options{})
	for _, text := range []string{"one", "two"} {
		message := sidehare.Text(text)
		message.ID = text
		must(s.Publish(s.ctx, toJobs, message))
	}
	receiver := must(s.Receive(s.ctx, fromJobs))
	first, second := must(receiver.Next(s.ctx)), must(receiver.Next(s.ctx))

	wantEqual(t, string(append(first.Body(), "0123456789"...)), "one0123456789")

	wantEqual(t, []string{first.ContentType(), first.Proto().MessageId, second.Text()}, []string{"text/plain; charset=utf-8", "one", "two"})
}

func TestAFailedSendIsReportedOnce(t *testing.T) {
	s := start(t, sidehare.Options{})
	send := func() sidehare.Receipt {
		return must(s.Send(s.ctx, sidehare.To{Exchange: "absent"}, sidehare.Message{}))
	}

	send()
	wantError(t, s.Flush(s.ctx), sidehare.ErrNotFound, "absent")
	wantError(t, send().Wait(s.ctx), sidehare.ErrNotFound, "absent")
	wantEqual(t, s.Flush(s.ctx), nil)
	send()
	wantError(t, s.Close(), sidehare.ErrNotFound, "absent")

	_, err := s.EmitEvent(s.ctx, sidehare.Envelope{Name: "late"})
	wantError(t, err, sidehare.ErrClosed, "closed")
}

func TestAContextEndsEveryWait(t *testing.T) {
	s := start(t, sidehare.Options{MaxBufferedMessages: 1})
	receiver := must(s.Receive(s.ctx, fromJobs))
	s.kill()
	receipt := must(s.Send(s.ctx, toJobs, sidehare.Message{}))

	for _, wait := range []func(context.Context) error{
		receipt.Wait,
		s.Flush,
		func(ctx context.Context) error { _, err := s.Send(ctx, toJobs, sidehare.Message{}); return err },
		func(ctx context.Context) error { _, err := s.Request(ctx, toJobs, sidehare.Message{}); return err },
		func(ctx context.Context) error { _, err := s.Receive(ctx, fromJobs); return err },
		func(ctx context.Context) error { _, err := receiver.Next(ctx); return err },
		s.Shutdown,
	} {
		ctx, cancel := context.WithTimeout(s.ctx, 20*time.Millisecond)
		wantError(t, wait(ctx), context.DeadlineExceeded, "")
		cancel()
	}
	if err := receipt.Wait(s.ctx); err == nil || !strings.Contains(err.Error(), "shut down") {
		t.Errorf("the pending publish ended with %v", err)
	}
}

func TestAHandlerOutlivesItsContextButNotAShutdown(t *testing.T) {
	s := start(t, sidehare.Options{})
	must(s.Publish(s.ctx, toJobs, sidehare.Text("slow")))
	running, stop := context.WithCancel(s.ctx)
	handling := make(chan context.Context, 1)
	consumer := must(s.Consume(running, fromJobs, func(ctx context.Context, _ *sidehare.Delivery) error {
		handling <- ctx
		<-ctx.Done()
		return ctx.Err()
	}))
	ctx := <-handling

	stop()
	wantEqual(t, ctx.Err(), nil)
	wantError(t, s.Shutdown(running), context.Canceled, "")

	wantEqual(t, consumer.Wait(), nil)
	s.Client = s.connect(sidehare.Options{})
	wantEqual(t, s.take().Attempt, 1)
}

func TestAReasonThatIsNotTextIsStillKept(t *testing.T) {
	s := start(t, sidehare.Options{})
	must(s.Consume(s.ctx, fromJobs, func(context.Context, *sidehare.Delivery) error {
		return errors.New("bad \xff byte" + strings.Repeat("ü", 1<<20))
	}))

	must(s.Publish(s.ctx, toJobs, sidehare.Message{}))

	s.eventually("the parked message", func() bool {
		parked, _ := must(s.Admin().ListParked(s.ctx, &pb.ListParkedRequest{Queue: "jobs"})).Recv()
		return strings.Contains(parked.GetReason(), "bad \uFFFD byte")
	})
}

func TestARawBodyReachesAListenerOfBytes(t *testing.T) {
	s := start(t, sidehare.Options{})
	got := make(chan []byte, 1)
	must(sidehare.ListenEvents(s.ctx, s.Client, sidehare.On{Names: []string{"raw"}}, func(_ context.Context, event *sidehare.Incoming[[]byte]) error {
		got <- event.Data
		return nil
	}))

	must(s.EmitEvent(s.ctx, sidehare.Envelope{Name: "raw", Data: []byte{0xff}, RawContentType: "image/png"}))

	wantEqual(t, <-got, []byte{0xff})
}

func TestWhatWasUnboundOrDeletedStaysSoAfterARestart(t *testing.T) {
	s := start(t, sidehare.Options{})
	bindings := []*pb.Binding{{Exchange: "news", Key: "old"}, {Exchange: "gone"}, {Exchange: "news", Key: "new"}}
	must(s.Admin().Declare(s.ctx, &pb.DeclareRequest{Topology: &pb.Topology{
		Exchanges: []*pb.Exchange{{Name: "news"}, {Name: "gone"}},
		Queues:    []*pb.Queue{{Name: "kept", Bindings: bindings}},
	}}))
	must(s.Admin().Unbind(s.ctx, &pb.UnbindRequest{Destination: &pb.UnbindRequest_Queue{Queue: "kept"}, Binding: bindings[0]}))
	must(s.Admin().DeleteExchange(s.ctx, &pb.DeleteExchangeRequest{Exchange: "gone", Force: true}))

	s.kill()
	s.run()

	outcomes := s.PublishMany(s.ctx, []sidehare.Outgoing{
		{To: sidehare.To{Exchange: "news", RoutingKey: "new"}},
		{To: sidehare.To{Exchange: "news", RoutingKey: "old"}},
		{To: sidehare.To{Exchange: "gone"}},
	})
	wantEqual(t, outcomes[0], nil)
	wantError(t, outcomes[1], sidehare.ErrFailedPrecondition, "")
	wantError(t, outcomes[2], sidehare.ErrNotFound, "gone")
}
