"""Reactive Commons events."""

from bench.programs import SIDEHARE
from bench.scenario import Scenario, ratio
from bench.stage import Stage
from bench.transfer import Transfer

APP = "bench"


class Events(Transfer):
    def verify(self, stage: Stage, count: int) -> None:
        stage.expect_depth(f"{APP}.subsEvents", 0)


SCENARIOS = [
    Scenario(
        "events",
        "EmitEvent and Listen against Publish and Consume of the same payload, from 64 callers",
        12_000,
        [
            Events(
                "events",
                SIDEHARE.task("publish", api="events", window=64),
                SIDEHARE.task("consume", api="events"),
                config={"reactive_commons": {"app_name": APP}},
            ),
            Transfer(
                "plain", SIDEHARE.task("publish", api="unary", window=64), SIDEHARE.task("consume")
            ),
        ],
        [ratio("daemon CPU", "daemon_cpu", "events", "plain", at_most=1.25)],
    )
]
