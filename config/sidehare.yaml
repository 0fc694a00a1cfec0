# Sidehare's configuration. reference.yaml explains every key, and
# `sidehare check -c FILE` checks a change.

transports:
  amqp:
    dsn: ${RABBITMQ_DSN:-amqp://guest:guest@localhost:5672/%2f}
    options:
      # Keeps the password out of this file:
      # password_file: /etc/sidehare/rabbitmq-password

      # Declared on every connect:
      # exchange: {name: messages, type: topic}
      # queues:
      #   orders: {type: quorum, binding_keys: ["orders.#"]}
