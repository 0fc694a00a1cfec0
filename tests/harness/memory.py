"""Holds a daemon to a bound on its memory. Mark such a test `release_build`."""

import contextlib
import resource
from collections.abc import Iterator

from harness.daemon import Daemon

KIB = 1 << 10
MIB = 1 << 20
# What docs/guarantees.md allows a daemon that holds no message.
BASE = 32 * MIB
# Address space that is writable and mostly not resident, such as the stacks of new threads.
UNTOUCHED = 64 * MIB


@contextlib.contextmanager
def memory_within(daemon: Daemon, bound: int) -> Iterator[None]:
    """Fails if its peak passes BASE + `bound`. A cap stops one that would go far past that."""
    cap = daemon.memory("VmData") + bound + UNTOUCHED
    usual = resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (cap, usual[1]))
    yield
    daemon.status()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, usual)
    peak = daemon.memory("VmHWM")
    print(f"peak: {peak // MIB} MiB; bound: {(BASE + bound) // MIB} MiB")
    assert peak <= BASE + bound
