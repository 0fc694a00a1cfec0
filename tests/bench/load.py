"""Load programs, and the protocol that they speak.

The driver starts a program with

    --mode=publish|consume --queue=NAME --size=256 --window=1000 --prefetch=250

and either --address (the daemon's) or --dsn (the broker's). The queue exists. The program
connects, prints `ready`, and then for each line of standard input, which holds a count:

    publish  sends that many persistent messages of `size` bytes straight to the queue, with
             message ids and at most `window` unconfirmed, and waits for the last confirm;
    consume  subscribes with `prefetch`, receives and acks that many, and unsubscribes;

and prints one line: {"messages": COUNT, "bytes": BODY_BYTES_RECEIVED}. It exits with 0 when its
input ends. On any failure it writes the cause to standard error and exits with another status.

The driver keeps the time and reads the CPU clocks. A program may sit idle for a minute between
counts, so one that cannot send heartbeats meanwhile turns them off.
"""

import contextlib
import functools
import json
import select
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from harness.daemon import ROOT

Settings = Mapping[str, str | int]

WORKLOAD: Settings = {"size": 256, "window": 1000, "prefetch": 250}
LONGEST_RUN = 180


class BenchError(Exception):
    """A contestant failed, or did not do what it reported."""


@dataclass(frozen=True)
class Program:
    # Run from the root of the checkout. Its own CPU is measured, not its children's.
    command: Sequence[str | Path]
    # Bash that makes the command runnable, with scripts/lib.sh sourced.
    build: str = ""
    through_daemon: bool = False
    # Whether --quick includes it.
    quick: bool = True

    def task(self, mode: str, **settings: str | int) -> "Task":
        return Task(self, {"mode": mode, **settings})


@dataclass(frozen=True)
class Task:
    """A program, with the settings that it gets beside the workload's."""

    program: Program
    settings: Settings = field(default_factory=dict)


@functools.cache
def builds(script: str) -> bool:
    command = ["bash", "-c", f"source scripts/lib.sh\n{{\n{script}\n}} >&2"]
    return subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL).returncode == 0


class Load:
    """A running load program. Use it in a `with`."""

    def __init__(self, program: Program, settings: Settings) -> None:
        self.settings = settings
        self._name = " ".join(map(str, program.command))
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        flags = [f"--{name}={value}" for name, value in settings.items()]
        self._process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *program.command, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            cwd=ROOT,
            bufsize=0,
        )
        assert self._process.stdin is not None and self._process.stdout is not None
        self._input, self._output = self._process.stdin, self._process.stdout
        self.pid = self._process.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process, self._errors:
            self._process.kill()

    def fileno(self) -> int:
        return self._output.fileno()

    def expect_ready(self) -> None:
        if (line := self._read_line()) != "ready":
            raise self._error(f"printed {line!r} instead of 'ready'")

    def begin(self, count: int) -> None:
        self._count = count
        # If it has died, reading the result says why.
        with contextlib.suppress(BrokenPipeError):
            self._input.write(b"%d\n" % count)

    def result(self) -> dict[str, float]:
        """Waits for the end of the run, checks its totals, and returns its other figures."""
        line = self._read_line()
        try:
            figures: dict[str, float] = json.loads(line)
            totals = (figures.pop("messages"), figures.pop("bytes", 0))
        except (ValueError, KeyError, AttributeError):
            raise self._error(f"printed {line!r} instead of a result") from None
        size = 0 if self.settings["mode"] == "publish" else int(self.settings["size"])
        if totals != (expected := (self._count, self._count * size)):
            raise self._error(f"reported (messages, bytes) of {totals} instead of {expected}")
        return figures

    def finish(self) -> None:
        """Ends its input, and fails unless it then exits cleanly."""
        self._input.close()
        if status := self._process.wait(LONGEST_RUN):
            raise self._error(f"exited with {status}")

    def _read_line(self) -> str:
        if not select.select([self], [], [], LONGEST_RUN)[0]:
            raise self._error(f"said nothing for {LONGEST_RUN} s")
        if not (line := self._output.readline()):
            raise self._error(f"exited with {self._process.wait(LONGEST_RUN)}")
        return line.decode(errors="replace").strip()

    def _error(self, what: str) -> BenchError:
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace")[-2000:]
        return BenchError(f"{self._name} {what}\n{said}".strip())


def results(loads: Sequence[Load]) -> dict[str, float]:
    """Waits for all, in the order that they end: one's failure may leave another waiting."""
    figures: dict[str, float] = {}
    waiting = list(loads)
    while waiting:
        if not (ended := select.select(waiting, [], [], LONGEST_RUN)[0]):
            raise BenchError(f"a run took more than {LONGEST_RUN} s")
        for load in ended:
            figures |= load.result()
            waiting.remove(load)
    return figures
