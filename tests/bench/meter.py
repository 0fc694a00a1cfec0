"""Time, CPU and memory of other processes."""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

# The figures of one run, by the names of METRICS.
Sample = dict[str, float]

METRICS = {
    "rate": "msg/s",
    "app_cpu": "app µs",
    "daemon_cpu": "daemon µs",
    "broker_cpu": "broker µs",
    "p50": "p50 µs",
    "p99": "p99 µs",
    "start": "start ms",
    "recover": "recover ms",
    "latest": "latest ms",
    "idle_cpu": "idle CPU %",
    "memory": "daemon MB",
}


def cpu_seconds(pid: int) -> float:
    """User and system time of all its threads. /proc/PID/stat has it only in steps of 10 ms."""
    # The clock that clock_getcpuclockid(3) gives on Linux.
    return time.clock_gettime(~pid << 3 | 2)


def peak_megabytes(pid: int) -> float:
    """The most resident memory that it has had."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def wait_quiet(pid: int) -> None:
    """Gives a process up to 2 s to finish what an earlier run left it to do."""
    step = 0.025
    for _ in range(80):
        before = cpu_seconds(pid)
        time.sleep(step)
        if cpu_seconds(pid) - before < step / 10:
            return


@contextlib.contextmanager
def timed(count: int, processes: Mapping[str, Sequence[int]]) -> Iterator[Sample]:
    """Measures the rate of `count` messages, and the CPU of each group of processes for one."""

    def clocks() -> Sample:
        return {name: sum(map(cpu_seconds, pids)) for name, pids in processes.items() if pids}

    sample: Sample = {}
    before = clocks()
    start = time.perf_counter()
    yield sample
    sample["rate"] = count / (time.perf_counter() - start)
    sample.update({name: (now - before[name]) * 1e6 / count for name, now in clocks().items()})
