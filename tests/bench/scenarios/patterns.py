"""Reactive Commons events."""

from bench.programs import SIDEHARE
from bench.scenario import Scenario, ratio
from bench.stage import QUEUE, Stage
from bench.transfer import Transfer

APP = "bench"
# The usual 256 bytes, in an envelope.
ENVELOPED = 338


class Events(Transfer):
    def verify(self, stage: Stage, count: int) -> None:
        stage.expect_depth(f"{APP}.subsEvents", 0)


SCENARIOS = [
    Scenario(
        "events",
        "EmitEvent and Listen from 64 callers, against Publish and Consume of the same message"
        " through a topic exchange, and of its bare payload straight to a queue",
        15_000,
        [
            Events(
                "events",
                SIDEHARE.task("publish", api="events", window=64),
                SIDEHARE.task("consume", api="events"),
                config={"reactive_commons": {"app_name": APP}},
            ),
            Transfer(
                "same message",
                SIDEHARE.task("publish", api="as-event", window=64, size=ENVELOPED),
                SIDEHARE.task("consume", size=ENVELOPED),
                options={
                    "exchange": {"name": "events", "type": "topic"},
                    "queues": {QUEUE: {"type": "classic", "binding_keys": ["bench.happened"]}},
                },
            ),
            Transfer(
                "bare payload",
                SIDEHARE.task("publish", api="unary", window=64),
                SIDEHARE.task("consume"),
            ),
        ],
        [
            ratio("daemon CPU", "daemon_cpu", "events", "same message", at_most=1.25),
            ratio("daemon CPU", "daemon_cpu", "events", "bare payload"),
        ],
        close_call=True,
    )
]
