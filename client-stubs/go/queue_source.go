package sidehare

import (
	"context"
	"maps"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

const streamOffset = "x-stream-offset"

// queueSource calls Consume. It knows where the consumer of a stream queue resumes, which neither
// broker nor daemon remembers.
type queueSource struct {
	link    *link
	first   *pb.ConsumeRequest
	start   *pb.Value
	wasLive bool
	hasRead bool
}

func (s *queueSource) read(ctx context.Context, take func(arrival[Delivery])) error {
	request := proto.CloneOf(s.first)
	if s.start != nil {
		request.Arguments = map[string]*pb.Value{}
		maps.Copy(request.Arguments, s.first.Arguments)
		request.Arguments[streamOffset] = s.start
	}
	opened := time.Now()
	s.wasLive = false
	stream, err := s.link.messaging.Consume(ctx, request, withBytes)
	return readAll(stream, err, func(encoded *[]byte) error {
		items, response, err := decodeDeliveries(*encoded)
		if err == nil {
			s.note(items, opened)
			take(arrival[Delivery]{response.ConsumerId, response.Queue, items, response.RevokedIds, response.PublishersWait})
		}
		return err
	})
}

func (s *queueSource) note(items []*Delivery, opened time.Time) {
	s.wasLive = true
	asked := s.first.Arguments[streamOffset]
	relative := asked == nil || asked.GetStringValue() != "" && asked.GetStringValue() != "first"
	if len(items) > 0 && !s.hasRead {
		s.hasRead, s.start = true, nil
		s.move(items[0], 0)
	} else if s.start == nil && relative && !s.hasRead {
		// A relative start, as is the default "next", would skip what comes during a restart.
		s.start = &pb.Value{Kind: &pb.Value_TimestampValue{TimestampValue: timestamppb.New(opened)}}
	}
}

func (s *queueSource) ended(lastGiven *Delivery, err error) bool {
	if lastGiven != nil {
		s.move(lastGiven, 1)
	}
	// We only guess that it is a stream queue.
	code := status.Code(err)
	if s.wasLive || s.start == nil || s.first.Arguments[streamOffset] != nil ||
		code != codes.FailedPrecondition && code != codes.InvalidArgument {
		return false
	}
	s.start = nil
	return true
}

func (s *queueSource) move(to *Delivery, step int64) {
	if offset, ok := to.Proto().GetHeaders()[streamOffset].GetKind().(*pb.Value_IntValue); ok {
		s.start = &pb.Value{Kind: &pb.Value_IntValue{IntValue: offset.IntValue + step}}
	}
}
