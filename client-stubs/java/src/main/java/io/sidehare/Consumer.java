package io.sidehare;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;

/** A handler at work, on threads of its own. They keep the JVM alive until it stops. */
public final class Consumer implements AutoCloseable {
  // Set on a handler's thread.
  private static final ThreadLocal<Consumer> CURRENT = new ThreadLocal<>();

  final CompletableFuture<Void> finished = new CompletableFuture<>();
  private final Inbox<?, ?, ?> inbox;
  private final AtomicInteger workers;

  Consumer(Inbox<?, ?, ?> inbox, int workers) {
    this.inbox = inbox;
    this.workers = new AtomicInteger(workers);
  }

  /** The queue's name, which is of use when it is generated. */
  public String queue() {
    return inbox.queue();
  }

  /** Starts no more handlers, and returns at once. */
  public void stop() {
    inbox.stop();
  }

  /** Waits until it has stopped. Throws if that is because the daemon refused it. */
  public void await() {
    if (CURRENT.get() == this) {
      throw new IllegalStateException("a handler cannot wait for its own end; call stop()");
    }
    Waiting.await(finished);
    inbox.throwRefusal();
  }

  /** Stops, and waits until the running handlers' outcomes are sent. */
  @Override
  public void close() {
    stop();
    finishIfManual();
    await();
  }

  static boolean isHandlerThread() {
    return CURRENT.get() != null;
  }

  /** The sync message type whose handler this thread runs, or null. */
  static String syncType() {
    Consumer current = CURRENT.get();
    return current == null ? null : current.inbox.source.syncType();
  }

  /** A receiver has no workers to do it. */
  void finishIfManual() {
    if (workers.get() == 0) {
      finish();
    }
  }

  <T extends Ticket> void start(
      Inbox<?, ?, T> from, Handler<T> handler, BiConsumer<Ticket, String> fail) {
    for (int count = workers.get(); count > 0; count--) {
      Thread thread = new Thread(() -> work(from, handler, fail), "sidehare-handler");
      thread.setDaemon(false);
      thread.start();
    }
  }

  private <T extends Ticket> void work(
      Inbox<?, ?, T> from, Handler<T> handler, BiConsumer<Ticket, String> fail) {
    CURRENT.set(this);
    try {
      for (T each = from.next(); each != null; each = from.next()) {
        try {
          handler.handle(each);
          each.ack();
        } catch (Throwable error) {
          Link.LOG.log(System.Logger.Level.ERROR, "a handler failed", error);
          fail.accept(each, error.toString());
        }
        // A handler may have passed an interrupt on; that is no reason to stop consuming.
        Thread.interrupted();
      }
    } finally {
      if (workers.decrementAndGet() == 0) {
        finish();
      }
    }
  }

  private void finish() {
    try {
      inbox.close();
    } finally {
      finished.complete(null);
    }
  }
}
