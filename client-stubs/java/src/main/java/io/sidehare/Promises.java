package io.sidehare;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Completes the application's futures, a batch at a time, where continuations may block. */
final class Promises {
  // Set while a thread runs continuations.
  private static final ThreadLocal<Boolean> KEEPING = ThreadLocal.withInitial(() -> false);

  /** The future of the message at {@code index} in a batch. */
  record Promise(int index, String id, CompletableFuture<String> future) {
    void keep(Map<Integer, SidehareException> failures) {
      Link.complete(future, id, failures.isEmpty() ? null : failures.get(index));
    }
  }

  private final Set<CompletableFuture<Void>> running = ConcurrentHashMap.newKeySet();

  void keep(List<Promise> promises, Map<Integer, SidehareException> failures) {
    CompletableFuture<Void> kept = new CompletableFuture<>();
    running.add(kept);
    Link.CALLBACKS.execute(
        () -> {
          KEEPING.set(true);
          promises.forEach(promise -> promise.keep(failures));
          KEEPING.set(false);
          running.remove(kept);
          kept.complete(null);
        });
  }

  /** Waits for those begun so far, unless a continuation would then wait for itself. */
  void await() {
    if (!KEEPING.get()) {
      List.copyOf(running).forEach(Waiting::await);
    }
  }
}
