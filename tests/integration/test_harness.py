"""The private broker stays private, and leaves nothing behind."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pika
import pytest

from harness import wait_until


def processes_of(folder):
    """Everything that a broker starts inherits its HOME."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"HOME={folder}\0".encode() in (process / "environ").read_bytes():
                found.append(process)
    return found


def test_the_broker_listens_on_loopback_only(broker):
    sockets = {os.readlink(fd) for p in processes_of(broker.folder) for fd in (p / "fd").iterdir()}
    tables = (Path("/proc/net") / name for name in ("tcp", "tcp6"))
    rows = [line.split() for t in tables if t.exists() for line in t.read_text().splitlines()[1:]]
    listening = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]

    assert len(listening) >= 3  # AMQP, distribution and epmd
    loopback = {"0100007F", "00000000000000000000000001000000"}
    assert {address.split(":")[0] for address in listening} <= loopback


def test_a_killed_run_leaves_no_broker_process(tmp_path, python_env):
    script = "import harness; b = harness.Broker(); b.start(); print(b.folder, flush=True); input()"
    env = {**python_env, "TMPDIR": str(tmp_path)}
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], env=env, stdin=pipe, stdout=pipe) as run:
        folder = run.stdout.readline().decode().strip()
        assert len(processes_of(folder)) >= 2
        run.kill()

    wait_until(lambda: not processes_of(folder), "the broker's processes to end")


def test_rabbitmq_4_denies_here_what_4_3_denies_by_default(broker, peer, queue):
    if broker.version < (4, 0):
        pytest.skip("needs RabbitMQ 4")
    with pytest.raises(pika.exceptions.AMQPError, match="transient_nonexcl_queues"):
        peer.channel.queue_declare(queue, durable=False)
