"""Retries, delays, parking and replay."""

import contextlib
from collections.abc import Iterator, Sequence

from bench.load import LONGEST_RUN, BenchError, Program
from bench.meter import Sample
from bench.programs import CEILING, SIDEHARE
from bench.scenario import Contestant, Run, Scenario
from bench.stage import QUEUE, Stage
from bench.transfer import Transfer, consumer
from harness import pb

PARKED = f"{QUEUE}.parked"
# The shortest wait queue: one hop, and little of the run spent waiting.
DELAY_MS = 50
PARK = SIDEHARE.task("consume", settle="park")


class Parking(Transfer):
    def verify(self, stage: Stage, count: int) -> None:
        stage.expect_and_purge(PARKED, count)
        super().verify(stage, count)


class Replay(Contestant):
    def programs(self) -> Sequence[Program]:
        return [CEILING, SIDEHARE]

    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        stage.peer.declare(QUEUE)
        daemon = stage.ready_daemon(stage.transport())
        preparers = [stage.start(CEILING.task("publish")), stage.start(PARK)]

        def run(count: int) -> Sample:
            for load in preparers:
                load.begin(count)
                load.result()
            stage.expect_depth(PARKED, count)
            request = pb.ReplayParkedRequest(queue=QUEUE, selection=pb.ParkedSelection(all=True))
            with stage.timed(count, []) as sample:
                *_, last = daemon.admin.ReplayParked(request, timeout=LONGEST_RUN)
            if last.replayed != count:
                raise BenchError(f"{last.replayed} of {count} were replayed")
            stage.expect_and_purge(QUEUE, count)
            stage.expect_depth(PARKED, 0)
            return sample

        yield run


SCENARIOS = [
    Scenario(
        "failure",
        "Messages that are retried once or delayed, by 50 ms, then acked; parked; or replayed",
        5000,
        [
            consumer("retry", SIDEHARE, settle="retry", delay_ms=DELAY_MS),
            Transfer(
                "delay", SIDEHARE.task("publish", delay_ms=DELAY_MS), SIDEHARE.task("consume")
            ),
            Parking("park", receiver=PARK),
            Replay("replay"),
        ],
    )
]
