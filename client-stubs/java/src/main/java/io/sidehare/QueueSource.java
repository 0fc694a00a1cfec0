package io.sidehare;

import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.sidehare.v1.ConsumeRequest;
import io.sidehare.v1.ConsumeResponse;
import io.sidehare.v1.MessagingServiceGrpc;
import io.sidehare.v1.Value;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Calls Consume, and resumes a stream queue at its offset, which only we remember. */
final class QueueSource implements Source<ConsumeRequest, ConsumeResponse, Delivery> {
  private static final String OFFSET = "x-stream-offset";

  private final ConsumeRequest first;
  private String queue = "";
  private volatile String syncType;
  private Value start;
  private Instant opened;
  private boolean wasLive;
  private boolean hasRead;

  QueueSource(ConsumeRequest first) {
    this.first = first;
  }

  @Override
  public MethodDescriptor<ConsumeRequest, ConsumeResponse> method() {
    return MessagingServiceGrpc.getConsumeMethod();
  }

  @Override
  public ConsumeRequest request() {
    opened = Instant.now();
    wasLive = false;
    return start == null ? first : first.toBuilder().putArguments(OFFSET, start).build();
  }

  @Override
  public int prefetch() {
    return first.getPrefetch();
  }

  @Override
  public String consumerId(ConsumeResponse response) {
    return response.getConsumerId();
  }

  @Override
  public List<Delivery> deliveries(ConsumeResponse response, Origin origin) {
    List<Delivery> deliveries = new ArrayList<>(response.getDeliveriesCount());
    for (io.sidehare.v1.Delivery each : response.getDeliveriesList()) {
      deliveries.add(new Delivery(origin, each));
    }
    wasLive = true;
    if (!response.getQueue().isEmpty()) {
      queue = response.getQueue();
      syncType = response.getPublishersWait() ? queue : null;
    }
    if (!hasRead) {
      noteStart(deliveries);
    }
    return deliveries;
  }

  @Override
  public List<Long> revoked(ConsumeResponse response) {
    return response.getRevokedIdsList();
  }

  @Override
  public String queue() {
    return queue;
  }

  @Override
  public String syncType() {
    return syncType;
  }

  @Override
  public boolean ended(Delivery lastGiven, SidehareException error) {
    if (lastGiven != null) {
      move(lastGiven, 1);
    }
    // We only guess that it is a stream queue.
    boolean ofArguments =
        error.code() == Status.Code.FAILED_PRECONDITION
            || error.code() == Status.Code.INVALID_ARGUMENT;
    if (wasLive || start == null || !ofArguments || first.containsArguments(OFFSET)) {
      return false;
    }
    start = null;
    return true;
  }

  private void noteStart(List<Delivery> deliveries) {
    String asked =
        first.containsArguments(OFFSET)
            ? first.getArgumentsOrThrow(OFFSET).getStringValue()
            : "next";
    if (!deliveries.isEmpty()) {
      hasRead = true;
      start = null;
      move(deliveries.get(0), 0);
    } else if (start == null && !asked.isEmpty() && !asked.equals("first")) {
      // A relative start, such as "next", would skip what comes while the daemon is away.
      start = Value.newBuilder().setTimestampValue(Values.toProto(opened)).build();
    }
  }

  private void move(Delivery to, long step) {
    Value offset = to.proto().getHeadersOrDefault(OFFSET, Value.getDefaultInstance());
    if (offset.hasIntValue()) {
      start = Value.newBuilder().setIntValue(offset.getIntValue() + step).build();
    }
  }
}
