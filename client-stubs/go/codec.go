package sidehare

import (
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// streamCodec serves one stream. It sends a []byte as it is, and reads responses through a buffer
// of its own, since gRPC would clear one of up to a mebibyte for each.
type streamCodec struct {
	buffer []byte
}

func withStreamCodec() grpc.CallOption { return grpc.ForceCodecV2(&streamCodec{}) }

func (*streamCodec) Name() string { return "proto" }

func (*streamCodec) Marshal(request any) (_ mem.BufferSlice, err error) {
	data, encoded := request.([]byte)
	if !encoded {
		data, err = proto.Marshal(request.(proto.Message))
	}
	return mem.BufferSlice{mem.SliceBuffer(data)}, err
}

func (c *streamCodec) Unmarshal(data mem.BufferSlice, response any) error {
	whole := slices.Grow(c.buffer, data.Len())[:data.Len()]
	if len(whole) <= batchBytes {
		c.buffer = whole[:0]
	}
	data.CopyTo(whole)
	return proto.Unmarshal(whole, response.(proto.Message))
}
