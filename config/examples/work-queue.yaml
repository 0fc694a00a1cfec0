# yaml-language-server: $schema=../sidehare.schema.json
#
# Workers share one queue, and each job goes to one of them. Publish to the
# queue "jobs", and consume it.

transports:
  amqp:
    dsn: ${RABBITMQ_DSN:-amqp://localhost}
    options:
      queues:
        jobs:
          type: quorum
          # Few, so that a slow worker does not hoard jobs.
          prefetch: 10
          ack_timeout: 10m
          # A job that fails comes again after 5s, 15s, 45s, 2m15s and 5m, and
          # then waits in "jobs.parked".
          retry_strategy: {max_retries: 5, delay: 5s, multiplier: 3, max_delay: 5m}
