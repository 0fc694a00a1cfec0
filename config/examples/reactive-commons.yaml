# yaml-language-server: $schema=../sidehare.schema.json
#
# Joins a fleet of Reactive Commons services through PatternService. The
# exchanges and queues follow from `app_name`.

transports:
  amqp:
    dsn: ${RABBITMQ_DSN:-amqp://localhost}

reactive_commons:
  app_name: ${APP_NAME:-orders}
  # These must agree with every Java or Go instance of the same application.
  dlq_retry: true
  retry_delay: 1s
  max_retries: 10
