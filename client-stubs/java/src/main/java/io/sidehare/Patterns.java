package io.sidehare;

import io.grpc.MethodDescriptor;
import io.sidehare.v1.EmitEventRequest;
import io.sidehare.v1.EmitEventResponse;
import io.sidehare.v1.EmitNotificationRequest;
import io.sidehare.v1.EmitNotificationResponse;
import io.sidehare.v1.ListenRequest;
import io.sidehare.v1.ListenResponse;
import io.sidehare.v1.PatternKind;
import io.sidehare.v1.PatternServiceGrpc;
import io.sidehare.v1.QueryRequest;
import io.sidehare.v1.SendCommandRequest;
import io.sidehare.v1.SendCommandResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;

/**
 * The Reactive Commons patterns. A send's future has the id, on the broker's confirm. Listeners
 * work as {@link Client#consume} does; data that is not of their type is parked, since no retry
 * would mend it. A type of byte[] takes a raw body as it is.
 */
public final class Patterns {
  private final Link link;
  private final Consumers consumers;

  Patterns(Link link, Consumers consumers) {
    this.link = link;
    this.consumers = consumers;
  }

  /** Reaches one instance of every application that listens. */
  public CompletableFuture<String> emitEvent(Envelope event) {
    EmitEventRequest request = EmitEventRequest.newBuilder().setEvent(event.proto()).build();
    return link.callAsync(
        PatternServiceGrpc.getEmitEventMethod(), request, null, EmitEventResponse::getId);
  }

  /** Reaches every instance that listens now. */
  public CompletableFuture<String> emitNotification(Envelope notification) {
    EmitNotificationRequest request =
        EmitNotificationRequest.newBuilder().setNotification(notification.proto()).build();
    return link.callAsync(
        PatternServiceGrpc.getEmitNotificationMethod(),
        request,
        null,
        EmitNotificationResponse::getId);
  }

  /** Reaches one instance of the application {@code target}. */
  public CompletableFuture<String> sendCommand(String target, Envelope command) {
    return sendCommand(target, command, Duration.ZERO);
  }

  /** Has the broker keep the command for a time. */
  public CompletableFuture<String> sendCommand(String target, Envelope command, Duration delay) {
    SendCommandRequest.Builder request =
        SendCommandRequest.newBuilder().setTarget(target).setCommand(command.proto());
    if (!delay.isZero()) {
      request.setDelay(Values.toProto(delay));
    }
    return link.callAsync(
        PatternServiceGrpc.getSendCommandMethod(),
        request.build(),
        null,
        SendCommandResponse::getId);
  }

  /** Asks the application {@code target}, and waits for the daemon's reply_timeout at most. */
  public <T> CompletableFuture<T> query(String target, Envelope query, Class<T> answer) {
    return query(target, query, answer, null);
  }

  /** Asks with a timeout of its own. */
  public <T> CompletableFuture<T> query(
      String target, Envelope query, Class<T> answer, Duration timeout) {
    QueryRequest request =
        QueryRequest.newBuilder().setTarget(target).setQuery(query.proto()).build();
    return link.callAsync(
        PatternServiceGrpc.getQueryMethod(),
        request,
        timeout,
        response -> Json.decode(response.getData(), answer));
  }

  public <T> Consumer listenEvents(On on, Class<T> type, Handler<Incoming<T>> handler) {
    return listen(PatternKind.PATTERN_KIND_EVENT, on, type, handler);
  }

  public <T> Consumer listenNotifications(On on, Class<T> type, Handler<Incoming<T>> handler) {
    return listen(PatternKind.PATTERN_KIND_NOTIFICATION, on, type, handler);
  }

  public <T> Consumer listenCommands(On on, Class<T> type, Handler<Incoming<T>> handler) {
    return listen(PatternKind.PATTERN_KIND_COMMAND, on, type, handler);
  }

  /** The caller gets the responder's result as JSON, or the text of what it throws. */
  public <T> Consumer serveQueries(On on, Class<T> type, Responder<Incoming<T>, ?> responder) {
    return listen(
        PatternKind.PATTERN_KIND_QUERY,
        on,
        type,
        query -> query.reply(Message.json(responder.answer(query))));
  }

  private <T> Consumer listen(
      PatternKind kind, On on, Class<T> type, Handler<Incoming<T>> handler) {
    boolean isQuery = kind == PatternKind.PATTERN_KIND_QUERY;
    BiConsumer<Ticket, String> refuse = isQuery ? Ticket::replyError : Ticket::park;
    Handler<Incoming<T>> typed =
        incoming -> {
          try {
            incoming.decode(type);
          } catch (SidehareException error) {
            Link.warn("cannot handle " + Json.quoted(incoming.name()), error);
            refuse.accept(incoming, error.getMessage());
            return;
          }
          handler.handle(incoming);
        };
    Listening<T> source = new Listening<>(on.proto.toBuilder().setKind(kind).build());
    return consumers.start(
        new Inbox<>(link, source),
        on.proto.getConcurrency(),
        typed,
        isQuery ? Ticket::replyError : Ticket::retry);
  }

  private record Listening<T>(ListenRequest request)
      implements Source<ListenRequest, ListenResponse, Incoming<T>> {
    @Override
    public MethodDescriptor<ListenRequest, ListenResponse> method() {
      return PatternServiceGrpc.getListenMethod();
    }

    @Override
    public int prefetch() {
      return request.getPrefetch();
    }

    @Override
    public String consumerId(ListenResponse response) {
      return response.getConsumerId();
    }

    @Override
    public List<Incoming<T>> deliveries(ListenResponse response, Origin origin) {
      return response.getDeliveriesList().stream()
          .map(each -> new Incoming<T>(origin, each))
          .toList();
    }

    @Override
    public List<Long> revoked(ListenResponse response) {
      return response.getRevokedIdsList();
    }
  }
}
