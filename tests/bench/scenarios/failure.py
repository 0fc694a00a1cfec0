"""Retries, delays, parking and replay."""

import contextlib
import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from bench.load import LONGEST_RUN, BenchError, Program
from bench.meter import Sample
from bench.programs import CEILING, SIDEHARE
from bench.scenario import Comparison, Contestant, Run, Scenario, versus
from bench.stage import QUEUE, Stage
from bench.transfer import Transfer, consumer
from harness import bodies, pb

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


class Lateness(Contestant):
    """From the start of a publish plus its delay, to the delivery."""

    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        stage.peer.declare(QUEUE)
        daemon = stage.ready_daemon(stage.transport())

        def publish(delays: list[int], due: dict[bytes, float]) -> None:
            for ms in delays:
                due[b"%d" % ms] = time.monotonic() + ms / 1000
                daemon.publish(b"%d" % ms, queue=QUEUE, delay=timedelta(milliseconds=ms))

        def run(count: int) -> Sample:
            due: dict[bytes, float] = {}
            late: list[float] = []
            with daemon.consume(QUEUE, auto_ack=True) as receiver, ThreadPoolExecutor() as threads:
                sending = threads.submit(publish, random.sample(range(1, 5 * count), count), due)
                while len(late) < count:
                    arrived = bodies(receiver.take_ready())
                    late += [(time.monotonic() - due[body]) * 1000 for body in arrived]
                sending.result()
            if min(late) < 0:
                raise BenchError(f"a message came {-min(late):.1f} ms early")
            return {"latest": max(late)}

        yield run


SCENARIOS = [
    Scenario(
        "lateness",
        "Messages with 1,000 different delays of up to 5 s; the wait queues are made on the way",
        1000,
        [Lateness("sidehare")],
        [Comparison("the latest, ms", [("sidehare", "latest")], at_most=250)],
        warm_up=0.001,
        single_round=True,
    ),
    Scenario(
        "failure",
        "Messages that are retried once or delayed, by 50 ms, then acked; parked; or replayed;"
        " against those that are just acked",
        5000,
        [
            consumer("ack", SIDEHARE, share=3),
            consumer("retry", SIDEHARE, settle="retry", delay_ms=DELAY_MS),
            Transfer(
                "delay", SIDEHARE.task("publish", delay_ms=DELAY_MS), SIDEHARE.task("consume")
            ),
            Parking("park", receiver=PARK),
            Replay("replay"),
        ],
        versus("ack", "retry", "delay", "park", "replay"),
    ),
]
