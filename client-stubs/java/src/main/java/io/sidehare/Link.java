package io.sidehare;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.sidehare.v1.AdminServiceGrpc;
import io.sidehare.v1.GetStatusRequest;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** The channel to the daemon. */
final class Link {
  static final System.Logger LOG = System.getLogger("io.sidehare");
  static final long RETRY_PAUSE_MS = 50;
  // For calls that the daemon answers at once.
  static final Duration CALL_TIMEOUT = Duration.ofSeconds(10);
  // Runs applications' continuations, which may block. Its idle threads end by themselves.
  static final ExecutorService CALLBACKS = Executors.newCachedThreadPool(daemons("callback"));
  // Enough for a busy daemon, and little enough that a frozen one does not hide the next address.
  private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(3);
  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, daemons("timer"));

  static {
    TIMER.setRemoveOnCancelPolicy(true);
    TIMER.allowCoreThreadTimeOut(true);
    TIMER.setKeepAliveTime(1, MINUTES);
  }

  final ManagedChannel channel;
  final Acks acks = new Acks(this);
  final Duration connectTimeout;
  final Duration publishTimeout;
  // Why the daemon is not in use; null while it is. The publisher keeps it current.
  volatile String problem;

  private Link(String address, Options options) {
    channel = Channels.open(address, options);
    connectTimeout = options.connectTimeout;
    publishTimeout = options.publishTimeout;
  }

  static Link open(Options options) {
    Deadline patience = after(options.connectTimeout);
    while (true) {
      StringBuilder failures = new StringBuilder();
      for (String address : options.addresses()) {
        Link link = new Link(address, options);
        try {
          link.probe();
          return link;
        } catch (SidehareException error) {
          link.channel.shutdownNow();
          if (!error.hadNoAnswer()) {
            throw error;
          }
          failures
              .append("; ")
              .append(Json.quoted(address))
              .append(": ")
              .append(error.getMessage());
        }
      }
      if (patience.isExpired()) {
        throw new SidehareException(
            Status.Code.UNAVAILABLE,
            "no daemon answers; start it, or give its address, for example in SIDEHARE_ADDRESS"
                + failures);
      }
      Waiting.block(() -> Thread.sleep(RETRY_PAUSE_MS));
    }
  }

  boolean isClosed() {
    return channel.isShutdown();
  }

  void probe() {
    // gRPC's own backoff grows to two minutes, which suits no local daemon.
    channel.resetConnectBackoff();
    awaitOnce(
        AdminServiceGrpc.getGetStatusMethod(),
        GetStatusRequest.getDefaultInstance(),
        PROBE_TIMEOUT);
  }

  /** A call that does not end with the gRPC call that the application may be serving. */
  <Q, R> ClientCall<Q, R> newCall(MethodDescriptor<Q, R> method, Deadline deadline) {
    Context outer = Context.ROOT.attach();
    try {
      return channel.newCall(method, CallOptions.DEFAULT.withDeadline(deadline));
    } finally {
      Context.ROOT.detach(outer);
    }
  }

  static <Q, R> void start(ClientCall<Q, R> call, Q request, ClientCall.Listener<R> listener) {
    call.start(listener, new Metadata());
    call.request(Integer.MAX_VALUE);
    call.sendMessage(request);
    call.halfClose();
  }

  /** Calls once. {@code then} gets the response or the error, on Netty's thread. */
  <Q, R> void once(
      MethodDescriptor<Q, R> method,
      Q request,
      Deadline deadline,
      BiConsumer<R, SidehareException> then) {
    start(
        newCall(method, deadline),
        request,
        new ClientCall.Listener<R>() {
          private R response;

          @Override
          public void onMessage(R message) {
            response = message;
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            then.accept(response, status.isOk() ? null : SidehareException.of(status));
          }
        });
  }

  <Q, R> void awaitOnce(MethodDescriptor<Q, R> method, Q request, Duration timeout) {
    CompletableFuture<R> result = new CompletableFuture<>();
    once(method, request, after(timeout), (response, error) -> complete(result, response, error));
    Waiting.await(result);
  }

  /**
   * Waits for a daemon that is away, and calls again if it went away meanwhile. The future must not
   * reach the application, whose continuations would run on our threads.
   */
  <Q, R> CompletableFuture<R> call(MethodDescriptor<Q, R> method, Q request, Duration timeout) {
    CompletableFuture<R> result = new CompletableFuture<>();
    Deadline deadline = timeout == null ? null : after(timeout);
    Deadline patience =
        deadline == null ? after(connectTimeout) : deadline.minimum(after(connectTimeout));
    attempt(method, request, deadline, patience, result);
    return result;
  }

  <Q, R, T> CompletableFuture<T> callAsync(
      MethodDescriptor<Q, R> method, Q request, Duration timeout, Function<R, T> convert) {
    return call(method, request, timeout)
        .whenCompleteAsync((response, error) -> {}, CALLBACKS)
        .thenApply(convert);
  }

  private <Q, R> void attempt(
      MethodDescriptor<Q, R> method,
      Q request,
      Deadline deadline,
      Deadline patience,
      CompletableFuture<R> result) {
    BiConsumer<R, SidehareException> then =
        (response, error) -> {
          if (error != null
              && error.code() == Status.Code.UNAVAILABLE
              && patience.timeRemaining(MILLISECONDS) > RETRY_PAUSE_MS) {
            later(RETRY_PAUSE_MS, () -> attempt(method, request, deadline, patience, result));
          } else {
            complete(result, response, error);
          }
        };
    String away = problem;
    if (isClosed()) {
      result.completeExceptionally(SidehareException.closed());
    } else if (away != null) {
      then.accept(
          null, new SidehareException(Status.Code.UNAVAILABLE, "the daemon is away: " + away));
    } else {
      once(method, request, deadline, then);
    }
  }

  static <R> void complete(CompletableFuture<R> result, R value, SidehareException error) {
    if (error == null) {
      result.complete(value);
    } else {
      result.completeExceptionally(error);
    }
  }

  static Deadline after(Duration time) {
    return Deadline.after(NANOSECONDS.convert(time), NANOSECONDS);
  }

  static Future<?> later(long milliseconds, Runnable task) {
    return TIMER.schedule(task, milliseconds, MILLISECONDS);
  }

  static void warn(String what, SidehareException why) {
    LOG.log(
        System.Logger.Level.WARNING,
        what + ": " + why.code() + ": " + Json.quoted(why.getMessage()));
  }

  private static ThreadFactory daemons(String name) {
    return task -> {
      Thread thread = new Thread(task, "sidehare-" + name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
