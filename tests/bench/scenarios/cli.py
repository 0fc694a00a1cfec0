"""The command line. Starting the process is part of its time."""

import contextlib
import resource
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bench.load import LONGEST_RUN, BenchError, Program
from bench.meter import Sample
from bench.programs import CEILING, RABBITMQ_C
from bench.scenario import Contestant, Run, Scenario, versus
from bench.stage import QUEUE, Stage
from bench.transfer import consumer, publisher
from harness import BINARY


def run_command(
    stage: Stage, count: int, *arguments: str, **streams: Any
) -> tuple[Sample, bytes | None]:
    """Returns its figures, and its output if `streams` make that a pipe."""
    assert stage.daemon is not None
    with stage.timed(count, []) as sample:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            [BINARY, *arguments],
            env=stage.daemon.env,
            stderr=subprocess.PIPE,
            timeout=LONGEST_RUN,
            **streams,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise BenchError(f"sidehare {arguments[0]} failed: {done.stderr.decode()[-2000:]}")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return sample | {"app_cpu": seconds * 1e6 / count}, done.stdout


class Publish(Contestant):
    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        stage.peer.declare(QUEUE)
        stage.ready_daemon(stage.transport())
        line = b"x" * int(stage.workload["size"]) + b"\n"

        def run(count: int) -> Sample:
            streams = {"input": line * count, "stdout": subprocess.DEVNULL}
            sample, _ = run_command(stage, count, "publish", "-q", QUEUE, **streams)
            stage.expect_and_purge(QUEUE, count)
            return sample

        yield run


@dataclass(frozen=True)
class Consume(Contestant):
    # A flag that gives one line a message.
    form: str
    into_pipe: bool = False

    def programs(self) -> Sequence[Program]:
        return [CEILING]

    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        stage.peer.declare(QUEUE)
        stage.ready_daemon(stage.transport())
        filler = stage.start(CEILING.task("publish"))
        path = stage.new_folder() / "output"

        def run(count: int) -> Sample:
            filler.begin(count)
            filler.result()
            arguments = ("consume", QUEUE, self.form, f"--count={count}")
            with path.open("wb") as file:
                output = subprocess.PIPE if self.into_pipe else file
                sample, piped = run_command(stage, count, *arguments, stdout=output)
            if (lines := (piped or path.read_bytes()).count(b"\n")) != count:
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
        "`sidehare consume`; on a pipe it waits for each message to be read before the next",
        10_000,
        [
            Consume("bodies to a file", "--body"),
            Consume("JSON to a file", "--json"),
            Consume("JSON to a pipe", "--json", into_pipe=True, share=0.3),
            consumer("rabbitmq-c", RABBITMQ_C),
        ],
        versus("rabbitmq-c", "bodies to a file", "JSON to a file", "JSON to a pipe"),
    ),
]
