transports:
  amqp:
    dsn: ${RABBITMQ_DSN}
    options:
      exchange: {name: shop, type: topic}
      queues:
        orders: {type: quorum, binding_keys: ["order.#"]}
