package io.sidehare;

import io.sidehare.v1.ConsumeRequest;
import io.sidehare.v1.Topology;
import java.time.Duration;
import java.util.Map;

/** What to consume and how, as in messaging.proto's ConsumeRequest. Each setter returns a copy. */
public final class From {
  final ConsumeRequest proto;

  private From(ConsumeRequest.Builder request) {
    proto = request.build();
  }

  /** The name may be empty if {@link #declare} gives exactly one queue. */
  public static From queue(String name) {
    return new From(
        ConsumeRequest.newBuilder().setQueue(name).setMaxResponseBytes(Integer.MAX_VALUE));
  }

  /** Sets how many handlers run at once. By default one does, in the queue's order. */
  public From concurrency(int count) {
    return new From(proto.toBuilder().setConcurrency(Options.positive("concurrency", count)));
  }

  /** Sets the most unsettled deliveries. Quick handlers are much faster with a few hundred. */
  public From prefetch(int count) {
    return new From(proto.toBuilder().setPrefetch(Options.positive("prefetch", count)));
  }

  public From transport(String name) {
    return new From(proto.toBuilder().setTransport(name));
  }

  public From bus(String name) {
    return new From(proto.toBuilder().setBus(name));
  }

  public From declare(Topology topology) {
    return new From(proto.toBuilder().setDeclare(topology));
  }

  public From exclusive(boolean exclusive) {
    return new From(proto.toBuilder().setExclusive(exclusive));
  }

  public From consumerTag(String tag) {
    return new From(proto.toBuilder().setConsumerTag(tag));
  }

  public From arguments(Map<String, ?> arguments) {
    return new From(proto.toBuilder().putAllArguments(Values.fields(arguments)));
  }

  public From ackTimeout(Duration timeout) {
    return new From(proto.toBuilder().setAckTimeout(Values.toProto(timeout)));
  }
}
