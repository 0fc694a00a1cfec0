# Prometheus alert rules for Sidehare. docs/operations.md lists the metrics.
groups:
  - name: sidehare
    rules:
      - alert: SidehareDown
        # Any target that was a daemon within the hour, whatever its job is called.
        expr: up == 0 and on (job, instance) last_over_time(sidehare_build_info[1h])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Read its log."

      - alert: SidehareDisconnected
        expr: sidehare_transport_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.transport }} has no broker. /readyz says why."

      - alert: SidehareBlocked
        expr: sidehare_transport_blocked == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The broker of {{ $labels.transport }} takes no publishes. Clear its memory or disk alarm."

      - alert: SidehareTransportProblem
        expr: sidehare_transport_problems > 0 and sidehare_transport_connected == 1 and sidehare_transport_blocked == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.transport }} is connected, but has a problem. `sidehare status` names it."

      - alert: SidehareReconnecting
        expr: increase(sidehare_reconnects_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.transport }} keeps losing its connection. The log says why."

      - alert: SideharePublishesFailing
        expr: |
          sum without (outcome) (rate(sidehare_publishes_total{outcome!="confirmed"}[5m]))
            / sum without (outcome) (rate(sidehare_publishes_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the publishes of {{ $labels.instance }} fail. The outcome label says how."

      - alert: SidehareConfirmsSlow
        # A publish to sync lasts as long as its handler.
        expr: histogram_quantile(0.99, rate(sidehare_confirm_latency_seconds_bucket{transport!="sync"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Confirms on {{ $labels.transport }} take over a second. Check the broker's disk and load."

      - alert: SidehareBufferFull
        expr: sum without (transport) (sidehare_buffered_bytes) / sidehare_buffered_limit_bytes > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Unconfirmed publishes fill 80% of server.max_buffered. At the limit, calls are refused."

      - alert: SidehareUnsettledFull
        expr: sidehare_unsettled_bytes / sidehare_unsettled_limit_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Deliveries fill 80% of server.max_unsettled. Lower the prefetch, or raise the limit."

      - alert: SidehareConsumerStalled
        expr: sidehare_stalled_consumers > 0 and sidehare_transport_connected == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A consumer on {{ $labels.transport }} cannot read its queue. `sidehare status` says why."

      - alert: SidehareMessagesParked
        expr: increase(sidehare_parked_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Messages from {{ $labels.transport }} were parked. Each holds its reason."

      - alert: SidehareReloadFailed
        expr: sidehare_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new file, and would not start with it. The log says why."

      - alert: SidehareRestartNeeded
        expr: sidehare_restart_needed == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has changes that wait for a restart. The log names them."
