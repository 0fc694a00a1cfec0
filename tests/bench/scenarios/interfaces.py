"""The ways into the daemon other than a stream on a Unix socket."""

from bench.programs import SIDEHARE
from bench.scenario import Scenario, versus
from bench.transfer import Transfer, one_way, publisher

CALLS = [
    publisher("stream of 10s", SIDEHARE, batch=10),
    publisher("stream of 1s", SIDEHARE, share=0.4, batch=1),
    publisher("PublishBatch of 100", SIDEHARE, api="batch"),
    publisher("Publish", SIDEHARE, share=0.4, api="unary"),
]

SCENARIOS = [
    Scenario(
        "publish-calls",
        "Publishing through each RPC",
        20_000,
        [publisher("stream of 100s", SIDEHARE), *CALLS],
        versus("stream of 100s", *(each.name for each in CALLS)),
    ),
    *(
        Scenario(
            f"tcp-{mode}",
            "Loopback TCP to the daemon",
            20_000,
            [
                Transfer("Unix socket", *one_way(SIDEHARE.task(mode))),
                Transfer("TCP", *one_way(SIDEHARE.task(mode)), tcp=True),
            ],
            versus("Unix socket", "TCP"),
        )
        for mode in ("publish", "consume")
    ),
]
