package io.sidehare;

import java.time.Duration;
import java.util.Iterator;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Gives deliveries that the caller settles. */
public final class Receiver implements Iterable<Delivery>, AutoCloseable {
  private final Inbox<?, ?, Delivery> inbox;
  private final Consumer consumer;

  Receiver(Inbox<?, ?, Delivery> inbox, Consumer consumer) {
    this.inbox = inbox;
    this.consumer = consumer;
  }

  /** Waits for each delivery, and ends when the receiver is closed. */
  @Override
  public Iterator<Delivery> iterator() {
    return Stream.generate(() -> checked(inbox.next())).takeWhile(Objects::nonNull).iterator();
  }

  /** The next delivery. Empty if none comes in time, or if the receiver is closed. */
  public Optional<Delivery> poll(Duration timeout) {
    return Optional.ofNullable(checked(inbox.next(Link.after(timeout))));
  }

  /** The queue's name, which is of use when it is generated. */
  public String queue() {
    return inbox.queue();
  }

  /** Sends the last outcomes, and puts back whatever is unsettled. */
  @Override
  public void close() {
    consumer.finishIfManual();
  }

  private Delivery checked(Delivery delivery) {
    if (delivery == null) {
      inbox.throwRefusal();
    }
    return delivery;
  }
}
