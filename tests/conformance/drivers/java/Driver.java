import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.sidehare.Client;
import io.sidehare.Consumer;
import io.sidehare.Envelope;
import io.sidehare.Incoming;
import io.sidehare.On;
import io.sidehare.Patterns;
import io.sidehare.Receiver;
import io.sidehare.Responder;
import io.sidehare.SidehareException;
import io.sidehare.Ticket;
import io.sidehare.v1.DeleteQueueRequest;
import io.sidehare.v1.GetQueueRequest;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** The Java client's conformance driver; an instance is one command. See ../../README.md. */
final class Driver {
  record Order(String sku, int quantity) {}

  private interface Settler {
    void settle(JsonNode outcome);
  }

  private static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .streamReadConstraints(
                  StreamReadConstraints.builder().maxStringLength(64 << 20).build())
              .build());
  // Clients and consumers, by the id of their command.
  private static final Map<Integer, AutoCloseable> MADE = new ConcurrentHashMap<>();
  private static final Map<Integer, Settler> SETTLERS = new ConcurrentHashMap<>();
  private static final AtomicInteger LAST_DELIVERY = new AtomicInteger();

  private final JsonNode command;
  private final Client client;

  private Driver(JsonNode command) {
    this.command = command;
    client = (Client) MADE.get(number("client"));
  }

  public static void main(String[] arguments) throws IOException {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      new Thread(new Driver(JSON.readTree(line))::answer).start();
    }
    System.exit(0);
  }

  private void answer() {
    try {
      say("result", run());
    } catch (Exception thrown) {
      Throwable error = thrown instanceof CompletionException ? thrown.getCause() : thrown;
      say("error", Map.of("code", codeOf(error), "message", error.toString()));
    }
  }

  private static String codeOf(Throwable error) {
    return error == null
        ? "OK"
        : error instanceof SidehareException typed ? typed.code().name() : "UNTYPED";
  }

  private void say(String kind, Object value) {
    Map<String, Object> line = new HashMap<>(Map.of("id", number("id")));
    line.put(kind, value);
    try {
      byte[] bytes = JSON.writeValueAsBytes(line);
      synchronized (System.out) {
        System.out.write(bytes);
        System.out.println();
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private int number(String field) {
    return command.path(field).asInt();
  }

  private String text(String field) {
    return command.path(field).asText();
  }

  private Object run() throws Exception {
    JsonNode message = command.path("message");
    switch (text("op")) {
      case "connect" -> MADE.put(number("id"), Client.connect(Wire.options(command)));
      case "consume", "serve", "iterate", "listen" -> MADE.put(number("id"), open());
      case "close" -> client.close();
      case "flush" -> client.flush();
      case "stop" -> MADE.get(number("consumer")).close();
      case "settle" -> SETTLERS.remove(number("delivery")).settle(command.get("outcome"));
      default -> {
        return call(message);
      }
    }
    return null;
  }

  private Object call(JsonNode message) {
    Patterns patterns = client.patterns();
    Envelope envelope = Envelope.of(text("name"), command.get("json"));
    return switch (text("op")) {
      case "publish" -> client.publish(Wire.to(message), Wire.message(message));
      case "publish_each" -> publishEach();
      case "publish_many" ->
          client.publishMany(messages()).stream().map(each -> codeOf(each.error())).toList();
      case "request" ->
          Wire.describe(
              client
                  .request(
                      Wire.to(message),
                      Wire.message(message),
                      Wire.millis(command.get("timeout_ms")))
                  .join());
      case "emit_event" -> patterns.emitEvent(envelope).join();
      case "emit_notification" -> patterns.emitNotification(envelope).join();
      case "send_command" -> patterns.sendCommand(text("target"), envelope).join();
      case "query" -> patterns.query(text("target"), envelope, JsonNode.class).join();
      case "declare" -> client.topology().declare(Wire.topology(command.get("topology")));
      case "delete_queue" ->
          client
              .topology()
              .deleteQueue(
                  DeleteQueueRequest.newBuilder().setQueue(text("queue")).setForce(true).build());
      case "get_queue" ->
          client
              .admin()
              .getQueue(GetQueueRequest.newBuilder().setQueue(text("queue")).build())
              .getReadyMessages();
      default -> throw new IllegalArgumentException("unknown op " + text("op"));
    };
  }

  private List<Client.Outgoing> messages() {
    return command
        .get("messages")
        .valueStream()
        .map(each -> new Client.Outgoing(Wire.to(each), Wire.message(each)))
        .toList();
  }

  private List<Map<String, String>> publishEach() {
    List<CompletableFuture<Map<String, String>>> results = new ArrayList<>();
    for (Client.Outgoing each : messages()) {
      results.add(
          client
              .publishAsync(each.to(), each.message())
              .handle(
                  (id, error) ->
                      error == null
                          ? Map.of("code", "OK", "id", id)
                          : Map.of("code", codeOf(error))));
      say("event", "accepted");
    }
    return results.stream().map(CompletableFuture::join).toList();
  }

  private AutoCloseable open() {
    return switch (text("op")) {
      case "consume" ->
          client.consume(Wire.from(command), each -> handle(each, Wire.describe(each)));
      case "serve" ->
          client.serve(Wire.from(command), each -> Wire.message(handle(each, Wire.describe(each))));
      case "iterate" -> iterate();
      default -> listen();
    };
  }

  private Receiver iterate() {
    Receiver receiver = client.receive(Wire.from(command));
    new Thread(
            () ->
                receiver.forEach(
                    each ->
                        announce(
                            Wire.describe(each),
                            outcome -> {
                              ask(each, outcome);
                              each.ack();
                            })))
        .start();
    return receiver;
  }

  private Consumer listen() {
    On on = On.names(JSON.convertValue(command.get("names"), String[].class));
    Responder<Incoming<Order>, JsonNode> responder =
        each ->
            handle(
                    each,
                    Map.of(
                        "name",
                        each.name(),
                        "source",
                        each.source(),
                        "attempt",
                        each.attempt(),
                        "json",
                        each.data()))
                .get("json");
    Patterns patterns = client.patterns();
    return switch (text("kind")) {
      case "event" -> patterns.listenEvents(on, Order.class, responder::answer);
      case "notification" -> patterns.listenNotifications(on, Order.class, responder::answer);
      case "command" -> patterns.listenCommands(on, Order.class, responder::answer);
      default -> patterns.serveQueries(on, Order.class, responder);
    };
  }

  private void announce(Map<String, Object> fields, Settler settler) {
    int delivery = LAST_DELIVERY.incrementAndGet();
    SETTLERS.put(delivery, settler);
    Map<String, Object> event = new HashMap<>(fields);
    event.put("delivery", delivery);
    say("event", event);
  }

  /** The body of every handler. Returns its outcome. */
  private JsonNode handle(Ticket ticket, Map<String, Object> event) {
    CompletableFuture<JsonNode> brought = new CompletableFuture<>();
    announce(event, brought::complete);
    JsonNode outcome = command.has("outcome") ? command.get("outcome") : brought.join();
    if (outcome.has("publish")) {
      client.publish(Wire.to(outcome.get("publish")), Wire.message(outcome.get("publish")));
      client.flush();
    }
    ask(ticket, outcome);
    return outcome;
  }

  private static void ask(Ticket ticket, JsonNode outcome) {
    String reason = outcome.path("reason").asText();
    switch (outcome.get("do").asText()) {
      case "throw" -> throw new IllegalStateException(reason);
      case "park" -> ticket.park(reason);
      case "requeue" -> ticket.requeue();
      case "discard" -> ticket.discard();
      case "retry" -> {
        if (outcome.has("delay_ms")) {
          ticket.retry(reason, Wire.millis(outcome.get("delay_ms")));
        } else {
          ticket.retry(reason);
        }
      }
      default -> {
        // Returning acks or replies.
      }
    }
  }
}
