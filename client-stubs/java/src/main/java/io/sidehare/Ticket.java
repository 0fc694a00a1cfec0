package io.sidehare;

import io.sidehare.v1.NackAction;
import io.sidehare.v1.NackRequest;
import io.sidehare.v1.ReplyRequest;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Settles one delivery. The first outcome counts, so a handler can choose one and then return. No
 * method waits for the daemon: if an outcome is lost, the message comes again.
 */
public abstract sealed class Ticket permits Delivery, Incoming {
  // The daemon keeps less.
  private static final int MAX_REASON = 16 << 10;

  final long deliveryId;
  // Null once it is settled.
  private final AtomicReference<Origin> origin;

  Ticket(Origin origin, long deliveryId) {
    this.origin = new AtomicReference<>(origin);
    this.deliveryId = deliveryId;
  }

  /** Says that the message is done. */
  public final void ack() {
    Origin from = origin.getAndSet(null);
    if (from != null) {
      from.ack(deliveryId);
    }
  }

  /** Has it delivered again after the retry strategy's delay, or parked if retries have run out. */
  public final void retry(String reason) {
    nack(outcome(NackAction.NACK_ACTION_RETRY, reason));
  }

  /** Retries with another delay. */
  public final void retry(String reason, Duration delay) {
    nack(outcome(NackAction.NACK_ACTION_RETRY, reason).setDelay(Values.toProto(delay)));
  }

  /** Puts it back at once, without counting an attempt. */
  public final void requeue() {
    nack(outcome(NackAction.NACK_ACTION_REQUEUE, ""));
  }

  /** Keeps it for a person. */
  public final void park(String reason) {
    nack(outcome(NackAction.NACK_ACTION_PARK, reason));
  }

  /** Sends it to the queue's dead-letter exchange, or deletes it if there is none. */
  public final void discard() {
    nack(outcome(NackAction.NACK_ACTION_DISCARD, ""));
  }

  /** Answers a request and acks it. Null is an empty reply. */
  public final void reply(Message reply) {
    answer(
        reply == null
            ? ReplyRequest.newBuilder()
            : ReplyRequest.newBuilder().setMessage(reply.proto()));
  }

  /** Fails the caller's request with this text, and acks it. */
  public final void replyError(String text) {
    answer(ReplyRequest.newBuilder().setError(shortened(text)));
  }

  private static NackRequest.Builder outcome(NackAction action, String reason) {
    return NackRequest.newBuilder().setAction(action).setReason(shortened(reason));
  }

  // Callers pass getMessage(), which can be null.
  private static String shortened(String text) {
    return text == null ? "" : text.substring(0, Math.min(text.length(), MAX_REASON));
  }

  private void nack(NackRequest.Builder request) {
    Origin from = origin.getAndSet(null);
    if (from != null) {
      from.nack(request.addDeliveryIds(deliveryId));
    }
  }

  private void answer(ReplyRequest.Builder request) {
    Origin from = origin.getAndSet(null);
    if (from != null) {
      from.reply(request.setDeliveryId(deliveryId));
    }
  }
}
