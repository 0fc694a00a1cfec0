"""The ways into the daemon other than a stream on a Unix socket."""

from bench.programs import SIDEHARE
from bench.scenario import Scenario, rates
from bench.transfer import Transfer, consumer, publisher

SCENARIOS = [
    Scenario(
        "publish-calls",
        "Publishing through each RPC, and over loopback TCP",
        30_000,
        [
            publisher("stream of 100s", SIDEHARE),
            publisher("stream of 10s", SIDEHARE, batch=10),
            publisher("stream of 1s", SIDEHARE, share=0.3, batch=1),
            publisher("PublishBatch of 100", SIDEHARE, api="batch"),
            Transfer("stream of 100s, TCP", SIDEHARE.task("publish"), tcp=True),
        ],
        [rates(name, "stream of 100s") for name in ("PublishBatch of 100", "stream of 100s, TCP")],
    ),
    Scenario(
        "consume-tcp",
        "Consuming over loopback TCP",
        30_000,
        [
            consumer("Unix socket", SIDEHARE),
            Transfer("TCP", receiver=SIDEHARE.task("consume"), tcp=True),
        ],
        [rates("TCP", "Unix socket")],
    ),
]
