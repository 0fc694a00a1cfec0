import io.sidehare.Client;
import io.sidehare.Consumer;
import io.sidehare.Delivery;
import io.sidehare.From;
import io.sidehare.Handler;
import io.sidehare.Message;
import io.sidehare.Options;
import io.sidehare.To;
import java.util.concurrent.CountDownLatch;

/** Our client, used as its README shows. */
final class SidehareLoad extends Load {
  private final Client client =
      Client.connect(new Options().address(flags.get("address")).maxBufferedMessages(window));

  private SidehareLoad(String[] arguments) {
    super(arguments);
  }

  public static void main(String[] arguments) throws Exception {
    SidehareLoad load = new SidehareLoad(arguments);
    load.serve();
    load.client.close();
  }

  @Override
  void publish(int count) {
    To to = To.queue(queue);
    for (int sent = 0; sent < count; sent++) {
      if (window == 1) {
        client.publish(to, Message.bytes(body));
      } else {
        client.send(to, Message.bytes(body));
      }
    }
    client.flush();
  }

  @Override
  void consume(int count) throws InterruptedException {
    CountDownLatch done = new CountDownLatch(1);
    Handler<Delivery> handler =
        delivery -> {
          bytes += delivery.body().length;
          if (++taken == count) {
            done.countDown();
          }
        };
    Consumer consumer = client.consume(From.queue(queue).prefetch(prefetch), handler);
    done.await();
    consumer.close();
  }
}
