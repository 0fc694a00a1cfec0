apiVersion: v1
kind: ConfigMap
metadata:
  name: orders-sidehare
data:
  sidehare.yaml: |
    namespace: orders
    server:
      http: "0.0.0.0:7673"
      # The container's memory limit rests on these three.
      max_message_size: 4MiB
      max_buffered: 32MiB
      max_unsettled: 32MiB
      # The pod's grace period rests on this.
      shutdown_timeout: 10s
    log:
      format: json
    transports:
      amqp:
        dsn: amqp://rabbitmq:5672/%2f
        options:
          username_file: /etc/rabbitmq-user/username
          password_file: /etc/rabbitmq-user/password
          exchange: {name: shop, type: topic}
          queues:
            orders: {type: quorum, binding_keys: ["order.#"]}
