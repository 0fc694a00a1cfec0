"""A broker, a daemon and traffic, and the faults that can be done to them."""

import contextlib
import itertools
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from faults.ledger import WINDOW_SECONDS, Fault, Ledger
from faults.traffic import EXCHANGE, FLOWS, QUEUES, Traffic
from harness import BINARY, PATIENCE, Broker, Daemon, Parked, Peer, Proxy, wait_until

USER = "ledger"
RECOVERY_SECONDS = 90
# Faults come one upon another, this many at a time, and then there is a calm.
BURST = 25
ACK_TIMEOUT_SECONDS = 2
# Built by tests/faults/CMakeLists.txt.
PLANTED = BINARY.with_name("sidehare-planted")


@contextlib.contextmanager
def start_trial(seed: int, binary: Path = BINARY) -> Iterator["Trial"]:
    with Broker() as broker, Proxy(broker.port) as proxy:
        broker.add_user(USER, USER)
        options = {
            "heartbeat": "1s",
            "connect_timeout": "2s",
            "publish_timeout": "10s",
            "ack_timeout": f"{ACK_TIMEOUT_SECONDS}s",
            "reconnect": {"delay": "50ms", "max_delay": "200ms"},
            "exchange": {"name": EXCHANGE},
            "queues": {kind: {"type": kind, "binding_keys": [kind]} for kind in QUEUES},
        }
        transport = {
            "dsn": broker.dsn(USER, USER, port=proxy.port),
            "retry_strategy": {"max_retries": 1000, "delay": "50ms", "multiplier": 1},
            "options": options,
        }
        patterns = {"app_name": "ledger", "retry_delay": "50ms", "max_retries": 1000}
        config = {"transports": {"main": transport}, "reactive_commons": patterns}
        with Daemon(config, binary=binary) as daemon:
            trial = Trial(broker, proxy, daemon, seed)
            with contextlib.closing(trial.traffic):
                trial.begin()
                yield trial


class LossError(Exception):
    """Messages stayed out after a drain, so the trial need not go on."""


