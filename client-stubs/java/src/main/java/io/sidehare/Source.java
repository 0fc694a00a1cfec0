package io.sidehare;

import io.grpc.MethodDescriptor;
import java.util.List;

/** The call that feeds an inbox: Consume or Listen. The inbox's lock guards it. */
interface Source<Q, R, T extends Ticket> {
  MethodDescriptor<Q, R> method();

  /** For the next stream. */
  Q request();

  int prefetch();

  String consumerId(R response);

  List<T> deliveries(R response, Origin origin);

  List<Long> revoked(R response);

  default String queue() {
    return "";
  }

  /** The message type if it is on the sync transport, else null. Needs no lock. */
  default String syncType() {
    return null;
  }

  /**
   * Hears that a stream has ended, and the last delivery that was started, or null. Returns true if
   * its own change to the request may be what the daemon refused.
   */
  default boolean ended(T lastGiven, SidehareException error) {
    return false;
  }
}
