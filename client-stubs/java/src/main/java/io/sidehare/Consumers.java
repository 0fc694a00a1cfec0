package io.sidehare;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;

/** A client's open consumers and receivers. */
final class Consumers {
  private final Set<Consumer> open = new HashSet<>();
  private boolean closing;

  /** Returns once the inbox is live. */
  Consumer open(Inbox<?, ?, ?> inbox, int workers) {
    Consumer consumer = new Consumer(inbox, workers);
    synchronized (this) {
      if (closing) {
        throw SidehareException.closed();
      }
      open.add(consumer);
    }
    consumer.finished.thenRun(() -> forget(consumer));
    try {
      inbox.open();
    } catch (SidehareException error) {
      consumer.finished.complete(null);
      inbox.close();
      throw error;
    }
    return consumer;
  }

  <T extends Ticket> Consumer start(
      Inbox<?, ?, T> inbox, int workers, Handler<T> handler, BiConsumer<Ticket, String> fail) {
    Consumer consumer = open(inbox, workers);
    consumer.start(inbox, handler, fail);
    return consumer;
  }

  void close() {
    List<Consumer> all;
    synchronized (this) {
      closing = true;
      all = List.copyOf(open);
    }
    all.forEach(Consumer::stop);
    for (Consumer each : all) {
      each.finishIfManual();
      Waiting.await(each.finished);
    }
  }

  private synchronized void forget(Consumer consumer) {
    open.remove(consumer);
  }
}
