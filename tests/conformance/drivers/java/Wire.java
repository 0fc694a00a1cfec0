import com.fasterxml.jackson.databind.JsonNode;
import io.sidehare.Delivery;
import io.sidehare.From;
import io.sidehare.Message;
import io.sidehare.Options;
import io.sidehare.Received;
import io.sidehare.To;
import io.sidehare.v1.Topology;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** Between the protocol's JSON and the client's types. */
final class Wire {
  private Wire() {}

  /** Applies a field to {@code target}, if it is there. */
  private static <T> T with(
      T target, JsonNode fields, String name, BiFunction<T, JsonNode, T> set) {
    return fields.has(name) ? set.apply(target, fields.get(name)) : target;
  }

  static Duration millis(JsonNode value) {
    return value == null ? null : Duration.ofMillis(value.asLong());
  }

  static Options options(JsonNode fields) {
    Options options =
        new Options().address(fields.path("address").asText()).token(fields.path("token").asText());
    with(options, fields, "connect_timeout_ms", (o, value) -> o.connectTimeout(millis(value)));
    with(options, fields, "publish_timeout_ms", (o, value) -> o.publishTimeout(millis(value)));
    with(
        options,
        fields,
        "max_buffered_messages",
        (o, value) -> o.maxBufferedMessages(value.asInt()));
    return with(
        options,
        fields,
        "tls",
        (o, tls) ->
            o.tls(
                new Options.Tls(
                    path(tls, "ca_file"),
                    path(tls, "cert_file"),
                    path(tls, "key_file"),
                    tls.path("server_name").textValue())));
  }

  private static Path path(JsonNode fields, String name) {
    return fields.has(name) ? Path.of(fields.get(name).asText()) : null;
  }

  static To to(JsonNode fields) {
    To to = with(To.route(), fields, "queue", (t, value) -> To.queue(value.asText()));
    to = with(to, fields, "exchange", (t, value) -> To.exchange(value.asText()));
    to = with(to, fields, "routing_key", (t, value) -> t.routingKey(value.asText()));
    to = with(to, fields, "allow_unroutable", (t, value) -> t.allowUnroutable(value.asBoolean()));
    return with(to, fields, "delay_ms", (t, value) -> t.delay(millis(value)));
  }

  static Message message(JsonNode fields) {
    Message message = Message.bytes(Base64.getDecoder().decode(fields.path("bytes").asText()));
    message = with(message, fields, "text", (m, value) -> Message.text(value.asText()));
    message = with(message, fields, "json", (m, value) -> Message.json(value));
    message = with(message, fields, "type", (m, value) -> m.type(value.asText()));
    message = with(message, fields, "message_id", (m, value) -> m.id(value.asText()));
    message =
        with(message, fields, "correlation_id", (m, value) -> m.correlationId(value.asText()));
    message = with(message, fields, "priority", (m, value) -> m.priority(value.asInt()));
    message = with(message, fields, "ttl_ms", (m, value) -> m.ttl(millis(value)));
    return with(message, fields, "headers", (m, value) -> m.headers(table(value)));
  }

  static From from(JsonNode fields) {
    From from = From.queue(fields.path("queue").asText());
    from = with(from, fields, "declare", (f, value) -> f.declare(topology(value)));
    from = with(from, fields, "concurrency", (f, value) -> f.concurrency(value.asInt()));
    from = with(from, fields, "prefetch", (f, value) -> f.prefetch(value.asInt()));
    from = with(from, fields, "ack_timeout_ms", (f, value) -> f.ackTimeout(millis(value)));
    return with(from, fields, "arguments", (f, value) -> f.arguments(table(value)));
  }

  static Topology topology(JsonNode fields) {
    Topology.Builder topology = Topology.newBuilder();
    for (JsonNode each : fields.path("exchanges")) {
      topology
          .addExchangesBuilder()
          .setName(each.path("name").asText())
          .setType(each.path("type").asText());
    }
    for (JsonNode each : fields.path("queues")) {
      var queue =
          topology
              .addQueuesBuilder()
              .setName(each.path("name").asText())
              .setExclusive(each.path("exclusive").asBoolean());
      for (JsonNode binding : each.path("bindings")) {
        queue
            .addBindingsBuilder()
            .setExchange(binding.path("exchange").asText())
            .setKey(binding.path("key").asText());
      }
    }
    return topology.build();
  }

  private static Map<String, Object> table(JsonNode fields) {
    Map<String, Object> table = new HashMap<>();
    fields.forEachEntry((name, value) -> table.put(name, toNative(value)));
    return table;
  }

  private static Object toNative(JsonNode value) {
    if (value.has("base64")) {
      return Base64.getDecoder().decode(value.get("base64").asText());
    } else if (value.has("timestamp")) {
      return Instant.parse(value.get("timestamp").asText());
    }
    return switch (value.getNodeType()) {
      case OBJECT -> table(value);
      case ARRAY -> value.valueStream().map(Wire::toNative).toList();
      case NUMBER -> value.numberValue();
      case BOOLEAN -> value.booleanValue();
      default -> value.textValue();
    };
  }

  private static Object toWritten(Object value) {
    if (value instanceof byte[] bytes) {
      return Map.of("base64", bytes);
    } else if (value instanceof Instant time) {
      return Map.of("timestamp", time.toString());
    } else if (value instanceof List<?> items) {
      return items.stream().map(Wire::toWritten).toList();
    } else if (value instanceof Map<?, ?> table) {
      Map<Object, Object> written = new HashMap<>();
      table.forEach((name, each) -> written.put(name, toWritten(each)));
      return written;
    }
    return value;
  }

  static Map<String, Object> describe(Received received) {
    Map<String, Object> fields = new HashMap<>();
    fields.put("bytes", received.body());
    fields.put("content_type", received.contentType());
    fields.put("message_id", received.id());
    fields.put("correlation_id", received.correlationId());
    fields.put("type", received.type());
    fields.put("headers", toWritten(received.headers()));
    if (received.contentType().equals("application/json")) {
      fields.put("json", received.json(JsonNode.class));
    } else if (received.contentType().startsWith("text/")) {
      fields.put("text", received.text());
    }
    if (received instanceof Delivery delivery) {
      fields.put("exchange", delivery.exchange());
      fields.put("routing_key", delivery.routingKey());
      fields.put("redelivered", delivery.redelivered());
      fields.put("attempt", delivery.attempt());
    }
    return fields;
  }
}
