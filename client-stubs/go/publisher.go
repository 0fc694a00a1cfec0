package sidehare

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

const (
	// With this many batches unanswered, the next grows until it is full or an answer comes.
	eagerBatches = 8
	// Every daemon reads a request of this size. A larger one may end the stream, so it goes alone.
	safeBytes               = 32 << 20
	rememberedFailedBatches = 1000
)

// publisher batches every publish of a client onto one stream. That is always open, so this is
// also what notices a restart of the daemon.
type publisher struct {
	link *link

	mu       sync.Mutex
	writable sync.Cond
	roomy    sync.Cond
	unsent   []*batch
	// sent awaits responses, in order. It keeps a batch that has timed out, for its place.
	sent     []*batch
	failed   []*batch
	spare    [][]byte
	messages int
	bytes    int
	closing  bool
}

// startPublisher calls restore after each loss of the daemon, until it succeeds.
func startPublisher(link *link, restore func() error) *publisher {
	p := &publisher{link: link}
	p.writable.L, p.roomy.L = &p.mu, &p.mu
	go p.run(restore)
	return p
}

// send leaves a failure to flush, unless the message is watched.
func (p *publisher) send(ctx context.Context, request *pb.PublishRequest, watched bool) (Receipt, error) {
	if err := ctx.Err(); err != nil {
		return Receipt{}, typed(err)
	}
	size := proto.Size(request)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.hasRoom() {
		if err := waitFor(ctx, &p.roomy, p.hasRoom); err != nil {
			return Receipt{}, err
		}
	}
	if p.closing {
		return Receipt{}, ErrClosed
	}

	var b *batch
	if last := len(p.unsent) - 1; last >= 0 && p.unsent[last].takes(size) {
		b = p.unsent[last]
	} else {
		b = p.newBatch()
	}
	grown, err := b.add(request, size)
	if err != nil {
		return Receipt{}, err
	}
	if b.count == 1 {
		b.expiry = time.AfterFunc(p.link.options.PublishTimeout+batchAge, func() { p.expire(b) })
		p.unsent = append(p.unsent, b)
		p.wakeWriter()
	}
	if watched {
		b.watch(b.count - 1)
	}
	p.messages++
	p.bytes += grown
	return Receipt{request.Message.MessageId, b, b.count - 1}, nil
}

func (p *publisher) hasRoom() bool {
	return p.closing || p.messages < p.link.options.MaxBufferedMessages && p.bytes < p.link.options.MaxBufferedBytes
}

func (p *publisher) newBatch() *batch {
	b := &batch{begun: time.Now(), done: make(chan struct{})}
	if last := len(p.spare) - 1; last >= 0 {
		b.data, p.spare = p.spare[last], p.spare[:last]
	}
	return b
}

func (p *publisher) flush(ctx context.Context) error {
	p.mu.Lock()
	pending := slices.Concat(p.sent, p.unsent)
	p.mu.Unlock()
	for _, b := range pending {
		select {
		case <-b.done:
		case <-ctx.Done():
			return typed(ctx.Err())
		}
	}
	p.mu.Lock()
	failed := p.failed
	p.failed = nil
	p.mu.Unlock()
	for _, b := range failed {
		if err := b.unwatchedFailure(); err != nil {
			return err
		}
	}
	return nil
}

func (p *publisher) close(ctx context.Context) error {
	p.mu.Lock()
	p.closing = true
	p.roomy.Broadcast()
	p.mu.Unlock()
	err := p.flush(ctx)

	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range slices.Concat(p.sent, p.unsent) {
		p.giveUp(b, "the client was shut down")
	}
	p.unsent = nil
	return err
}

func (p *publisher) run(restore func() error) {
	for {
		err := p.runStream()
		if p.link.life.Err() != nil {
			return
		}
		p.link.log.Warn("sidehare: lost the daemon, and will reconnect", "error", err)
		for ; err != nil; err = restore() {
			problem := status.Convert(err).Message()
			p.link.problem.Store(&problem)
			if !sleep(p.link.life, retryPause) {
				return
			}
		}
		p.link.problem.Store(nil)
	}
}

