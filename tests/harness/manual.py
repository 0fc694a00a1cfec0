"""The manual's examples, and a shell to type them into."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from select import select
from typing import NamedTuple

from harness.daemon import ROOT
from harness.waiting import PATIENCE


class Block(NamedTuple):
    language: str
    text: str


def blocks(page: str, language: str = "") -> list[Block]:
    """The fenced blocks of a page, whose path starts at the root of the checkout."""
    found = re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)
    return [Block(*each) for each in found if language in ("", each[0])]


class Terminal:
    """One bash, which keeps its variables and background jobs until it is closed."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder = folder
        self._typed = 0
        self._bash = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=env,
            bufsize=0,
            start_new_session=True,
        )

    def close(self) -> None:
        with self._bash, contextlib.suppress(ProcessLookupError):
            os.killpg(self._bash.pid, signal.SIGKILL)

    def run(self, commands: str) -> str:
        """Returns what they print. Fails if one of them does."""
        assert self._bash.stdin is not None and self._bash.stdout is not None
        self._typed += 1
        name = f".typed{self._typed}"
        (self.folder / name).write_text(commands)
        typed = f"source ./{name} </dev/null >{name}.out 2>{name}.err; echo\n"
        self._bash.stdin.write(typed.encode())
        ended = select([self._bash.stdout], [], [], 2 * PATIENCE)[0]
        passed = ended and self._bash.stdout.readline()
        assert passed, f"{commands}\n{(self.folder / f'{name}.err').read_text()}"
        return (self.folder / f"{name}.out").read_text()
