package io.sidehare;

import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.sidehare.v1.MessagingServiceGrpc;
import io.sidehare.v1.PublishFailure;
import io.sidehare.v1.PublishStreamResponse;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Batches every publish of a client onto one stream. That is always open, so this is also what
 * notices a restart of the daemon.
 */
final class Publisher {
  // With this many batches unanswered, the next grows until it is full or an answer comes.
  private static final int EAGER_BATCHES = 4;
  // Every daemon reads a request of this size. A larger one may end the stream, so it goes alone.
  private static final int SAFE_BYTES = 32 << 20;
  private static final MethodDescriptor<InputStream, PublishStreamResponse> METHOD =
      MessagingServiceGrpc.getPublishStreamMethod().toBuilder(
              new AsIs(), MessagingServiceGrpc.getPublishStreamMethod().getResponseMarshaller())
          .build();

  private final Link link;
  private final Runnable restore;
  private final int maxMessages;
  private final long maxBytes;
  // Ids count up from a random UUID, which is far cheaper than a new one for each.
  private final UUID firstId = UUID.randomUUID();
  private final Deque<Batch> unsent = new ArrayDeque<>();
  // Awaits responses, in order. It keeps a batch that has timed out, for its place.
  private final Deque<Batch> sent = new ArrayDeque<>();
  private final Deque<byte[]> spare = new ArrayDeque<>();
  private final Promises promises = new Promises();
  private ClientCall<InputStream, PublishStreamResponse> stream;
  private SidehareException unreported;
  private long ids;
  private int messages;
  private long bytes;
  private boolean timed;
  private boolean closing;

  /** After each loss of the daemon, {@code restore} runs until it does not throw. */
  Publisher(Link link, Options options, Runnable restore) {
    this.link = link;
    this.restore = restore;
    maxMessages = options.maxBufferedMessages;
    maxBytes = options.maxBufferedBytes;
    open();
  }

  /**
   * Returns the id. With no {@code future}, a failure is left to {@link #flush}. One that is {@code
   * exposed} to the application completes on a thread where its continuations may block.
   */
  synchronized String send(
      To to, Message message, CompletableFuture<String> future, boolean exposed) {
    while (!closing && (messages >= maxMessages || bytes >= maxBytes)) {
      Waiting.block(this::wait);
    }
    if (closing) {
      throw SidehareException.closed();
    }
    String id = message.properties.getMessageId();
    if (id.isEmpty()) {
      id =
          new UUID(firstId.getMostSignificantBits(), firstId.getLeastSignificantBits() ^ ids++)
              .toString();
    }
    Batch batch = unsent.peekLast();
    boolean fresh = batch == null || batch.everSent || !batch.takes(message.body.length);
    if (fresh) {
      batch = new Batch(spare.isEmpty() ? new byte[0] : spare.pop());
    }
    int before = batch.size;
    batch.add(to, message, id);
    messages++;
    bytes += batch.size - before;
    if (future == null) {
      batch.unwatched.set(batch.count - 1);
    } else {
      (exposed ? batch.exposed : batch.promises)
          .add(new Promises.Promise(batch.count - 1, id, future));
    }
    if (fresh) {
      unsent.add(batch);
      watchTime();
      write();
    }
    return id;
  }

  void flush() {
    pending().forEach(batch -> Waiting.await(batch.done));
    promises.await();
    synchronized (this) {
      SidehareException failure = unreported;
      unreported = null;
      if (failure != null) {
        throw Waiting.rethrown(failure);
      }
    }
  }

  void close() {
    synchronized (this) {
      closing = true;
      notifyAll();
    }
    flush();
  }

  private synchronized List<Batch> pending() {
    List<Batch> pending = new ArrayList<>(sent);
    pending.addAll(unsent);
    pending.removeIf(batch -> batch.data == null);
    return pending;
  }

  private synchronized void open() {
    stream = link.newCall(METHOD, null);
    ClientCall<InputStream, PublishStreamResponse> opened = stream;
    opened.start(
        new ClientCall.Listener<>() {
          @Override
          public void onReady() {
            write();
          }

          @Override
          public void onMessage(PublishStreamResponse response) {
            confirm(response.getFailuresList());
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            lose(SidehareException.of(status.isOk() ? Status.UNAVAILABLE : status));
          }
        },
        new Metadata());
    opened.request(Integer.MAX_VALUE);
    write();
  }

  private synchronized void write() {
    while (stream != null && mayWrite() && stream.isReady()) {
      Batch batch = unsent.remove();
      batch.everSent = true;
      sent.add(batch);
      stream.sendMessage(batch.stream());
    }
  }

