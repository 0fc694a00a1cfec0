package io.sidehare;

import io.grpc.ClientCall;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * A consumer's stream, reopened until it is stopped. It always reads, so that we learn of
 * revocations. Prefetch bounds what waits here.
 */
final class Inbox<Q, R, T extends Ticket> {
  private static final long MAX_REOPEN_PAUSE_MS = 2000;

  final Source<Q, R, T> source;
  private final Link link;
  private final CompletableFuture<Void> decided = new CompletableFuture<>();
  private final Deque<T> waiting = new ArrayDeque<>();
  private ClientCall<Q, R> stream;
  private Origin origin;
  private T lastGiven;
  private SidehareException refusal;
  private Status.Code reported;
  private long pause = Link.RETRY_PAUSE_MS;
  private boolean wasLive;
  private boolean stopped;
  // Deliveries come in batches, and the prefetch has room for the next.
  private boolean busy;

  Inbox(Link link, Source<Q, R, T> source) {
    this.link = link;
    this.source = source;
  }

  /** Returns when it is live, or after the connect timeout if the broker is away. */
  void open() {
    reopen();
    Waiting.await(
        decided.completeOnTimeout(
            null, TimeUnit.NANOSECONDS.convert(link.connectTimeout), TimeUnit.NANOSECONDS));
    throwRefusal();
  }

  /** Null once it has stopped. */
  synchronized T next() {
    while (!stopped && waiting.isEmpty()) {
      Waiting.block(this::wait);
    }
    return give();
  }

  /** Null also if the time runs out. */
  synchronized T next(Deadline limit) {
    while (!stopped && waiting.isEmpty() && !limit.isExpired()) {
      Waiting.block(() -> wait(Math.max(1, limit.timeRemaining(TimeUnit.MILLISECONDS))));
    }
    return give();
  }

  synchronized String queue() {
    return source.queue();
  }

  synchronized void throwRefusal() {
    if (refusal != null) {
      throw Waiting.rethrown(refusal);
    }
  }

  /** Gives no more deliveries. Those given can still be settled. */
  synchronized void stop() {
    if (stopped) {
      return;
    }
    stopped = true;
    notifyAll();
    decided.complete(null);
    if (origin != null) {
      origin.stop(this::takeUnstarted);
    }
  }

  /** Ends the stream after the last outcomes, which puts back whatever is unsettled. */
  void close() {
    Origin last;
    ClientCall<Q, R> call;
    synchronized (this) {
      stop();
      last = origin;
      call = stream;
    }
    try {
      if (last != null) {
        last.flush();
      }
    } finally {
      if (call != null) {
        call.cancel("the consumer is closed", null);
      }
    }
  }

  private T give() {
    if (stopped || waiting.isEmpty()) {
      return null;
    }
    lastGiven = waiting.remove();
    if (waiting.isEmpty() && !busy) {
      origin.drained = true;
    }
    return lastGiven;
  }

  private synchronized List<Long> takeUnstarted() {
    List<Long> ids = waiting.stream().map(each -> each.deliveryId).toList();
    waiting.clear();
    return ids;
  }

  private synchronized void reopen() {
    if (stopped || link.isClosed()) {
      stop();
    } else if (link.problem != null) {
      Link.later(Link.RETRY_PAUSE_MS / 2, this::reopen);
    } else {
      stream = link.newCall(source.method(), null);
      Link.start(
          stream,
          source.request(),
          new ClientCall.Listener<R>() {
            @Override
            public void onMessage(R response) {
              take(response);
            }

            @Override
            public void onClose(Status status, Metadata trailers) {
              lose(status);
            }
          });
    }
  }

  private synchronized void take(R response) {
    if (origin == null) {
      origin = new Origin(link, source.consumerId(response), stream);
      wasLive = true;
      reported = null;
      pause = Link.RETRY_PAUSE_MS;
      decided.complete(null);
    }
    List<T> deliveries = source.deliveries(response, origin);
    waiting.addAll(deliveries);
    if (!source.revoked(response).isEmpty()) {
      Set<Long> revoked = Set.copyOf(source.revoked(response));
      waiting.removeIf(each -> revoked.contains(each.deliveryId));
    }
    busy = deliveries.size() > 1 && source.prefetch() > 0;
    origin.drained = waiting.isEmpty();
    // A call costs as much as a hundred deliveries, and half the prefetch keeps them coming.
    origin.batch = Math.max(origin.batch, Math.max(source.prefetch(), waiting.size()) / 2);
    if (deliveries.size() == 1) {
      notify();
    } else {
      notifyAll();
    }
  }

  private synchronized void lose(Status status) {
    if (origin != null) {
      origin.noteEnded();
    }
    origin = null;
    stream = null;
    waiting.clear();
    SidehareException error = SidehareException.of(status);
    boolean withdrawn = source.ended(lastGiven, error);
    lastGiven = null;
    if (status.isOk() || stopped) {
      stop();
    } else if (!withdrawn && isFinal(error)) {
      if (decided.isDone()) {
        Link.warn("a consumer has ended", error);
      }
      refusal = error;
      stop();
    } else {
      if (reported != error.code()) {
        Link.warn("a consumer will reopen its stream", error);
      }
      reported = error.code();
      Link.later(pause, this::reopen);
      pause = Math.min(2 * pause, MAX_REOPEN_PAUSE_MS);
    }
  }

  /** A queue that was there may only be late after a restart. */
  private boolean isFinal(SidehareException error) {
    return error.code() == Status.Code.INVALID_ARGUMENT
        || error.code() == Status.Code.UNIMPLEMENTED
        || !(wasLive || error.wentAway());
  }
}
