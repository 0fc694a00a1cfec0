import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.DeliverCallback;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/** RabbitMQ's Java client, with confirms pipelined and cumulative acks. */
final class AmqpClientLoad extends Load {
  private final Connection connection;
  private final Channel channel;
  private final Semaphore room = new Semaphore(window);
  private final long idPrefix = UUID.randomUUID().getMostSignificantBits();
  private long ids;
  private long confirmed;

  private AmqpClientLoad(String[] arguments) throws Exception {
    super(arguments);
    ConnectionFactory factory = new ConnectionFactory();
    factory.setUri(flags.get("dsn"));
    // Recovery would track each delivery tag and consumer.
    factory.setAutomaticRecoveryEnabled(false);
    connection = factory.newConnection();
    channel = connection.createChannel();
    channel.basicQos(prefetch);
    channel.confirmSelect();
    channel.addConfirmListener(this::confirm, (tag, multiple) -> {});
  }

  public static void main(String[] arguments) throws Exception {
    AmqpClientLoad load = new AmqpClientLoad(arguments);
    load.serve();
    load.connection.close();
  }

  /** One queue confirms in order. A nack makes the next confirm free its room. */
  private void confirm(long tag, boolean multiple) {
    room.release((int) (tag - confirmed));
    confirmed = tag;
  }

  @Override
  void publish(int count) throws Exception {
    for (int sent = 0; sent < count; sent++) {
      room.acquire();
      String id = new UUID(idPrefix, ids++).toString();
      var properties = new AMQP.BasicProperties.Builder().deliveryMode(2).messageId(id).build();
      channel.basicPublish("", queue, true, properties, body);
    }
    channel.waitForConfirmsOrDie();
  }

  @Override
  void consume(int count) throws Exception {
    CountDownLatch done = new CountDownLatch(1);
    int batch = Math.max(1, prefetch / 4);
    DeliverCallback handler =
        (consumer, delivery) -> {
          bytes += delivery.getBody().length;
          if (++taken % batch == 0 || taken == count) {
            channel.basicAck(delivery.getEnvelope().getDeliveryTag(), true);
          }
          if (taken == count) {
            done.countDown();
          }
        };
    String tag = channel.basicConsume(queue, false, handler, consumer -> {});
    done.await();
    channel.basicCancel(tag);
  }
}
