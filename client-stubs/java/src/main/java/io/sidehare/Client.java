package io.sidehare;

import io.sidehare.v1.AdminServiceGrpc;
import io.sidehare.v1.MessagingServiceGrpc;
import io.sidehare.v1.RequestRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;

/**
 * Publishes and consumes messages through a Sidehare daemon. It is thread-safe and outlives
 * restarts of the daemon; one is enough for a program. Failures are {@link SidehareException}.
 */
public final class Client implements AutoCloseable {
  /** A message and where it goes. */
  public record Outgoing(To to, Message message) {}

  /** How one of many ended: with its id, or else with an error. */
  public record Outcome(String id, SidehareException error) {}

  private final Link link;
  private final Consumers consumers = new Consumers();
  private final Declarations declarations;
  private final Lanes lanes;

  private Client(Options options) {
    link = Link.open(options);
    declarations = new Declarations(link);
    lanes = new Lanes(() -> new Publisher(link, options, declarations::restore));
  }

  /** Connects with the default options. */
  public static Client connect() {
    return connect(new Options());
  }

  /** Waits for a daemon that is still starting. */
  public static Client connect(Options options) {
    return new Client(options);
  }

  /** Returns the message's id on the broker's confirm. Concurrent calls share batches. */
  public String publish(To to, Message message) {
    return Waiting.await(start(to, message));
  }

  /** Publishes without waiting for the confirm. It waits only while the buffer is full. */
  public CompletableFuture<String> publishAsync(To to, Message message) {
    CompletableFuture<String> result = new CompletableFuture<>();
    lanes.current().send(to, message, result, true);
    return result;
  }

  /** As {@link #publishAsync}, but cheaper: it returns the id, and {@link #flush} the outcome. */
  public String send(To to, Message message) {
    return lanes.current().send(to, message, null, false);
  }

  /** Publishes in order. Each message succeeds or fails alone: read the outcomes. */
  public List<Outcome> publishMany(List<Outgoing> messages) {
    List<CompletableFuture<Outcome>> outcomes = new ArrayList<>();
    for (Outgoing each : messages) {
      outcomes.add(
          start(each.to(), each.message())
              .handle((id, error) -> new Outcome(id, (SidehareException) error)));
    }
    return outcomes.stream().map(Waiting::await).toList();
  }

  /** Waits for every publish so far. Throws the first failure of a send since the last flush. */
  public void flush() {
    lanes.flush();
  }

  /** Returns once the consumer is live. For other outcomes than ack and retry, see Ticket. */
  public Consumer consume(From from, Handler<Delivery> handler) {
    return handle(from, handler, Ticket::retry);
  }

  /** Consumes requests: the caller gets the responder's reply, or the text of what it throws. */
  public Consumer serve(From from, Responder<Delivery, Message> responder) {
    return handle(from, request -> request.reply(responder.answer(request)), Ticket::replyError);
  }

  /** Returns once the receiver is live. */
  public Receiver receive(From from) {
    Inbox<?, ?, Delivery> inbox = new Inbox<>(link, new QueueSource(from.proto));
    return new Receiver(inbox, consumers.open(inbox, 0));
  }

  /** Waits for the reply, for the daemon's reply_timeout at most. */
  public CompletableFuture<Received> request(To to, Message message) {
    return request(to, message, null);
  }

  /** Asks with a timeout of its own. */
  public CompletableFuture<Received> request(To to, Message message, Duration timeout) {
    RequestRequest request =
        RequestRequest.newBuilder()
            .setPublish(to.proto.toBuilder().setMessage(message.proto()))
            .build();
    return link.callAsync(
        MessagingServiceGrpc.getRequestMethod(), request, timeout, response -> response::getReply);
  }

  public Patterns patterns() {
    return new Patterns(link, consumers);
  }

  public Declarations topology() {
    return declarations;
  }

  /** The generated stub, which throws gRPC's own exceptions and remembers no declarations. */
  public AdminServiceGrpc.AdminServiceBlockingStub admin() {
    return AdminServiceGrpc.newBlockingStub(link.channel);
  }

  /** Stops the consumers, waits for running handlers, and flushes. An interrupt cuts that short. */
  @Override
  public void close() {
    if (Consumer.isHandlerThread()) {
      throw new IllegalStateException("close() waits for handlers, so one cannot call it");
    }
    try {
      consumers.close();
      lanes.close();
    } finally {
      link.channel.shutdownNow();
    }
  }

  private CompletableFuture<String> start(To to, Message message) {
    CompletableFuture<String> confirm = new CompletableFuture<>();
    lanes.current().send(to, message, confirm, false);
    return confirm;
  }

  private Consumer handle(From from, Handler<Delivery> handler, BiConsumer<Ticket, String> fail) {
    int workers = Math.max(1, from.proto.getConcurrency());
    return consumers.start(
        new Inbox<>(link, new QueueSource(from.concurrency(workers).proto)),
        workers,
        handler,
        fail);
  }
}
