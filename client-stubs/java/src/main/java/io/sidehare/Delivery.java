package io.sidehare;

/** A message from a queue. */
public final class Delivery extends Ticket implements Received {
  private final io.sidehare.v1.Delivery delivery;

  Delivery(Origin origin, io.sidehare.v1.Delivery delivery) {
    super(origin, delivery.getDeliveryId());
    this.delivery = delivery;
  }

  @Override
  public io.sidehare.v1.Message proto() {
    return delivery.getMessage();
  }

  /** As first published. */
  public String exchange() {
    return delivery.getExchange();
  }

  /** As first published. */
  public String routingKey() {
    return delivery.getRoutingKey();
  }

  /** Whether it may have been delivered before without being settled. */
  public boolean redelivered() {
    return delivery.getRedelivered();
  }

  /** One, plus one for each retry. */
  public int attempt() {
    return delivery.getAttempt();
  }
}
