"""Start-up, and what the daemon takes at rest and over a long run."""

import contextlib
import time
from collections.abc import Iterator

from bench import meter
from bench.meter import Sample
from bench.programs import SIDEHARE
from bench.scenario import Comparison, Contestant, Run, Scenario, ratio
from bench.stage import QUEUE, Stage, milliseconds_to_ready
from bench.transfer import Transfer


class Start(Contestant):
    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        daemon = stage.new_daemon(stage.transport(queues={QUEUE: {}}))

        def run(_: int) -> Sample:
            meter.wait_quiet(stage.broker.pid)
            sample = {"start": milliseconds_to_ready(daemon)}
            daemon.kill()
            return sample

        yield run


class Idle(Contestant):
    """Its count is in milliseconds."""

    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        daemon = stage.ready_daemon(stage.transport(queues={QUEUE: {}}))
        consumer = daemon.consume(QUEUE)
        pid = daemon.process.pid

        def run(count: int) -> Sample:
            seconds = count / 1000
            before = meter.cpu_seconds(pid)
            time.sleep(seconds)
            used = meter.cpu_seconds(pid) - before
            return {"idle_cpu": 100 * used / seconds, "memory": meter.peak_megabytes(pid)}

        yield run
        daemon.publish(queue=QUEUE)
        consumer.next()


TASKS = (SIDEHARE.task("publish"), SIDEHARE.task("consume"))

SCENARIOS = [
    Scenario(
        "start",
        "From starting the process until it is ready, with one queue that exists",
        1,
        [Start("sidehare")],
        [Comparison("ms to ready", [("sidehare", "start")], at_most=100, target="S7")],
        quick=True,
    ),
    Scenario(
        "idle",
        "One consumer and no messages, for as long as a heartbeat interval",
        10_000,
        [Idle("sidehare")],
        [
            Comparison("% of a core", [("sidehare", "idle_cpu")], at_most=0.1, target="S7"),
            Comparison("daemon MB", [("sidehare", "memory")], at_most=24, target="S6"),
        ],
        warm_up=0.05,
        single_round=True,
    ),
    Scenario(
        "memory",
        "Publishing and consuming side by side, then ten times as many messages",
        30_000,
        [Transfer("short", *TASKS), Transfer("ten times as long", *TASKS, share=10)],
        [ratio("memory", "memory", "ten times as long", "short", at_most=1.1, target="S6")],
        warm_up=0,
        single_round=True,
    ),
]
