# docker compose up --build
# docker compose exec app sidehare publish --type order.created '{"id": 7}'
name: sidehare-example

x-locked-down: &locked-down
  build: ../..
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  # Publishes no port, so only these services can reach it.
  rabbitmq:
    image: rabbitmq:4
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: orders
      RABBITMQ_DEFAULT_PASS: example
    volumes:
      - rabbitmq:/var/lib/rabbitmq

  sidehare:
    <<: *locked-down
    # For the order of stopping. The daemon waits for the broker by itself.
    depends_on: [rabbitmq]
    environment:
      RABBITMQ_DSN: amqp://orders:example@rabbitmq:5672/%2f
    # server.shutdown_timeout, and 5s to close.
    stop_grace_period: 35s
    volumes:
      - socket:/run/sidehare
      - ./sidehare.yaml:/etc/sidehare/sidehare.yaml:ro

  # Stands for your application, which needs only the group and the volume.
  app:
    <<: *locked-down
    command: [consume, orders]
    user: "1000:1000"
    group_add: ["7672"]
    network_mode: none
    depends_on:
      sidehare: {condition: service_healthy}
    volumes:
      - socket:/run/sidehare:ro

volumes:
  rabbitmq:
  socket:
