"""The `sidehare` command line, as a shell runs it."""

import contextlib
import json
import subprocess
from collections.abc import Iterator
from typing import Any

from harness.daemon import BINARY, Daemon
from harness.waiting import PATIENCE

Result = subprocess.CompletedProcess[bytes]


def run(*arguments: Any, **keywords: Any) -> Result:
    """For a command that needs no daemon, or is told where one is."""
    return subprocess.run([BINARY, *arguments], capture_output=True, timeout=PATIENCE, **keywords)


def output(result: Result) -> str:
    """What a command that must succeed has printed."""
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


def error(result: Result, code: int = 1) -> str:
    """What a command that must fail has said."""
    assert result.returncode == code, (result.returncode, result.stdout, result.stderr)
    return result.stderr.decode()


def records(result: Result) -> list[Any]:
    return [json.loads(line) for line in output(result).splitlines()]


@contextlib.contextmanager
def background(daemon: Daemon, *arguments: str, **streams: Any) -> Iterator[Any]:
    """Runs a command on pipes, and kills it if it outlives the block."""
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([BINARY, *arguments], env=daemon.env, **pipes | streams) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def receiving(daemon: Daemon, *arguments: str) -> Iterator[Any]:
    """As `background`, for consume or listen, once it says that it is live."""
    with background(daemon, *arguments) as process:
        said = process.stderr.readline()
        assert said.startswith((b"consuming", b"listening")), said
        yield process