  private boolean mayWrite() {
    if (unsent.isEmpty() || sent.isEmpty()) {
      return !unsent.isEmpty();
    }
    boolean alone = Math.max(unsent.getFirst().size, sent.getLast().size) > SAFE_BYTES;
    return !alone && (sent.size() < EAGER_BATCHES || unsent.size() > 1);
  }

  private synchronized void confirm(List<PublishFailure> refused) {
    Map<Integer, SidehareException> failures = new HashMap<>();
    for (PublishFailure each : refused) {
      failures.put(
          each.getIndex(),
          new SidehareException(Status.fromCodeValue(each.getCode()).getCode(), each.getReason()));
    }
    Batch batch = sent.remove();
    if (batch.data != null
        && batch.data.length <= 2 * Batch.MAX_BYTES
        && spare.size() <= EAGER_BATCHES) {
      spare.push(batch.data);
    }
    finish(batch, failures);
    write();
  }

  private synchronized void lose(SidehareException error) {
    stream = null;
    while (!sent.isEmpty()) {
      Batch batch = sent.removeLast();
      if (batch.data != null && error.wentAway()) {
        unsent.addFirst(batch);
      } else {
        fail(batch, error);
      }
    }
    link.problem = error.getMessage();
    Link.CALLBACKS.execute(() -> reconnect(error));
  }

  private void reconnect(SidehareException why) {
    if (!link.isClosed()) {
      Link.warn("lost the daemon, and will reconnect", why);
    }
    while (!link.isClosed()) {
      try {
        Waiting.block(() -> Thread.sleep(Link.RETRY_PAUSE_MS));
        restore.run();
        link.problem = null;
        open();
        return;
      } catch (SidehareException error) {
        link.problem = error.getMessage();
      }
    }
    // Only an interrupted close leaves any.
    synchronized (this) {
      while (!unsent.isEmpty()) {
        giveUp(unsent.remove(), "the client is closed");
      }
    }
  }

  private long nanosLeft(Batch batch) {
    return TimeUnit.NANOSECONDS.convert(link.publishTimeout)
        - (System.nanoTime() - batch.begun - Batch.MAX_AGE_NANOS);
  }

  /** One timer, for the oldest batch. */
  private void watchTime() {
    if (!timed && messages > 0) {
      timed = true;
      Link.later(TimeUnit.NANOSECONDS.toMillis(nanosLeft(pending().get(0))) + 1, this::expire);
    }
  }

  private synchronized void expire() {
    String problem = link.problem;
    for (Batch batch : pending()) {
      if (nanosLeft(batch) <= 0) {
        unsent.remove(batch);
        giveUp(batch, problem == null ? "no answer from the daemon in time" : problem);
      }
    }
    timed = false;
    watchTime();
    write();
  }

  private void giveUp(Batch batch, String why) {
    String text = "publish: " + why + "; the message ";
    fail(
        batch,
        batch.everSent
            ? new SidehareException(
                Status.Code.DEADLINE_EXCEEDED,
                text + "may have been queued, so a retry may duplicate it")
            : new SidehareException(Status.Code.UNAVAILABLE, text + "was not sent"));
  }

  private void fail(Batch batch, SidehareException error) {
    Map<Integer, SidehareException> failures = new HashMap<>();
    for (int index = 0; index < batch.count; index++) {
      failures.put(index, error);
    }
    finish(batch, failures);
  }

  private void finish(Batch batch, Map<Integer, SidehareException> failures) {
    if (batch.data == null) {
      return;
    }
    batch.data = null;
    messages -= batch.count;
    bytes -= batch.size;
    notifyAll();
    if (!failures.isEmpty()) {
      batch.unwatched.stream()
          .mapToObj(failures::get)
          .filter(each -> each != null)
          .findFirst()
          .ifPresent(this::report);
    }
    batch.promises.forEach(promise -> promise.keep(failures));
    if (!batch.exposed.isEmpty()) {
      promises.keep(batch.exposed, failures);
    }
    batch.done.complete(null);
  }

  private void report(SidehareException failure) {
    Link.warn("a sent message was not published", failure);
    if (unreported == null) {
      unreported = failure;
    }
  }

  private static final class AsIs implements MethodDescriptor.Marshaller<InputStream> {
    @Override
    public InputStream stream(InputStream value) {
      return value;
    }

    @Override
    public InputStream parse(InputStream stream) {
      return stream;
    }
  }
}
