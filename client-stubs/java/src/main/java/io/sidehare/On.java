package io.sidehare;

import io.sidehare.v1.ListenRequest;
import java.util.List;

/** What to listen for. Each setter returns a copy, and means what it does in {@link From}. */
public final class On {
  final ListenRequest proto;

  private On(ListenRequest.Builder request) {
    proto = request.build();
  }

  /** Names or topic patterns. */
  public static On names(String... names) {
    return new On(
        ListenRequest.newBuilder()
            .addAllNames(List.of(names))
            .setConcurrency(1)
            .setMaxResponseBytes(Integer.MAX_VALUE));
  }

  public On concurrency(int count) {
    return new On(proto.toBuilder().setConcurrency(Options.positive("concurrency", count)));
  }

  public On prefetch(int count) {
    return new On(proto.toBuilder().setPrefetch(Options.positive("prefetch", count)));
  }
}
