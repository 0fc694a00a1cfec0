# yaml-language-server: $schema=../sidehare.schema.json
#
# Each subscriber gets its own copy of the events whose type fits its pattern.
# Publish messages with a type such as "order.created".

transports:
  amqp:
    dsn: ${RABBITMQ_DSN:-amqp://localhost}
    options:
      # An event that nobody subscribes to is no error.
      exchange: {name: events, type: topic, allow_unroutable: true}
      exchanges:
        events.dead: {type: fanout}
      queues:
        # A durable subscriber: events wait here while the service is down.
        billing:
          type: quorum
          binding_keys: ["order.*", "payment.#"]
          arguments: {x-dead-letter-exchange: events.dead}
          retry_strategy: {max_retries: 3, on_exhausted: discard}
        dead-letters:
          type: quorum
          bindings: [{exchange: events.dead}]
        # A temporary subscriber: one for each daemon, and gone with it.
        live.${CLIENT_ID:-local}:
          exclusive: true
          binding_keys: ["order.#"]
          arguments: {x-max-length: 1000}

# For a temporary queue for each stream, with a generated name, put this in
# ConsumeRequest.declare:
#   queues: [{exclusive: true, bindings: [{exchange: events, key: "order.#"}]}]
