package io.sidehare;

import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;
import io.sidehare.v1.Decimal;
import io.sidehare.v1.Value;
import io.sidehare.v1.ValueList;
import io.sidehare.v1.ValueTable;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Headers and arguments. A value is null, a String, Boolean, Byte, Short, Integer, Long, Float,
 * Double, BigDecimal, byte[] or Instant, or a Collection or Map of those. Integers arrive as Long.
 * A generated {@link Value} is sent as it is.
 */
public final class Values {
  private static final int MAX_DEPTH = 16;

  private Values() {}

  /** Converts for the generated types, such as a queue's arguments. */
  public static Map<String, Value> fields(Map<String, ?> table) {
    return fields(table, null, 0);
  }

  private static Map<String, Value> fields(Map<?, ?> table, String outer, int depth) {
    Map<String, Value> fields = new LinkedHashMap<>();
    table.forEach(
        (key, value) -> {
          if (!(key instanceof String name)) {
            throw unfit(String.valueOf(outer), "has a key that is not a String");
          }
          fields.put(name, toValue(value, outer == null ? name : outer, depth));
        });
    return fields;
  }

  private static Value toValue(Object value, String name, int depth) {
    Value.Builder result = Value.newBuilder();
    if (depth > MAX_DEPTH) {
      throw unfit(name, "is nested more than " + MAX_DEPTH + " deep");
    } else if (value instanceof Value ready) {
      return ready;
    } else if (value instanceof CharSequence text) {
      result.setStringValue(text.toString());
    } else if (value instanceof Boolean truth) {
      result.setBoolValue(truth);
    } else if (value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte) {
      result.setIntValue(((Number) value).longValue());
    } else if (value instanceof Double || value instanceof Float) {
      result.setDoubleValue(((Number) value).doubleValue());
    } else if (value instanceof BigDecimal number) {
      result.setDecimalValue(toDecimal(number, name));
    } else if (value instanceof byte[] bytes) {
      result.setBytesValue(ByteString.copyFrom(bytes));
    } else if (value instanceof Instant time) {
      result.setTimestampValue(toProto(time));
    } else if (value instanceof Collection<?> items) {
      ValueList.Builder list = result.getListValueBuilder();
      items.forEach(item -> list.addValues(toValue(item, name, depth + 1)));
    } else if (value instanceof Map<?, ?> table) {
      result.setTableValue(ValueTable.newBuilder().putAllFields(fields(table, name, depth + 1)));
    } else if (value != null) {
      throw unfit(name, "is a " + value.getClass().getName() + "; send it as a String or byte[]");
    }
    return result.build();
  }

  private static Decimal.Builder toDecimal(BigDecimal number, String name) {
    try {
      int scale = Math.max(number.scale(), 0);
      return Decimal.newBuilder()
          .setScale(scale)
          .setUnscaled(number.scaleByPowerOfTen(scale).longValueExact());
    } catch (ArithmeticException error) {
      throw unfit(name, "has too many digits; send it as a String");
    }
  }

  private static SidehareException unfit(String name, String why) {
    return SidehareException.invalid("header or argument " + Json.quoted(name) + " " + why);
  }

  static Map<String, Object> table(Map<String, Value> fields) {
    Map<String, Object> table = new LinkedHashMap<>();
    fields.forEach((name, value) -> table.put(name, fromValue(value)));
    return table;
  }

  private static Object fromValue(Value value) {
    return switch (value.getKindCase()) {
      case STRING_VALUE -> value.getStringValue();
      case BYTES_VALUE -> value.getBytesValue().toByteArray();
      case BOOL_VALUE -> value.getBoolValue();
      case INT_VALUE -> value.getIntValue();
      case INT32_VALUE -> (long) value.getInt32Value();
      case DOUBLE_VALUE -> value.getDoubleValue();
      case TIMESTAMP_VALUE ->
          Instant.ofEpochSecond(
              value.getTimestampValue().getSeconds(), value.getTimestampValue().getNanos());
      case DECIMAL_VALUE ->
          BigDecimal.valueOf(
              value.getDecimalValue().getUnscaled(), value.getDecimalValue().getScale());
      case LIST_VALUE ->
          value.getListValue().getValuesList().stream().map(Values::fromValue).toList();
      case TABLE_VALUE -> table(value.getTableValue().getFieldsMap());
      case KIND_NOT_SET -> null;
    };
  }

  static Timestamp toProto(Instant time) {
    return Timestamp.newBuilder()
        .setSeconds(time.getEpochSecond())
        .setNanos(time.getNano())
        .build();
  }

  static com.google.protobuf.Duration toProto(Duration time) {
    if (time.isNegative()) {
      throw SidehareException.invalid("the duration " + time + " is negative");
    }
    return com.google.protobuf.Duration.newBuilder()
        .setSeconds(time.getSeconds())
        .setNanos(time.getNano())
        .build();
  }
}
