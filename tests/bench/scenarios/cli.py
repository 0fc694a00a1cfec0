"""The command line. Starting the process is part of its time."""

import contextlib
import resource
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.load import LONGEST_RUN, BenchError, Program
from bench.meter import Sample
from bench.programs import CEILING, RABBITMQ_C
from bench.scenario import Contestant, Run, Scenario, versus
from bench.stage import QUEUE, Stage
from bench.transfer import consumer, publisher
from harness import BINARY


def run_command(
    stage: Stage, count: int, *arguments: str, lines: bytes = b""
) -> tuple[Sample, int]:
    """Pipes `lines` in. Returns its figures, and how many lines it piped out."""
    assert stage.daemon is not None
    with stage.timed(count, []) as sample:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            [BINARY, *arguments],
            input=lines,
            env=stage.daemon.env,
            capture_output=True,
            timeout=LONGEST_RUN,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise BenchError(f"sidehare {arguments[0]} failed: {done.stderr.decode()[-2000:]}")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return sample | {"app_cpu": seconds * 1e6 / count}, done.stdout.count(b"\n")


class Publish(Contestant):
    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        stage.peer.declare(QUEUE)
        stage.ready_daemon(stage.transport())
        line = b"x" * int(stage.workload["size"]) + b"\n"

        def run(count: int) -> Sample:
            sample, _ = run_command(stage, count, "publish", "-q", QUEUE, lines=line * count)
            stage.expect_and_purge(QUEUE, count)
            return sample

        yield run


@dataclass(frozen=True)
class Consume(Contestant):
    # A flag that gives one line a message.
    form: str

    def programs(self) -> Sequence[Program]:
        return [CEILING]

    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        stage.peer.declare(QUEUE)
        stage.ready_daemon(stage.transport())
        filler = stage.start(CEILING.task("publish"))

        def run(count: int) -> Sample:
            filler.begin(count)
            filler.result()
            sample, lines = run_command(stage, count, "consume", QUEUE, self.form, f"-n{count}")
            if lines != count:
                raise BenchError(f"it printed {lines} messages instead of {count}")
            stage.expect_depth(QUEUE, 0)
            return sample

        yield run


SCENARIOS = [
    Scenario(
        "cli-publish",
        "`sidehare publish`, with a message on each line of a pipe",
        20_000,
        [Publish("sidehare"), publisher("rabbitmq-c", RABBITMQ_C)],
        versus("rabbitmq-c", "sidehare"),
    ),
    Scenario(
        "cli-consume",
        "`sidehare consume --count` into a pipe, which acks only what has been read",
        10_000,
        [
            Consume("--body", "--body"),
            Consume("--json", "--json"),
            consumer("rabbitmq-c", RABBITMQ_C),
        ],
        versus("rabbitmq-c", "--body", "--json"),
    ),
]
