package io.sidehare;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * A publisher for the handlers of each sync message type, and the main one for all else. A
 * handler's publishes would otherwise queue behind the one that waits for that handler.
 */
final class Lanes {
  private final Supplier<Publisher> start;
  private final Publisher main;
  private final Map<String, Publisher> others = new HashMap<>();
  private boolean closing;

  Lanes(Supplier<Publisher> start) {
    this.start = start;
    main = start.get();
  }

  Publisher current() {
    String type = Consumer.syncType();
    if (type == null) {
      return main;
    }
    synchronized (this) {
      return closing ? main : others.computeIfAbsent(type, unused -> start.get());
    }
  }

  void flush() {
    Publisher current = current();
    if (current == main) {
      onAll(Publisher::flush);
    } else {
      current.flush();
    }
  }

  void close() {
    synchronized (this) {
      closing = true;
    }
    onAll(Publisher::close);
  }

  private void onAll(java.util.function.Consumer<Publisher> action) {
    List<Publisher> all = new ArrayList<>(List.of(main));
    synchronized (this) {
      all.addAll(others.values());
    }
    SidehareException first = null;
    for (Publisher lane : all) {
      try {
        action.accept(lane);
      } catch (SidehareException error) {
        first = first == null ? error : first;
      }
    }
    if (first != null) {
      throw first;
    }
  }
}
