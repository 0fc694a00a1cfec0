package sidehare

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/sidehare/sidehare/client-stubs/go/sideharev1"
)

const maxDepth = 16

// Table holds headers or arguments. A value is nil, a string, bool, integer, float, []byte,
// [time.Time] or [Decimal], or a slice or string-keyed map of those. Integers arrive as int64,
// floats as float64, slices as []any and maps as Table. An int32 is sent in 32 bits.
type Table = map[string]any

// Decimal is Unscaled divided by ten to the power of Scale.
type Decimal struct {
	Scale    uint32
	Unscaled int64
}

// Fields converts a table for the generated types, such as a queue's arguments.
func Fields(table Table) (map[string]*pb.Value, error) {
	if len(table) == 0 {
		return nil, nil
	}
	fields := make(map[string]*pb.Value, len(table))
	for name, value := range table {
		var err error
		if fields[name], err = toValue(value, 0); err != nil {
			return nil, invalid("header or argument %q: %v", name, err)
		}
	}
	return fields, nil
}

func toValue(value any, depth int) (*pb.Value, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	result := &pb.Value{}
	switch value := value.(type) {
	case nil:
	case []byte:
		result.Kind = &pb.Value_BytesValue{BytesValue: value}
	case int32:
		result.Kind = &pb.Value_Int32Value{Int32Value: value}
	case time.Time:
		result.Kind = &pb.Value_TimestampValue{TimestampValue: timestamppb.New(value)}
	case Decimal:
		result.Kind = &pb.Value_DecimalValue{DecimalValue: &pb.Decimal{Scale: value.Scale, Unscaled: value.Unscaled}}
	default:
		return result, setByKind(result, reflect.ValueOf(value), depth)
	}
	return result, nil
}

func setByKind(result *pb.Value, value reflect.Value, depth int) (err error) {
	switch kind := value.Kind(); {
	case kind == reflect.String:
		result.Kind = &pb.Value_StringValue{StringValue: value.String()}
	case kind == reflect.Bool:
		result.Kind = &pb.Value_BoolValue{BoolValue: value.Bool()}
	case value.CanInt():
		result.Kind = &pb.Value_IntValue{IntValue: value.Int()}
	case value.CanUint() && value.Uint() <= math.MaxInt64:
		result.Kind = &pb.Value_IntValue{IntValue: int64(value.Uint())}
	case value.CanFloat():
		result.Kind = &pb.Value_DoubleValue{DoubleValue: value.Float()}
	case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		result.Kind = &pb.Value_BytesValue{BytesValue: value.Bytes()}
	case kind == reflect.Slice || kind == reflect.Array:
		list := make([]*pb.Value, value.Len())
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = toValue(value.Index(i).Interface(), depth+1)
		}
		result.Kind = &pb.Value_ListValue{ListValue: &pb.ValueList{Values: list}}
	case kind == reflect.Map && value.Type().Key().Kind() == reflect.String:
		fields := make(map[string]*pb.Value, value.Len())
		for entry := value.MapRange(); err == nil && entry.Next(); {
			fields[entry.Key().String()], err = toValue(entry.Value().Interface(), depth+1)
		}
		result.Kind = &pb.Value_TableValue{TableValue: &pb.ValueTable{Fields: fields}}
	default:
		err = fmt.Errorf("AMQP cannot carry this %v; send it as a string or bytes", value.Type())
	}
	return err
}

func toTable(fields map[string]*pb.Value) Table {
	table := make(Table, len(fields))
	for name, value := range fields {
		table[name] = fromValue(value)
	}
	return table
}

func fromValue(value *pb.Value) any {
	switch kind := value.GetKind().(type) {
	case *pb.Value_StringValue:
		return kind.StringValue
	case *pb.Value_BytesValue:
		return kind.BytesValue
	case *pb.Value_BoolValue:
		return kind.BoolValue
	case *pb.Value_IntValue:
		return kind.IntValue
	case *pb.Value_Int32Value:
		return int64(kind.Int32Value)
	case *pb.Value_DoubleValue:
		return kind.DoubleValue
	case *pb.Value_TimestampValue:
		return kind.TimestampValue.AsTime()
	case *pb.Value_DecimalValue:
		return Decimal{kind.DecimalValue.GetScale(), kind.DecimalValue.GetUnscaled()}
	case *pb.Value_ListValue:
		list := make([]any, len(kind.ListValue.GetValues()))
		for i, each := range kind.ListValue.GetValues() {
			list[i] = fromValue(each)
		}
		return list
	case *pb.Value_TableValue:
		return toTable(kind.TableValue.GetFields())
	}
	return nil
}
