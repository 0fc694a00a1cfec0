# yaml-language-server: $schema=../sidehare.schema.json
#
# Request and reply. A client calls Request with the queue "prices". A server
# consumes that queue and answers with Reply. Either may be a plain AMQP client.

transports:
  amqp:
    dsn: ${RABBITMQ_DSN:-amqp://localhost}
    options:
      reply_timeout: 5s
      queues:
        prices:
          type: classic
          # A request is of no use once its caller has stopped waiting.
          arguments: {x-message-ttl: 5000}
          retry_strategy: {max_retries: 1, delay: 100ms, on_exhausted: discard}
