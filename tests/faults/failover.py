"""Measures how long a three-node cluster's faults stop publishing and consuming."""

import argparse
import collections
import contextlib
import itertools
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator

import grpc

from harness import Broker, Daemon, wait_until
from harness.broker import binary, start_cluster

QUEUE = "q"
# How long traffic must go on after a fault for it to count as over.
STEADY_SECONDS = 1.5


class Pulse:
    """A message every 10 ms, and the times at which publishes and deliveries succeed."""

    def __init__(self, daemon: Daemon) -> None:
        self.times: dict[str, list[float]] = {"publishing": [], "consuming": []}
        self.failed = 0
        self.outstanding: set[bytes] = set()
        self._handled: set[bytes] = set()
        self._daemon = daemon
        self._consumer = daemon.consume(QUEUE)
        self._ended = threading.Event()
        self._publisher = threading.Thread(target=self._publish, daemon=True)
        self._publisher.start()
        threading.Thread(target=self._consume, daemon=True).start()

    def _publish(self) -> None:
        for number in itertools.count():
            try:
                self._daemon.publish(body := b"%d" % number, queue=QUEUE)
                self.times["publishing"].append(time.monotonic())
                self.outstanding.add(body)
            except grpc.RpcError:
                self.failed += 1
            if self._ended.wait(0.01):
                return

    def _consume(self) -> None:
        with contextlib.suppress(grpc.RpcError, grpc.FutureCancelledError):
            while True:
                deliveries = self._consumer.take_ready()
                self._consumer.ack(*deliveries)
                # What comes again is no progress.
                if new := {each.message.body for each in deliveries} - self._handled:
                    self._handled |= new
                    self.times["consuming"].append(time.monotonic())

    def pauses(self, fault: Callable[[], object]) -> dict[str, float]:
        """The longest gap in each, from the start of the fault until traffic is steady."""
        began = time.monotonic()
        fault()
        lifted = time.monotonic()
        steady = int(STEADY_SECONDS / 0.02)
        wait_until(
            lambda: all(sum(at > lifted for at in each) > steady for each in self.times.values()),
            "steady traffic",
            120,
        )
        return {
            name: max(b - a for a, b in itertools.pairwise([began, *(t for t in at if t > began)]))
            for name, at in self.times.items()
        }

    def finish(self) -> int:
        """Returns how many confirmed messages never came."""
        self._ended.set()
        self._publisher.join()
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: self.outstanding <= self._handled)
        self._consumer.cancel()
        return len(self.outstanding - self._handled)


def faults(nodes: list[Broker], daemon: Daemon) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each in turn, with the cluster made whole again after it."""
    resource = f'rabbit_misc:r(<<"/">>, queue, {binary(QUEUE)})'

    def leader() -> Broker:
        found = in_use().query(
            f"{{ok, Q}} = rabbit_amqqueue:lookup({resource}),"
            " {ok, _, {_, Node}} = ra:members(amqqueue:get_pid(Q)), Node"
        )
        return next(node for node in nodes if node.node == found)

    def in_use() -> Broker:
        address = daemon.wait_ready().transport().address
        return next(node for node in nodes if f":{node.port}/" in address)

    def lead_from(node: Broker) -> Broker:
        wait_until(
            lambda: (
                leader() is node
                or not leader().eval(
                    f"{{ok, Q}} = rabbit_amqqueue:lookup({resource}),"
                    f" catch rabbit_quorum_queue:transfer_leadership(Q, '{node.node}')"
                )
            ),
            "the leader to move",
        )
        return node

    node = lead_from(in_use())
    yield "leader killed, in use", node.kill
    node.start()

    node = lead_from(next(each for each in nodes if each is not in_use()))
    yield "leader killed, not in use", node.kill
    node.start()

    for node in nodes:
        yield "rolling restart, a node", node.restart

    node = lead_from(in_use())
    yield "maintenance", lambda: node.eval("rabbit_maintenance:drain()")
    node.eval("rabbit_maintenance:revive()")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev failover", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of each fault (default: 3)")
    rounds = parser.parse_args().rounds

    measured = collections.defaultdict(list)
    with start_cluster() as nodes:
        options = {"queues": {QUEUE: {"type": "quorum"}}}
        transport = {"dsn": [node.dsn() for node in nodes], "options": options}
        with Daemon({"transports": {"main": transport}}) as daemon:
            pulse = Pulse(daemon)
            for _ in range(rounds):
                for name, fault in faults(nodes, daemon):
                    measured[name].append(pulse.pauses(fault))
                    print(name, file=sys.stderr)
            lost = pulse.finish()

    print(f"{'pause, median (longest)':26} {'publishing':>15} {'consuming':>15}")
    for name, samples in measured.items():
        columns = ([each[side] for each in samples] for side in pulse.times)
        cells = (f"{statistics.median(each):.2f} ({max(each):.2f})s" for each in columns)
        print(f"{name:26}", *(f"{cell:>15}" for cell in cells))
    print(f"{pulse.failed} publishes failed, {lost} messages lost")
    return 1 if lost else 0


if __name__ == "__main__":
    sys.exit(main())
