package sidehare

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

const (
	batchMessages = 500
	batchBytes    = 1 << 20
	// A batch has one timeout, so its messages are at most this far apart in age.
	batchAge = 100 * time.Millisecond
	// Of PublishStreamRequest.
	messagesField = 1
)

// batch is one PublishStreamRequest. Messages are encoded as they come, so that a bad one fails
// alone and the caller can reuse its body. The publisher's lock guards it until done is closed.
type batch struct {
	data     []byte
	count    int
	size     int
	sends    int
	finished bool
	begun    time.Time
	expiry   *time.Timer
	done     chan struct{}
	failures map[int]error
	// watched has a bit for each message whose outcome somebody asks for.
	watched [batchMessages/64 + 1]atomic.Uint64
}

func (b *batch) watch(index int) { b.watched[index/64].Or(1 << (index % 64)) }

// encoding trusts the size that the caller has just computed.
var encoding = proto.MarshalOptions{UseCachedSize: true}

// add returns by how many bytes the batch grew.
func (b *batch) add(request *pb.PublishRequest, size int) (int, error) {
	data := protowire.AppendTag(b.data, messagesField, protowire.BytesType)
	data, err := encoding.MarshalAppend(protowire.AppendVarint(data, uint64(size)), request)
	if err != nil {
		return 0, invalid("%v", err)
	}
	grown := len(data) - b.size
	b.data, b.size = data, len(data)
	b.count++
	return grown, nil
}

func (b *batch) takes(size int) bool {
	return b.sends == 0 && b.count < batchMessages && b.size+size <= batchBytes && time.Since(b.begun) < batchAge
}

// unwatchedFailure is the first failure that nobody has asked for, or nil.
func (b *batch) unwatchedFailure() error {
	for index := range b.count {
		if err := b.failures[index]; err != nil && b.watched[index/64].Load()&(1<<(index%64)) == 0 {
			return err
		}
	}
	return nil
}

// Receipt is for a message that [Client.Send] has taken.
type Receipt struct {
	// ID is the message's id.
	ID    string
	batch *batch
	index int
}

// Wait returns nil on the broker's confirm. If ctx ends first, the message is still sent.
func (r Receipt) Wait(ctx context.Context) error {
	select {
	case <-r.batch.done:
	case <-ctx.Done():
		return typed(ctx.Err())
	}
	err := r.batch.failures[r.index]
	if err != nil {
		r.batch.watch(r.index)
	}
	return err
}
