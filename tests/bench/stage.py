"""Where one contestant runs."""

import contextlib
import secrets
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench import meter
from bench.load import LONGEST_RUN, WORKLOAD, BenchError, Load, Settings, Task
from harness import Broker, Daemon, Peer, wait_until
from harness.broker import binary

QUEUE = "bench"
# For the broker to act on the last acks and cancels of a run.
SECONDS_TO_SETTLE = 10.0


def milliseconds_to_ready(daemon: Daemon) -> float:
    """Starts it. Polls cost CPU, so they are as far apart as a fiftieth of the wait so far."""
    start = time.perf_counter()
    daemon.launch()
    for condition in (daemon.listens, lambda: daemon.status().ready):
        while not condition():
            if (waited := time.perf_counter() - start) > LONGEST_RUN:
                raise BenchError(f"the daemon did not get ready:\n{daemon.log[-2000:]}")
            time.sleep(max(0.001, waited / 50))
    return (time.perf_counter() - start) * 1000


class Stage(contextlib.ExitStack):
    """A virtual host and a user of its own, and the processes that use them."""

    def __init__(self, broker: Broker, workload: Settings) -> None:
        super().__init__()
        self.broker = broker
        self.name = f"bench{secrets.token_hex(4)}"
        self.dsn = broker.dsn(self.name, self.name, self.name)
        self.daemon: Daemon | None = None
        self.workload = {**WORKLOAD, **workload}
        broker.add_vhost(self.name)
        self.callback(broker.eval, f'rabbit_vhost:delete({binary(self.name)}, <<"bench">>)')
        broker.add_user(self.name, self.name, vhost=self.name)
        self.peer = self.enter_context(contextlib.closing(Peer(self.dsn)))

    def new_daemon(self, config: Mapping[str, Any], **keywords: Any) -> Daemon:
        """A daemon that is not yet started; `keywords` are those of Daemon."""
        self.daemon = daemon = Daemon(config, **keywords)
        self.callback(daemon.close)
        # A clean shutdown waits a second for quiet.
        self.callback(lambda: daemon.kill() if daemon.running else None)
        return daemon

    def ready_daemon(self, config: Mapping[str, Any], **keywords: Any) -> Daemon:
        daemon = self.new_daemon(config, **keywords)
        daemon.start()
        return daemon.wait_ready()

    def transport(self, **options: Any) -> dict[str, Any]:
        """The configuration for one transport, to this stage."""
        return {"transports": {"main": {"dsn": self.dsn, "options": options}}}

    def start(self, task: Task, **settings: str | int) -> Load:
        """Returns once it is ready."""
        through_daemon = task.program.through_daemon and self.daemon
        where = {"address": through_daemon.address} if through_daemon else {"dsn": self.dsn}
        all_settings = {**where, "queue": QUEUE, **self.workload, **task.settings, **settings}
        load = self.enter_context(Load(task.program, all_settings))
        load.expect_ready()
        return load

    def serve(self, task: Task) -> Load:
        """Starts a gRPC server, on a Unix socket that its `settings["address"]` names."""
        return self.start(task, address=f"unix:{self.new_folder()}/server.sock")

    def new_folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="sidehare-")))

    @contextlib.contextmanager
    def timed(self, count: int, applications: Sequence[Load]) -> Iterator[meter.Sample]:
        meter.wait_quiet(self.broker.pid)
        daemons = [self.daemon.process.pid] if self.daemon else []
        processes = {
            "app_cpu": [load.pid for load in applications],
            "daemon_cpu": daemons,
            "broker_cpu": [self.broker.pid],
        }
        with meter.timed(count, processes) as sample:
            yield sample
        for pid in daemons:
            sample["memory"] = meter.peak_megabytes(pid)

    def expect_depth(self, queue: str, count: int) -> None:
        """Fails unless the broker has exactly this many messages in the queue, and no consumer."""

        def state() -> tuple[int, int]:
            return self.peer.consumers(queue), self.peer.depth(queue)

        try:
            wait_until(lambda: state() == (0, count), timeout=SECONDS_TO_SETTLE)
        except TimeoutError:
            consumers, depth = state()
            raise BenchError(
                f"queue {queue} has {depth} messages and {consumers} consumers,"
                f" instead of {count} and 0"
            ) from None

    def expect_and_purge(self, queue: str, count: int) -> None:
        self.expect_depth(queue, count)
        self.peer.channel.queue_purge(queue)
