"""Reactive Commons events, notifications, commands and queries."""

from dataclasses import dataclass

from bench.programs import SIDEHARE
from bench.scenario import Scenario, ratio, versus
from bench.stage import QUEUE, Stage
from bench.transfer import Transfer

APP = "bench"
CALLERS = 64
# The usual 256 bytes, in an envelope.
ENVELOPED = 338


@dataclass(frozen=True, kw_only=True)
class Pattern(Transfer):
    # The one that it leaves empty. That of notifications goes with its listener.
    queue: str

    def verify(self, stage: Stage, count: int) -> None:
        if self.queue:
            stage.expect_depth(self.queue, 0)


def pattern(api: str, queue: str, mode: str = "publish", settle: str = "ack") -> Pattern:
    return Pattern(
        api,
        SIDEHARE.task(mode, api=api, window=CALLERS),
        SIDEHARE.task("consume", api=api, settle=settle),
        config={"reactive_commons": {"app_name": APP}},
        queue=queue,
    )


EVENTS = pattern("events", f"{APP}.subsEvents")

SCENARIOS = [
    Scenario(
        "events",
        "EmitEvent and Listen from 64 callers, against Publish and Consume of the same message"
        " through a topic exchange",
        10_000,
        [
            EVENTS,
            Transfer(
                "same message",
                SIDEHARE.task("publish", api="as-event", window=CALLERS, size=ENVELOPED),
                SIDEHARE.task("consume", size=ENVELOPED),
                options={
                    "exchange": {"name": "events", "type": "topic"},
                    "queues": {QUEUE: {"type": "classic", "binding_keys": ["bench.happened"]}},
                },
            ),
        ],
        [ratio("daemon CPU", "daemon_cpu", "events", "same message", at_most=1.25)],
        close_call=True,
    ),
    Scenario(
        "patterns",
        "Each pattern from 64 callers, against Publish and Consume of its bare payload",
        6000,
        [
            Transfer(
                "bare payload",
                SIDEHARE.task("publish", api="unary", window=CALLERS),
                SIDEHARE.task("consume"),
            ),
            EVENTS,
            pattern("notifications", ""),
            pattern("commands", APP),
            pattern("queries", f"{APP}.query", "request", "reply"),
        ],
        versus("bare payload", "events", "notifications", "commands", "queries"),
    ),
]
