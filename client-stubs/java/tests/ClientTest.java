import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.Context;
import io.grpc.Status.Code;
import io.sidehare.Client;
import io.sidehare.Delivery;
import io.sidehare.Envelope;
import io.sidehare.From;
import io.sidehare.Message;
import io.sidehare.On;
import io.sidehare.Options;
import io.sidehare.Receiver;
import io.sidehare.SidehareException;
import io.sidehare.To;
import io.sidehare.v1.Binding;
import io.sidehare.v1.DeleteExchangeRequest;
import io.sidehare.v1.Topology;
import io.sidehare.v1.UnbindRequest;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class ClientTest {
  private static final String CONFIG =
      """
      transports:
        main:
          dsn: in-memory://
          retry_strategy: {max_retries: 1, delay: 10ms}
          options: {queues: {jobs: {}}}
      reactive_commons: {app_name: shop}
      """;
  private static final To JOBS = To.queue("jobs");
  private static final Message EMPTY = Message.text("");

  @TempDir Path folder;
  private Process daemon;
  private Client client;

  @BeforeEach
  void start() throws Exception {
    // A URL would read this name otherwise.
    Path socket = folder.resolve("a b.sock");
    Path config = Files.writeString(folder.resolve("config.yaml"), CONFIG);
    var command =
        new ProcessBuilder(System.getenv("SIDEHARE_BINARY"), "run", "-c", config.toString());
    command.environment().put("SIDEHARE_ADDRESS", "unix:" + socket);
    daemon = command.redirectError(ProcessBuilder.Redirect.DISCARD).start();
    if (client == null) {
      client = Client.connect(new Options().address(socket.toString()));
    }
  }

  @AfterEach
  void stop() throws Exception {
    try {
      client.close();
    } finally {
      daemon.destroyForcibly().waitFor();
    }
  }

  private Delivery take() {
    try (Receiver receiver = client.receive(From.queue("jobs").prefetch(1))) {
      Delivery delivery = receiver.iterator().next();
      delivery.ack();
      return delivery;
    }
  }

  private static void assertFails(Code code, String words, Executable call) {
    SidehareException error = assertThrows(SidehareException.class, call);
    assertEquals(code, error.code());
    assertTrue(error.getMessage().contains(words), error.getMessage());
  }

  @Test
  void javasOwnValuesMakeTheRoundTrip() {
    var price = new BigDecimal("12.50");
    var sent = Map.of("price", price, "round", new BigDecimal("1e3"), "small", (short) 7);

    String id = client.publish(JOBS, Message.text("ü").type("ü").headers(sent));

    Delivery got = take();
    assertEquals(List.of(id, "ü", "ü"), List.of(got.id(), got.text(), got.type()));
    assertEquals(Map.of("price", price, "round", new BigDecimal(1000), "small", 7L), got.headers());
  }

  @Test
  void badInputIsRefusedByName() {
    Map<String, Object> loop = new HashMap<>();
    loop.put("loop", loop);
    Code invalid = Code.INVALID_ARGUMENT;

    assertFails(invalid, "nested", () -> EMPTY.headers(loop));
    assertFails(invalid, "\"odd\"", () -> EMPTY.headers(Map.of("odd", new Object())));
    assertFails(invalid, "\"huge\"", () -> EMPTY.headers(Map.of("huge", new BigDecimal("1e30"))));
    assertFails(invalid, "JSON", () -> Message.json(new Object()));
    assertFails(invalid, "prefetch", () -> From.queue("jobs").prefetch(-1));
    assertFails(invalid, "priority", () -> client.publish(JOBS, EMPTY.priority(-1)));
    assertFails(invalid, "token", () -> new Options().token("two\nlines"));
    var absent = new Options.Tls(folder.resolve("absent.pem"), null, null, null);
    assertFails(
        invalid,
        "absent.pem",
        () -> Client.connect(new Options().address("127.0.0.1:1").tls(absent)));
  }

  @Test
  void brokenTextDoesNotBreakItsBatch() {
    client.send(JOBS, EMPTY.type("half \ud83d")); // A lone surrogate.
    client.send(JOBS, Message.text("next"));
    client.flush();

    assertEquals("half ?", take().type());
    assertEquals("next", take().text());
  }

  @Test
  void bodyCanBeReusedAfterSend() {
    byte[] body = new byte[1];
    for (; body[0] < 3; body[0]++) {
      client.send(JOBS, Message.bytes(body));
    }

    for (int expected = 0; expected < 3; expected++) {
      assertEquals(expected, take().body()[0]);
    }
  }

  @Test
  void failedSendIsReportedOnce() {
    client.send(To.exchange("absent"), EMPTY);
    assertFails(Code.NOT_FOUND, "absent", client::flush);
    CompletableFuture<String> watched = client.publishAsync(To.exchange("absent"), EMPTY);
    client.flush();
    assertTrue(watched.isCompletedExceptionally());

    client.send(To.exchange("absent"), EMPTY);

    assertFails(Code.NOT_FOUND, "absent", client::close);
  }

  @Test
  void continuationsCanBlockOnTheClient() throws Exception {
    daemon.destroyForcibly().waitFor();
    var second =
        client
            .publishAsync(JOBS, EMPTY)
            .thenApply(
                first -> {
                  client.flush();
                  return client.publish(JOBS, EMPTY.id("second"));
                });

    start();

    assertEquals("second", second.get());
  }

  @Test
  void interruptEndsTheWaitAndStaysSet() {
    try (Receiver receiver = client.receive(From.queue("jobs"))) {
      assertTrue(receiver.poll(Duration.ofMillis(10)).isEmpty());
      Thread.currentThread().interrupt();

      assertFails(Code.CANCELLED, "interrupted", receiver.iterator()::hasNext);

      assertTrue(Thread.interrupted());
    }
  }

  @Test
  void handlerSurvivesErrorsInterruptsAndClosingItsClient() throws Exception {
    CompletableFuture<Boolean> interruptedLater = new CompletableFuture<>();
    CompletableFuture<Exception> refusal = new CompletableFuture<>();
    client.consume(
        From.queue("jobs"),
        delivery -> {
          if (delivery.attempt() == 1) {
            refusal.complete(assertThrows(IllegalStateException.class, client::close));
            Thread.currentThread().interrupt();
            throw new StackOverflowError();
          }
          interruptedLater.complete(Thread.currentThread().isInterrupted());
        });

    client.publish(JOBS, EMPTY);

    assertFalse(interruptedLater.get());
    assertTrue(refusal.isDone());
  }

  @Test
  void consumerOutlivesTheGrpcCallThatStartedIt() throws Exception {
    CompletableFuture<byte[]> got = new CompletableFuture<>();
    try (Context.CancellableContext call = Context.current().withCancellation()) {
      call.call(
          () ->
              client
                  .patterns()
                  .listenEvents(
                      On.names("raw"), byte[].class, event -> got.complete(event.data())));
    }

    client.patterns().emitEvent(Envelope.raw("raw", new byte[] {-1}, "image/png")).get();

    assertEquals(-1, got.get()[0]);
  }

  @Test
  void whatWasUnboundOrDeletedStaysSoAfterRestarting() throws Exception {
    Binding old = Binding.newBuilder().setExchange("news").setKey("old").build();
    Topology.Builder topology = Topology.newBuilder();
    List.of("news", "gone").forEach(name -> topology.addExchangesBuilder().setName(name));
    topology
        .addQueuesBuilder()
        .setName("kept")
        .addBindings(old)
        .addBindings(old.toBuilder().setExchange("gone"))
        .addBindings(old.toBuilder().setKey("new"));
    client.topology().declare(topology.build());
    client.topology().unbind(UnbindRequest.newBuilder().setQueue("kept").setBinding(old).build());
    client
        .topology()
        .deleteExchange(
            DeleteExchangeRequest.newBuilder().setExchange("gone").setForce(true).build());

    daemon.destroyForcibly().waitFor();
    start();

    To news = To.exchange("news");
    client.publish(news.routingKey("new"), EMPTY);
    assertFails(Code.FAILED_PRECONDITION, "", () -> client.publish(news.routingKey("old"), EMPTY));
    assertFails(Code.NOT_FOUND, "gone", () -> client.publish(To.exchange("gone"), EMPTY));
  }
}
