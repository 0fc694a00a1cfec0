package io.sidehare;

import io.grpc.Status;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** Blocking, where an interrupt becomes CANCELLED and stays set on the thread. */
final class Waiting {
  private Waiting() {}

  interface Blocking {
    void run() throws InterruptedException;
  }

  static void block(Blocking call) {
    try {
      call.run();
    } catch (InterruptedException interrupt) {
      throw interrupted(interrupt);
    }
  }

  static <T> T await(CompletableFuture<T> future) {
    try {
      return future.get();
    } catch (InterruptedException interrupt) {
      throw interrupted(interrupt);
    } catch (ExecutionException failure) {
      throw failure.getCause() instanceof SidehareException typed
          ? rethrown(typed)
          : new IllegalStateException(failure.getCause());
    }
  }

  /** The same failure, with this thread's stack. */
  static SidehareException rethrown(SidehareException failure) {
    return new SidehareException(failure.code(), failure.getMessage(), failure.getCause());
  }

  private static SidehareException interrupted(InterruptedException interrupt) {
    Thread.currentThread().interrupt();
    return new SidehareException(Status.Code.CANCELLED, "the wait was interrupted", interrupt);
  }
}
