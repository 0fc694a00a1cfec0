"""Traffic goes on through a three-node cluster while its nodes come and go."""

import contextlib
import itertools

import pytest

from harness import Daemon, bodies, publish_request, wait_until
from harness.broker import start_cluster

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def nodes():
    with start_cluster() as started:
        yield started


def test_a_killed_leader_a_rolling_restart_and_maintenance_lose_nothing(nodes):
    options = {"queues": {"q": {"type": "quorum"}}, "publish_timeout": "1m"}
    transport = {"dsn": [node.dsn() for node in nodes], "options": options}
    numbers = itertools.count()

    def node_in_use():
        daemon.wait_ready()
        return next(node for node in nodes if f":{node.port}/" in daemon.transport().address)

    @contextlib.contextmanager
    def traffic():
        """Some messages are unsettled, some wait for a retry, and some are published after."""
        before, after = ([b"%d" % next(numbers) for _ in range(50)] for _ in range(2))
        assert not daemon.publish_batch(publish_request(body, queue="q") for body in before)
        consumer.nack(*consumer.take(25), delay={"seconds": 1})
        yield
        assert not daemon.publish_batch(publish_request(body, queue="q") for body in after)
        missing = {*before, *after}
        while missing:
            deliveries = consumer.take_ready()
            stale = consumer.ack(*deliveries)
            missing -= set(bodies(each for each in deliveries if each.delivery_id not in stale))

    with Daemon({"transports": {"main": transport}}) as daemon:
        consumer = daemon.consume("q")

        # A new quorum queue's leader is the node that declared it.
        with traffic():
            leader = node_in_use()
            leader.kill()
        assert node_in_use() is not leader
        leader.start()

        for node in nodes:
            with traffic():
                node.stop()
            node.start()

        with traffic():
            drained = node_in_use()
            drained.eval("rabbit_maintenance:drain()")
        wait_until(lambda: node_in_use() is not drained, "a move to another node")
