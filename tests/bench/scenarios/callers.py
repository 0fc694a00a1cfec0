"""Beside Dapr: many callers that each wait for their confirm, and consuming."""

from bench.load import Program
from bench.programs import BUILT, RABBITMQ_C, SIDEHARE
from bench.scenario import Scenario, rates, total_cpu, versus
from bench.transfer import consumer, publisher

DAPR = Program(
    [BUILT / "bench_dapr"],
    f"source scripts/go.sh && go -C tests/bench/peers/dapr build -o '{BUILT}/bench_dapr' .",
    quick=False,
)
SERIAL = "rabbitmq-c, one confirm in flight"

SCENARIOS = [
    Scenario(
        "callers",
        "64 callers, each with one confirmed Publish at a time",
        20_000,
        [
            publisher("sidehare", SIDEHARE, api="unary", window=64),
            publisher("Dapr's component", DAPR, share=0.1, window=64),
            publisher(SERIAL, RABBITMQ_C, share=0.1, window=1),
        ],
        [
            rates("sidehare", "Dapr's component", at_least=8, target="S4"),
            total_cpu("sidehare", "Dapr's component"),
            *versus(SERIAL, "sidehare"),
        ],
        quick=True,
        close_call=True,
    ),
    Scenario(
        "dapr-consume",
        "Draining a full queue; the component has one handler at a time, and acks each message",
        30_000,
        [consumer("sidehare", SIDEHARE), consumer("Dapr's component", DAPR)],
        versus("Dapr's component", "sidehare"),
    ),
]
