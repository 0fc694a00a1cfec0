package io.sidehare;

import io.sidehare.v1.EnvelopeFormat;
import java.util.Map;

/** An event, notification, command or query that has arrived. */
public final class Incoming<T> extends Ticket {
  private final io.sidehare.v1.Incoming incoming;
  private T data;

  Incoming(Origin origin, io.sidehare.v1.Incoming incoming) {
    super(origin, incoming.getDeliveryId());
    this.incoming = incoming;
  }

  public T data() {
    return data;
  }

  public String name() {
    return proto().getName();
  }

  public String id() {
    return proto().getId();
  }

  public Map<String, Object> headers() {
    return Values.table(proto().getHeadersMap());
  }

  /** The listener's name or pattern that matched. */
  public String matched() {
    return incoming.getMatched();
  }

  /** The sender's application name, if it gave one. */
  public String source() {
    return incoming.getSource();
  }

  public boolean redelivered() {
    return incoming.getRedelivered();
  }

  public int attempt() {
    return incoming.getAttempt();
  }

  /** Has the format, and the data as it came. */
  public io.sidehare.v1.Envelope proto() {
    return incoming.getEnvelope();
  }

  void decode(Class<T> type) {
    boolean raw = type == byte[].class && proto().getFormat() == EnvelopeFormat.ENVELOPE_FORMAT_RAW;
    data = raw ? type.cast(proto().getData().toByteArray()) : Json.decode(proto().getData(), type);
  }
}
