"""The usual contestant: load programs that move messages through one queue."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from bench.load import Load, Program, Task, results
from bench.meter import Sample
from bench.programs import CEILING
from bench.scenario import Contestant, Run
from bench.stage import QUEUE, Stage
from harness import free_port
from harness.process import LOOPBACK

# The settings that decide what a message holds.
CONTENT = ("size", "headers")


@dataclass(frozen=True)
class Transfer(Contestant):
    """A sender alone fills the queue, a receiver alone drains it, and both run side by side."""

    sender: Task | None = None
    receiver: Task | None = None
    _: KW_ONLY
    queue_type: str = "classic"
    # Leaves the sender out of the application's CPU.
    receiver_only: bool = False
    # The rest is for the daemon: top-level keys, and the options of its transport, "main".
    config: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    in_memory: bool = False
    tcp: bool = False
    # Where the driver reaches the daemon, if `config` says where it listens.
    address: str = ""

    def programs(self) -> Sequence[Program]:
        return [CEILING, *(task.program for task in (self.sender, self.receiver) if task)]

    def configure(self, stage: Stage) -> dict[str, Any]:
        config = stage.transport(**self.options)
        if self.in_memory:
            config["transports"]["main"] = {
                "dsn": "in-memory://",
                "options": {"queues": {QUEUE: {}}, **self.options},
            }
        return {**config, **self.config}

    def verify(self, stage: Stage, count: int) -> None:
        """Checks what a run of `count` has left in the broker, and removes it."""
        stage.expect_and_purge(QUEUE, 0 if self.receiver else count)

    @contextlib.contextmanager
    def open(self, stage: Stage) -> Iterator[Run]:
        stage.peer.declare(QUEUE, {"x-queue-type": self.queue_type})
        if any(program.through_daemon for program in self.programs()):
            address = f"{LOOPBACK}:{free_port()}" if self.tcp else self.address
            stage.ready_daemon(self.configure(stage), address=address)

        if self.sender and self.receiver:
            loads = [stage.start(self.sender), stage.start(self.receiver, announce="true")]
            run = self._side_by_side
        elif self.receiver:
            content = {k: v for k, v in self.receiver.settings.items() if k in CONTENT}
            loads = [stage.start(CEILING.task("publish", **content)), stage.start(self.receiver)]
            run = self._drain
        else:
            assert self.sender is not None
            loads = [stage.start(self.sender)]
            run = self._alone

        def run_and_verify(count: int) -> Sample:
            sample = run(stage, count, *loads)
            self.verify(stage, count)
            if self.in_memory:
                del sample["broker_cpu"]
            return sample

        yield run_and_verify
        for load in loads:
            load.finish()
        # Whatever a receiver did not ack has now come back.
        stage.expect_depth(QUEUE, 0)

    def _alone(self, stage: Stage, count: int, *loads: Load) -> Sample:
        (load,) = loads
        with stage.timed(count, loads) as sample:
            load.begin(count)
            sample.update(load.result())
        return sample

    def _drain(self, stage: Stage, count: int, *loads: Load) -> Sample:
        filler, receiver = loads
        filler.begin(count)
        filler.result()
        return self._alone(stage, count, receiver)

    def _side_by_side(self, stage: Stage, count: int, *loads: Load) -> Sample:
        sender, receiver = loads
        receiver.begin(count)
        receiver.expect_ready()
        with stage.timed(count, [receiver] if self.receiver_only else loads) as sample:
            sender.begin(count)
            figures = results(loads)
        return sample if self.receiver_only else sample | figures


def one_way(task: Task) -> tuple[Task | None, Task | None]:
    """As the sender or the receiver of a Transfer, by its mode."""
    return (task, None) if task.settings["mode"] == "publish" else (None, task)


def publisher(name: str, program: Program, share: float = 1, **settings: str | int) -> Transfer:
    return Transfer(name, sender=program.task("publish", **settings), share=share)


def consumer(name: str, program: Program, share: float = 1, **settings: str | int) -> Transfer:
    return Transfer(name, receiver=program.task("consume", **settings), share=share)
