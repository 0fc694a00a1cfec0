package sidehare

import (
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// withBytes lets a stream send a []byte and receive into a *[]byte, besides messages.
var withBytes = grpc.ForceCodecV2(bytesCodec{})

type bytesCodec struct{}

func (bytesCodec) Name() string { return "proto" }

func (bytesCodec) Marshal(request any) (_ mem.BufferSlice, err error) {
	data, encoded := request.([]byte)
	if !encoded {
		data, err = proto.Marshal(request.(proto.Message))
	}
	return mem.BufferSlice{mem.SliceBuffer(data)}, err
}

func (bytesCodec) Unmarshal(data mem.BufferSlice, response any) error {
	if encoded, ok := response.(*[]byte); ok {
		*encoded = data.Materialize()
		return nil
	}
	return proto.Unmarshal(data.Materialize(), response.(proto.Message))
}

// field is one field of an encoded message. Reading deliveries this way, in place, halves the
// garbage that the generated types would leave.
type field struct {
	number protowire.Number
	// whole includes the tag.
	whole  []byte
	bytes  []byte
	varint uint64
}

// fieldsOf yields the fields of a message that the daemon has encoded.
func fieldsOf(data []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for rest := data; len(rest) > 0; {
			each, length := firstField(rest)
			if length < 0 || !yield(each) {
				return
			}
			rest = rest[length:]
		}
	}
}

func firstField(data []byte) (first field, length int) {
	number, kind, tag := protowire.ConsumeTag(data)
	if tag < 0 {
		return first, tag
	}
	switch kind {
	case protowire.BytesType:
		first.bytes, length = protowire.ConsumeBytes(data[tag:])
		// An append must not write over the next field.
		first.bytes = first.bytes[:len(first.bytes):len(first.bytes)]
	case protowire.VarintType:
		first.varint, length = protowire.ConsumeVarint(data[tag:])
	default:
		length = protowire.ConsumeFieldValue(number, kind, data[tag:])
	}
	if length < 0 {
		return first, length
	}
	first.number, first.whole = number, data[:tag+length]
	return first, tag + length
}

func numberOf(message proto.Message, name protoreflect.Name) protowire.Number {
	return message.ProtoReflect().Descriptor().Fields().ByName(name).Number()
}
