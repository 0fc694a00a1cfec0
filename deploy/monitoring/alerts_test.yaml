# For `promtool test rules`. Each case lists every alert that fires, so it also
# shows that the others do not.
rule_files: [alerts.yaml]
tests:
  - name: a healthy daemon that is busy, and had a short outage, raises nothing
    interval: 1m
    input_series:
      - {series: 'up{instance="a"}', values: 1x30}
      - {series: 'up{instance="something-else"}', values: 0x30}
      - {series: 'sidehare_build_info{instance="a"}', values: 1x30}
      - {series: 'sidehare_transport_connected{transport="t"}', values: 1x18 0 0 1x9}
      - {series: 'sidehare_transport_blocked{transport="t"}', values: 0x30}
      - {series: 'sidehare_transport_problems{transport="t"}', values: 0x18 1 1 0x9}
      - {series: 'sidehare_reconnects_total{transport="t"}', values: 0x10 1x19}
      - {series: 'sidehare_publishes_total{transport="t",outcome="confirmed"}', values: 0+1000x30}
      - {series: 'sidehare_publishes_total{transport="t",outcome="invalid"}', values: 0+5x30}
      - {series: 'sidehare_confirm_latency_seconds_bucket{transport="t",le="1"}', values: 0+995x30}
      - {series: 'sidehare_confirm_latency_seconds_bucket{transport="t",le="5"}', values: 0+1000x30}
      - {series: 'sidehare_confirm_latency_seconds_bucket{transport="t",le="+Inf"}', values: 0+1000x30}
      - {series: 'sidehare_confirm_latency_seconds_bucket{transport="sync",le="5"}', values: 0+9x30}
      - {series: 'sidehare_confirm_latency_seconds_bucket{transport="sync",le="+Inf"}', values: 0+9x30}
      - {series: 'sidehare_buffered_bytes{transport="t"}', values: 70x30}
      - {series: sidehare_buffered_limit_bytes, values: 100x30}
      - {series: sidehare_unsettled_bytes, values: 70x30}
      - {series: sidehare_unsettled_limit_bytes, values: 100x30}
      - {series: 'sidehare_stalled_consumers{transport="t"}', values: 0x30}
      - {series: 'sidehare_parked_total{transport="t"}', values: 3x30}
      - {series: sidehare_reload_failed, values: 0x30}
      - {series: sidehare_restart_needed, values: 0x30}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: a daemon that stops answering is down
    interval: 1m
    input_series:
      - {series: 'up{instance="a"}', values: 1x4 0x20}
      - {series: 'sidehare_build_info{instance="a"}', values: 1x4 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="SidehareDown"}', value: 1}]

  - name: an outage is one alert, not one for each thing that it stops
    interval: 1m
    input_series:
      - {series: 'sidehare_transport_connected{transport="t"}', values: 0x20}
      - {series: 'sidehare_transport_blocked{transport="t"}', values: 0x20}
      - {series: 'sidehare_transport_problems{transport="t"}', values: 1x20}
      - {series: 'sidehare_stalled_consumers{transport="t"}', values: 4x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="SidehareDisconnected"}', value: 1}]

  - name: a broker alarm fills the buffer, which the transports share
    interval: 1m
    input_series:
      - {series: 'sidehare_transport_connected{transport="t"}', values: 1x20}
      - {series: 'sidehare_transport_blocked{transport="t"}', values: 1x20}
      - {series: 'sidehare_transport_problems{transport="t"}', values: 1x20}
      - {series: 'sidehare_buffered_bytes{transport="t"}', values: 70x20}
      - {series: 'sidehare_buffered_bytes{transport="other"}', values: 20x20}
      - {series: sidehare_buffered_limit_bytes, values: 100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SidehareBlocked"}', value: 1}
          - {labels: '{alertname="SidehareBufferFull"}', value: 1}

  - name: a queue that cannot be declared or read
    interval: 1m
    input_series:
      - {series: 'sidehare_transport_connected{transport="t"}', values: 1x20}
      - {series: 'sidehare_transport_blocked{transport="t"}', values: 0x20}
      - {series: 'sidehare_transport_problems{transport="t"}', values: 1x20}
      - {series: 'sidehare_stalled_consumers{transport="t"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SidehareConsumerStalled"}', value: 1}
          - {labels: '{alertname="SidehareTransportProblem"}', value: 1}

  - name: a struggling broker
    interval: 1m
    input_series:
      - {series: 'sidehare_reconnects_total{transport="t"}', values: 0+1x20}
      - {series: 'sidehare_publishes_total{transport="t",outcome="confirmed"}', values: 0+1000x20}
      - {series: 'sidehare_publishes_total{transport="t",outcome="unknown"}', values: 0+20x20}
      - {series: 'sidehare_confirm_latency_seconds_bucket{transport="t",le="1"}', values: 0+900x20}
      - {series: 'sidehare_confirm_latency_seconds_bucket{transport="t",le="5"}', values: 0+1000x20}
      - {series: 'sidehare_confirm_latency_seconds_bucket{transport="t",le="+Inf"}', values: 0+1000x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SidehareConfirmsSlow"}', value: 1}
          - {labels: '{alertname="SideharePublishesFailing"}', value: 1}
          - {labels: '{alertname="SidehareReconnecting"}', value: 1}

  - name: a struggling application
    interval: 1m
    input_series:
      - {series: sidehare_unsettled_bytes, values: 90x20}
      - {series: sidehare_unsettled_limit_bytes, values: 100x20}
      - {series: 'sidehare_parked_total{transport="t"}', values: 0x15 1x4}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SidehareMessagesParked"}', value: 1}
          - {labels: '{alertname="SidehareUnsettledFull"}', value: 1}

  - name: a file that is not what runs
    interval: 1m
    input_series:
      - {series: sidehare_reload_failed, values: 1x70}
      - {series: sidehare_restart_needed, values: 1x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="SidehareReloadFailed"}', value: 1}
          - {labels: '{alertname="SidehareRestartNeeded"}', value: 1}
