package io.sidehare;

import io.grpc.ClientCall;
import io.grpc.Deadline;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.sidehare.v1.AckStreamRequest;
import io.sidehare.v1.MessagingServiceGrpc;
import io.sidehare.v1.NackAction;
import io.sidehare.v1.NackRequest;
import io.sidehare.v1.ReplyRequest;
import io.sidehare.v1.StopConsumerRequest;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The stream that a delivery came on: its id means nothing on any other. It tells the daemon what
 * became of deliveries, without making a handler wait.
 */
final class Origin {
  // While deliveries come thick and fast, an ack waits this long at most for company.
  private static final long ACK_PATIENCE_MS = 5;

  // Whether an ack can expect no company.
  volatile boolean drained;
  // How many acks are worth a request.
  volatile int batch;

  private final Link link;
  private final String consumerId;
  private final ClientCall<?, ?> stream;
  private final AckStreamRequest.Builder acks;
  private boolean timed;
  private long oldestAck;
  private int calls;
  private volatile boolean ended;

  Origin(Link link, String consumerId, ClientCall<?, ?> stream) {
    this.link = link;
    this.consumerId = consumerId;
    this.stream = stream;
    acks = AckStreamRequest.newBuilder().setConsumerId(consumerId);
  }

  synchronized void ack(long id) {
    if (acks.addDeliveryIds(id).getDeliveryIdsCount() == 1) {
      oldestAck = System.nanoTime();
    }
    if (drained || acks.getDeliveryIdsCount() >= batch) {
      sendAcks();
    } else if (!timed) {
      timed = true;
      Link.later(ACK_PATIENCE_MS, this::checkPatience);
    }
  }

  /** The timer may have been set for acks that have since been sent. */
  private synchronized void checkPatience() {
    long left = ACK_PATIENCE_MS - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - oldestAck);
    timed = left > 0 && acks.getDeliveryIdsCount() > 0;
    if (timed) {
      Link.later(left, this::checkPatience);
    } else {
      sendAcks();
    }
  }

  private void sendAcks() {
    if (acks.getDeliveryIdsCount() > 0 && !ended) {
      link.acks.send(this, acks.build());
    }
    acks.clearDeliveryIds();
  }

  void nack(NackRequest.Builder outcome) {
    NackRequest request = outcome.setConsumerId(consumerId).build();
    call(
        MessagingServiceGrpc.getNackMethod(),
        request,
        error -> {
          Status.Code code = error == null ? Status.Code.OK : error.code();
          if (code == Status.Code.FAILED_PRECONDITION) {
            // A stream queue keeps its messages anyway.
            Link.warn("a nack was refused, so the delivery is acked", error);
            ack(request.getDeliveryIds(0));
          } else if (code == Status.Code.INVALID_ARGUMENT && request.hasDelay()) {
            Link.warn("a retry's delay was refused, so the usual one holds", error);
            nack(request.toBuilder().clearDelay());
          } else {
            abandonOn(error);
          }
        });
  }

  void reply(ReplyRequest.Builder answer) {
    ReplyRequest request = answer.setConsumerId(consumerId).build();
    call(
        MessagingServiceGrpc.getReplyMethod(),
        request,
        error -> {
          if (error != null && !ended) {
            Link.warn("cannot send a reply", error);
            nack(
                NackRequest.newBuilder()
                    .addDeliveryIds(request.getDeliveryId())
                    .setReason("cannot send the reply: " + error.getMessage()));
          }
        });
  }

  /**
   * Ends the deliveries, and then gives back those that no handler will start. If either fails, the
   * end of the stream does the same.
   */
  void stop(Supplier<List<Long>> unstarted) {
    call(
        MessagingServiceGrpc.getStopConsumerMethod(),
        StopConsumerRequest.newBuilder().setConsumerId(consumerId).build(),
        error -> {
          List<Long> ids = unstarted.get();
          if (error == null && !ids.isEmpty()) {
            NackRequest.Builder request =
                NackRequest.newBuilder()
                    .setConsumerId(consumerId)
                    .addAllDeliveryIds(ids)
                    .setAction(NackAction.NACK_ACTION_REQUEUE);
            call(MessagingServiceGrpc.getNackMethod(), request.build(), ignored -> {});
          }
        });
  }

  /** Waits until the last outcomes are applied, or there is no use in sending them. */
  void flush() {
    Deadline limit = Link.after(link.publishTimeout);
    synchronized (this) {
      drained = true;
      sendAcks();
      while (!ended && !limit.isExpired() && calls > 0) {
        Waiting.block(() -> wait(Math.max(1, limit.timeRemaining(TimeUnit.MILLISECONDS))));
      }
    }
    long left = limit.timeRemaining(TimeUnit.NANOSECONDS);
    Waiting.await(link.acks.flush().copy().completeOnTimeout(null, left, TimeUnit.NANOSECONDS));
  }

  synchronized void noteEnded() {
    ended = true;
    notifyAll();
  }

  /** Keeps an outcome that was lost from using up the prefetch. */
  void abandonOn(SidehareException error) {
    if (error != null && !ended) {
      Link.warn("cannot settle deliveries, so their messages will come again", error);
      stream.cancel("an outcome was lost", null);
    }
  }

  private <Q> void call(
      MethodDescriptor<Q, ?> method, Q request, Consumer<SidehareException> then) {
    if (ended) {
      return;
    }
    count(+1);
    link.once(
        method,
        request,
        null,
        (response, error) -> {
          then.accept(error);
          count(-1);
        });
  }

  private synchronized void count(int change) {
    calls += change;
    notifyAll();
  }
}
