x-retry: &retry {max_retries: 2, delay: 1s}
namespace: ${NAME:-shop}
transports:
  main:
    dsn: ${DSN}
    retry_strategy: {<<: *retry, multiplier: 1.5}
    options:
      queues:
        orders: {arguments: {x-max-length: 10, list: [1, "${DSN}", {a: true}]}}
  local: {dsn: "in-memory://"}
default_transport: main
routing: {"order.#": main, audit: sync}