// runStream returns why the stream ended.
func (p *publisher) runStream() error {
	ctx, cancel := context.WithCancel(p.link.life)
	defer cancel()
	stream, err := p.link.messaging.PublishStream(ctx, withBytes)
	if err != nil {
		return err
	}
	var writer sync.WaitGroup
	writer.Go(func() { p.write(ctx, stream) })
	for err == nil {
		var response *pb.PublishStreamResponse
		if response, err = stream.Recv(); err == nil {
			p.confirm(response.Failures)
		}
	}
	cancel()
	writer.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	unanswered := slices.DeleteFunc(p.sent, func(b *batch) bool { return b.finished })
	p.sent = nil
	if wentAway(err) {
		p.unsent = append(unanswered, p.unsent...)
		return err
	}
	for _, b := range unanswered {
		p.fail(b, typed(err))
	}
	return err
}

func (p *publisher) write(ctx context.Context, stream grpc.ClientStream) {
	defer context.AfterFunc(ctx, func() { broadcast(&p.writable) })()
	for {
		p.mu.Lock()
		for ctx.Err() == nil && !p.canWrite() {
			p.writable.Wait()
		}
		if ctx.Err() != nil {
			p.mu.Unlock()
			return
		}
		b := popFirst(&p.unsent)
		p.sent = append(p.sent, b)
		b.sends++
		data := b.data
		p.mu.Unlock()
		if stream.SendMsg(data) != nil {
			return // Recv says why.
		}
	}
}

func (p *publisher) canWrite() bool {
	if len(p.unsent) == 0 || len(p.sent) == 0 {
		return len(p.unsent) > 0
	}
	alone := max(p.unsent[0].size, p.sent[len(p.sent)-1].size) > safeBytes
	return !alone && (len(p.sent) < eagerBatches || len(p.unsent) > 1)
}

func (p *publisher) wakeWriter() {
	if p.canWrite() {
		p.writable.Signal()
	}
}

func (p *publisher) confirm(refused []*pb.PublishFailure) {
	var failures map[int]error
	if len(refused) > 0 {
		failures = make(map[int]error, len(refused))
	}
	for _, each := range refused {
		failures[int(each.Index)] = &Error{codes.Code(each.Code), each.Reason}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	b := popFirst(&p.sent)
	// gRPC may still be reading a batch that also went to a stream that broke.
	if !b.finished && b.sends == 1 && len(p.spare) < eagerBatches && cap(b.data) <= 2*batchBytes {
		p.spare = append(p.spare, b.data[:0])
	}
	p.finish(b, failures)
	p.wakeWriter()
}

func (p *publisher) expire(b *batch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	why := "no answer from the daemon in time"
	if problem := p.link.problem.Load(); problem != nil {
		why = *problem
	}
	p.unsent = slices.DeleteFunc(p.unsent, func(each *batch) bool { return each == b })
	p.giveUp(b, why)
	p.wakeWriter()
}

func (p *publisher) giveUp(b *batch, why string) {
	if b.sends == 0 {
		p.fail(b, errorf(codes.Unavailable, "publish: %s; the message was not sent", why))
	} else {
		p.fail(b, errorf(codes.DeadlineExceeded, "publish: %s; the message may have been queued, so a retry may duplicate it", why))
	}
}

func (p *publisher) fail(b *batch, err error) {
	failures := make(map[int]error, b.count)
	for index := range b.count {
		failures[index] = err
	}
	p.finish(b, failures)
}

func (p *publisher) finish(b *batch, failures map[int]error) {
	if b.finished {
		return
	}
	b.finished, b.failures, b.data = true, failures, nil
	b.expiry.Stop()
	p.messages -= b.count
	p.bytes -= b.size
	if failures != nil {
		p.remember(b)
	}
	close(b.done)
	p.roomy.Broadcast()
}

// remember keeps a failure for the next flush, and logs it for a program that never flushes.
func (p *publisher) remember(b *batch) {
	err := b.unwatchedFailure()
	if err == nil {
		return
	}
	// Outside our lock, since a logger may publish.
	go p.link.log.Error("sidehare: a sent message was not published", "error", err)
	if p.failed = append(p.failed, b); len(p.failed) > rememberedFailedBatches {
		popFirst(&p.failed)
	}
}
