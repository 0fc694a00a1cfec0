# yaml-language-server: $schema=../sidehare.schema.json
#
# A three-node cluster over TLS, with replicated queues. The files are read again
# at each connect, so rotating them needs no restart.

server:
  http: 127.0.0.1:7673

log:
  format: json

x-replicated: &replicated
  type: quorum
  arguments:
    x-quorum-initial-group-size: 3
    # When full, refuse the publisher rather than drop the oldest message.
    x-max-length: 1000000
    x-overflow: reject-publish

transports:
  amqp:
    dsn:
      - amqps://rabbit-1.example.com/shop
      - amqps://rabbit-2.example.com/shop
      - amqps://rabbit-3.example.com/shop
    options:
      username_file: /run/secrets/rabbitmq/username
      password_file: /run/secrets/rabbitmq/password
      # Leave this out if the system's CAs know the broker's certificate.
      tls: {ca_file: /run/secrets/rabbitmq/ca.pem}
      exchange: {name: shop, type: topic}
      queues:
        orders:
          <<: *replicated
          binding_keys: ["order.#"]
        payments:
          <<: *replicated
          binding_keys: ["payment.#"]
