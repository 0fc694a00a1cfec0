package io.sidehare;

import java.util.Map;

/** A message that has arrived. Nothing is converted until it is asked for. */
public interface Received {
  /** Has every property. */
  io.sidehare.v1.Message proto();

  /** A copy of the body. */
  default byte[] body() {
    return proto().getBody().toByteArray();
  }

  default String text() {
    return proto().getBody().toStringUtf8();
  }

  default <T> T json(Class<T> type) {
    return Json.decode(proto().getBody(), type);
  }

  default Map<String, Object> headers() {
    return Values.table(proto().getHeadersMap());
  }

  default String id() {
    return proto().getMessageId();
  }

  default String type() {
    return proto().getType();
  }

  default String contentType() {
    return proto().getContentType();
  }

  default String correlationId() {
    return proto().getCorrelationId();
  }
}
