package io.sidehare;

import com.google.protobuf.ByteString;
import io.sidehare.v1.Message.Builder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;

/** A body with its properties, which message.proto describes. Each setter returns a copy. */
public final class Message {
  private static final Message BYTES =
      new Message(new byte[0], io.sidehare.v1.Message.getDefaultInstance());
  private static final Message TEXT = BYTES.contentType("text/plain; charset=utf-8");
  private static final Message JSON = BYTES.contentType("application/json");

  final byte[] body;
  final io.sidehare.v1.Message properties;

  private Message(byte[] body, io.sidehare.v1.Message properties) {
    this.body = body;
    this.properties = properties;
  }

  /** The bytes are copied when the message is sent. */
  public static Message bytes(byte[] body) {
    return new Message(Objects.requireNonNull(body), BYTES.properties);
  }

  /** Text, in UTF-8. */
  public static Message text(String text) {
    return new Message(text.getBytes(StandardCharsets.UTF_8), TEXT.properties);
  }

  /** A value, as Jackson writes it. */
  public static Message json(Object value) {
    return new Message(Json.encode(value), JSON.properties);
  }

  /** Adds headers; {@link Values} lists their types. */
  public Message headers(Map<String, ?> headers) {
    return with(edit().putAllHeaders(Values.fields(headers)));
  }

  /** Replaces the id that the client would make. */
  public Message id(String id) {
    return with(edit().setMessageId(id));
  }

  public Message type(String type) {
    return with(edit().setType(type));
  }

  public Message contentType(String type) {
    return with(edit().setContentType(type));
  }

  public Message contentEncoding(String encoding) {
    return with(edit().setContentEncoding(encoding));
  }

  public Message correlationId(String id) {
    return with(edit().setCorrelationId(id));
  }

  public Message replyTo(String queue) {
    return with(edit().setReplyTo(queue));
  }

  public Message appId(String id) {
    return with(edit().setAppId(id));
  }

  public Message userId(String id) {
    return with(edit().setUserId(id));
  }

  public Message persistent(boolean persistent) {
    return with(edit().setTransient(!persistent));
  }

  public Message priority(int priority) {
    return with(edit().setPriority(priority));
  }

  public Message ttl(Duration ttl) {
    return with(edit().setTtl(Values.toProto(ttl)));
  }

  public Message timestamp(Instant time) {
    return with(edit().setTimestamp(Values.toProto(time)));
  }

  Builder proto() {
    Builder whole = edit().setBody(ByteString.copyFrom(body));
    return whole.getMessageId().isEmpty()
        ? whole.setMessageId(UUID.randomUUID().toString())
        : whole;
  }

  private Builder edit() {
    return properties.toBuilder();
  }

  private Message with(Builder changed) {
    return new Message(body, changed.build());
  }
}
