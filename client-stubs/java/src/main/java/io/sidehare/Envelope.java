package io.sidehare;

import com.google.protobuf.ByteString;
import io.sidehare.v1.Envelope.Builder;
import io.sidehare.v1.EnvelopeFormat;
import java.util.Map;
import java.util.UUID;

/** An event, notification, command or query to send. Each setter returns a copy. */
public final class Envelope {
  private final io.sidehare.v1.Envelope envelope;

  private Envelope(Builder envelope) {
    this.envelope = envelope.build();
  }

  /** The data is sent as JSON. */
  public static Envelope of(String name, Object data) {
    return new Envelope(holding(Json.encode(data)).setName(name));
  }

  /** A whole CloudEvent, which gives the name and the id. */
  public static Envelope cloudEvent(Object event) {
    return new Envelope(
        holding(Json.encode(event)).setFormat(EnvelopeFormat.ENVELOPE_FORMAT_CLOUD_EVENT));
  }

  /** A body that goes as it is. */
  public static Envelope raw(String name, byte[] body, String contentType) {
    return new Envelope(
        holding(body)
            .setName(name)
            .setContentType(contentType)
            .setFormat(EnvelopeFormat.ENVELOPE_FORMAT_RAW));
  }

  /** Replaces the id that the client would make. */
  public Envelope id(String id) {
    return new Envelope(envelope.toBuilder().setId(id));
  }

  public Envelope headers(Map<String, ?> headers) {
    return new Envelope(envelope.toBuilder().putAllHeaders(Values.fields(headers)));
  }

  Builder proto() {
    boolean hasId =
        !envelope.getId().isEmpty()
            || envelope.getFormat() == EnvelopeFormat.ENVELOPE_FORMAT_CLOUD_EVENT;
    return hasId ? envelope.toBuilder() : envelope.toBuilder().setId(UUID.randomUUID().toString());
  }

  private static Builder holding(byte[] data) {
    return io.sidehare.v1.Envelope.newBuilder().setData(ByteString.copyFrom(data));
  }
}
