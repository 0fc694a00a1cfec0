"""Child processes that cannot outlive us, and ports for them."""

import random
import socket
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LOOPBACK = "127.0.0.1"

# Linux sends the parent-death signal when the parent *thread* ends, so one
# lasting thread starts every child.
_parent = ThreadPoolExecutor(1)
_ports_given: set[int] = set()


def spawn(
    command: Sequence[str | Path],
    log: Path,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> subprocess.Popen[bytes]:
    """Starts a process that appends its output to `log`, and is killed if we die."""
    with log.open("ab") as output:
        return _parent.submit(
            lambda: subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                cwd=cwd,
                start_new_session=True,
            )
        ).result()


def free_port() -> int:
    """A port below the range of outgoing connections, so it stays free over a restart."""
    while (port := random.SystemRandom().randrange(10000, 32768)) in _ports_given or _taken(port):
        pass
    _ports_given.add(port)
    return port


def _taken(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return True
        return False


def accepts(address: int | Path) -> bool:
    """Whether something listens on this loopback port or Unix socket."""
    if isinstance(address, Path):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(address)) == 0
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, address)) == 0