class Trial:
    def __init__(self, broker: Broker, proxy: Proxy, daemon: Daemon, seed: int) -> None:
        self.ledger = Ledger()
        self.traffic = Traffic(daemon, self.ledger)
        self._broker = broker
        self._proxy = proxy
        self._daemon = daemon
        self._random = random.Random(seed)
        # The slow ones are rare.
        self._weights: dict[Callable[[], None], int] = {
            self.broker_killed: 2,
            self.broker_restarted: 1,
            self.broker_emptied: 1,
            self.peer_silent: 2,
            self.password_changed: 4,
            self.consumer_frozen: 3,
            self.queue_deleted: 4,
            self.exchange_deleted: 6,
            self.memory_alarm: 6,
            self.disk_alarm: 6,
            self.daemon_killed: 8,
            self.daemon_killed_in_a_retry: 8,
            self.consumer_killed: 16,
            self.connection_cut: 20,
            self.connection_cut_in_a_retry: 6,
            self.reconnect_cut: 6,
        }

    def schedule(self) -> Iterator[Callable[[], None]]:
        """Every kind of fault once, and then kinds at random."""
        kinds = list(self._weights)
        yield from self._random.sample(kinds, len(kinds))
        while True:
            yield from self._random.choices(kinds, list(self._weights.values()))

    def begin(self) -> None:
        wait_until(lambda: all(each.live for each in self.traffic.readers), "the consumers")
        self._resume()
        self._await_flow()

    def run(self, faults: int, messages: int) -> Iterator[int]:
        """Injects the faults over at least so many messages, and yields how many are done."""
        schedule = itertools.islice(self.schedule(), faults)
        # The ledger has the loss.
        with contextlib.suppress(LossError):
            while burst := list(itertools.islice(schedule, BURST)):
                for fault in burst:
                    self.inject(fault)
                self._calm(messages * len(self.ledger.faults) // faults)
                yield len(self.ledger.faults)
            self.drain()

    def inject(self, fault: Callable[[], None]) -> None:
        """Returns when new messages get through again on every flow."""
        record = Fault(fault.__name__, time.monotonic())
        self.ledger.faults.append(record)
        fault()
        record.lifted = time.monotonic()
        self._await_flow()
        record.recovered = time.monotonic()

    def _calm(self, goal: int) -> None:
        """Traffic with no fault: for well over the window, and until `goal` are confirmed."""
        time.sleep(2.5 * WINDOW_SECONDS)
        wait_until(lambda: self.ledger.confirmed >= goal, "traffic", RECOVERY_SECONDS + goal)

    def drain(self, patience: float = PATIENCE) -> None:
        """Stops publishing, and waits for all that is confirmed. What stays out is lost."""
        self.traffic.pause()
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: not self.ledger.outstanding, timeout=patience / 4)
            return
        # What returned to a quorum queue too often is parked, not lost.
        for queue in (*QUEUES, "ledger.subsEvents", ""):
            Parked(self._daemon, queue).replay(all=True)
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: not self.ledger.outstanding, timeout=patience)
            return
        raise LossError

    def _await_flow(self) -> None:
        first = self.ledger.issued
        wait_until(
            lambda: all(self.ledger.newest.get(flow, -1) >= first for flow in FLOWS),
            f"recovery from {self.ledger.faults[-1:]}",
            RECOVERY_SECONDS,
        )

    def _resume(self) -> None:
        # A broker that is killed just after it has made a quorum queue forgets that queue's
        # messages, whoever published them.
        self._broker.eval("[dets:sync(Table) || Table <- dets:all()], ok")
        self.traffic.publishing.set()

    def _last(self, most_seconds: float) -> None:
        """How long a fault lasts is part of the schedule."""
        time.sleep(self._random.uniform(0, most_seconds))

    def broker_killed(self) -> None:
        self._broker.kill()
        self._broker.start()

    def broker_restarted(self) -> None:
        self._broker.restart()

    def broker_emptied(self) -> None:
        """What a broker loses with its disk is not the daemon's loss, so it drains first."""
        self.drain()
        self._broker.restart(empty=True)
        self._broker.add_user(USER, USER)
        self._daemon.wait_ready()
        self._resume()

    def queue_deleted(self) -> None:
        self.drain()
        queue = self._random.choice(QUEUES)
        with contextlib.closing(Peer(self._broker.dsn())) as peer:
            peer.channel.queue_delete(queue)
            wait_until(lambda: peer.has_queue(queue) and peer.consumers(queue), "the queue")
        self._resume()

    def exchange_deleted(self) -> None:
        with contextlib.closing(Peer(self._broker.dsn())) as peer:
            peer.channel.exchange_delete(EXCHANGE)

    def connection_cut(self) -> None:
        self._proxy.cut_after(self._random.randrange(1, 100_000))

    def reconnect_cut(self) -> None:
        """The second cut falls in the handshakes or the declarations."""
        self._proxy.cut()
        self._proxy.cut_after(self._random.randrange(1, 6000))

    def connection_cut_in_a_retry(self) -> None:
        with self._copies_withheld():
            self._proxy.cut()

    def daemon_killed_in_a_retry(self) -> None:
        with self._copies_withheld():
            self._daemon.kill()
            self._proxy.cut()
        self._daemon.start()

    @contextlib.contextmanager
    def _copies_withheld(self) -> Iterator[None]:
        """Messages have been nacked. Acks reach the broker, and their copies do not."""
        readers = self.traffic.readers
        for reader in readers:
            reader.awake.clear()
        wait_until(lambda: len(self.ledger.outstanding) >= 1500, "a backlog", RECOVERY_SECONDS)
        self._proxy.withhold("publishing")
        nacks = sum(reader.nacks for reader in readers)
        for reader in readers:
            reader.awake.set()
        wait_until(lambda: sum(reader.nacks for reader in readers) > nacks, "a nack")
        # For an ack that must not come, so there is nothing to wait on.
        time.sleep(0.1)
        yield
        self._proxy.resume()

    def peer_silent(self) -> None:
        accepted = self._proxy.accepted
        self._proxy.silence()
        wait_until(lambda: self._proxy.accepted > accepted, "the daemon to give up")
        self._proxy.resume()

    def memory_alarm(self) -> None:
        with self._broker.alarm("memory"):
            self._last(0.5)

    def disk_alarm(self) -> None:
        with self._broker.alarm("disk"):
            self._last(0.5)

    def password_changed(self) -> None:
        self._broker.set_password(USER, "another")
        self._broker.close_connections(USER)
        self._daemon.wait_problem("ACCESS_REFUSED")
        self._broker.set_password(USER, USER)

    def daemon_killed(self) -> None:
        self._daemon.restart()

    def consumer_killed(self) -> None:
        self._random.choice(self.traffic.readers).kill()

    def consumer_frozen(self) -> None:
        reader = self._random.choice(self.traffic.readers)
        reader.awake.clear()
        self._last(1.5 * ACK_TIMEOUT_SECONDS)
        reader.awake.set()
