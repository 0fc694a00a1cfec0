package io.sidehare;

import io.sidehare.v1.PublishRequest;
import java.time.Duration;

/** Where a message goes, as in messaging.proto's PublishRequest. Each setter returns a copy. */
public final class To {
  final PublishRequest proto;

  private To(PublishRequest.Builder request) {
    proto = request.build();
  }

  public static To queue(String name) {
    return new To(PublishRequest.newBuilder().setQueue(name));
  }

  /** The routing key is by default the message's type. */
  public static To exchange(String name) {
    return new To(PublishRequest.newBuilder().setExchange(name));
  }

  /** Leaves it to the daemon's routing for the message's type. */
  public static To route() {
    return new To(PublishRequest.newBuilder());
  }

  public To routingKey(String key) {
    return new To(proto.toBuilder().setRoutingKey(key));
  }

  public To transport(String name) {
    return new To(proto.toBuilder().setTransport(name));
  }

  public To bus(String name) {
    return new To(proto.toBuilder().setBus(name));
  }

  public To allowUnroutable(boolean allow) {
    return new To(proto.toBuilder().setAllowUnroutable(allow));
  }

  public To delay(Duration delay) {
    return new To(proto.toBuilder().setDelay(Values.toProto(delay)));
  }
}
