"""Many queues, each with a consumer."""

import contextlib
import time
from collections.abc import Iterator, Sequence

from bench import meter
from bench.load import BenchError, Program, results
from bench.meter import Sample
from bench.programs import SIDEHARE
from bench.scenario import Contestant, Run, Scenario, ratio
from bench.stage import QUEUE, Stage, milliseconds_to_ready


class Growth(Contestant):
    """Its count is the number of queues."""

    def programs(self) -> Sequence[Program]:
        return [SIDEHARE]

    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        daemon = stage.new_daemon({})

        def run(count: int) -> Sample:
            queues: dict[str, object] = {f"{QUEUE}.{number}": {} for number in range(count)}
            daemon.write_config(stage.transport(queues=queues))
            meter.wait_quiet(stage.broker.pid)
            to_ready = milliseconds_to_ready(daemon)
            sender = stage.start(SIDEHARE.task("publish", queues=count))
            receiver = stage.start(SIDEHARE.task("consume", queues=count, announce="true"))

            start = time.perf_counter()
            receiver.begin(count)
            receiver.expect_ready()
            to_subscribe = time.perf_counter() - start

            meter.wait_quiet(stage.broker.pid)
            start = time.perf_counter()
            stage.broker.close_connections(stage.name)
            sender.begin(count)
            results([sender, receiver])
            to_recover = time.perf_counter() - start

            if daemon.transport().reconnects == 0:
                raise BenchError("the daemon had no connection to recover")
            memory = meter.peak_megabytes(daemon.process.pid)
            sender.finish()
            receiver.finish()
            daemon.kill()
            return {
                "start": to_ready + to_subscribe * 1000,
                "recover": to_recover * 1000,
                "memory": memory,
            }

        yield run


SCENARIOS = [
    Scenario(
        "growth",
        "Queues with a consumer each: from process start until all consume, and from the broker"
        " closing the connections until each has settled a new message",
        1000,
        [Growth("100 queues", share=0.1), Growth("1,000 queues")],
        [
            ratio(f"time to {step}", step, "1,000 queues", "100 queues", at_most=12, target="S8")
            for step in ("start", "recover")
        ],
        # The first run creates the queues.
        warm_up=1,
    )
]
