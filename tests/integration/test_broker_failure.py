"""The broker itself dies, comes back empty, or stops reading."""

import contextlib
import threading

import pytest

from harness import Peer, bodies, fails_with, failures, pb, publish_request, wait_until


@pytest.fixture
def peer(own_broker):
    with contextlib.closing(Peer(own_broker.dsn())) as connected:
        yield connected


@pytest.mark.timeout(400)
def test_100000_messages_all_arrive_although_the_broker_is_killed(
    own_broker, daemon_on, peer, queue
):
    total, batch = 100_000, 500
    daemon = daemon_on(own_broker.dsn(), queues={queue: {}}, publish_timeout="5m")
    # Holds the publisher back, so that the kill falls in the middle of its work.
    window = threading.Semaphore(20)

    def batches():
        for start in range(0, total, batch):
            window.acquire(timeout=300)
            yield (publish_request(b"%d" % n, queue=queue) for n in range(start, start + batch))

    confirmed = 0
    for response in daemon.publish_stream(batches()):
        assert failures(response) == {}
        confirmed += batch
        window.release()
        if confirmed == total // 2:
            own_broker.kill()
            own_broker.start()

    assert confirmed == total
    assert daemon.transport().reconnects >= 1
    arrived = set()
    for method, _, body in peer.channel.consume(queue, auto_ack=True, inactivity_timeout=20):
        if method:
            arrived.add(int(body))
        if not method or len(arrived) == total:
            break
    assert arrived == set(range(total))


def test_a_broker_that_comes_back_empty_gets_its_topology_again(
    own_broker, daemon_on, peer, exchange, queue, unique
):
    inner = unique("inner")
    daemon = daemon_on(
        own_broker.dsn(),
        exchange={"name": exchange, "type": "topic"},
        exchanges={inner: {"type": "fanout", "bindings": [{"exchange": exchange, "key": "a.#"}]}},
        queues={queue: {"type": "quorum", "bindings": [{"exchange": inner}]}},
    )
    own = {"name": unique("own"), "bindings": [{"exchange": inner}]}
    of_file, of_stream = daemon.consume(queue), daemon.consume(declare={"queues": [own]})

    own_broker.kill()
    daemon.wait_ready(False)
    waiting = daemon.publish_later(b"waited", routing_key="a.b")
    own_broker.restart(empty=True)

    waiting.result()
    assert of_file.next().message.body == b"waited"
    wait_until(lambda: peer.has_queue(own["name"]) and peer.consumers(own["name"]))
    peer.publish("a.c", b"after", exchange)
    assert of_file.next().message.body == b"after"
    wait_until(lambda: b"after" in bodies(of_stream.take_ready()))


@pytest.mark.parametrize("declared_by", ["the file", "a call"])
def test_a_new_quorum_queue_keeps_what_it_confirmed_just_before_a_kill(
    own_broker, daemon_on, peer, queue, namespace, declared_by
):
    daemon = daemon_on(own_broker.dsn())
    wait_until(lambda: peer.has_queue(f"{namespace}.due"))
    daemon.stop()
    # As a daemon leaves it that is killed at the wrong moment.
    peer.declare(f"{namespace}.wait.0", {"x-queue-type": "quorum", "x-delivery-limit": 2**31 - 1})
    if declared_by == "the file":
        daemon = daemon_on(own_broker.dsn(), queues={queue: {"type": "quorum"}})
    else:
        daemon = daemon_on(own_broker.dsn())
        topology = {"queues": [{"name": queue, "type": "quorum"}]}
        daemon.admin.Declare(pb.DeclareRequest(topology=topology))
    sent = daemon.fill(10, queue=queue)

    own_broker.kill()
    own_broker.start()

    assert bodies(daemon.consume(queue).take(10)) == sent


def test_a_stream_opened_before_the_broker_is_up_delivers_once_it_is(
    own_broker, daemon_on, peer, queue
):
    own_broker.kill()
    daemon = daemon_on(own_broker.dsn(), queues={queue: {}}, ready=False)
    consumer = daemon.consume(queue, wait=False)
    wait_until(lambda: any(each.problem for each in daemon.status().consumers))
    assert consumer.responses == []

    own_broker.start()
    consumer.wait_live()
    peer.publish(queue, b"at last")

    assert consumer.next().message.body == b"at last"


def test_an_alarm_holds_publishes_while_consuming_goes_on(own_broker, daemon_on, queue):
    daemon = daemon_on(own_broker.dsn(), queues={queue: {}}, heartbeat="1s")
    sent = daemon.fill(5, queue=queue)
    consumer = daemon.consume(queue, prefetch=1)

    with own_broker.alarm():
        # More than the socket's buffers hold, so that writes stall too.
        calls = [
            daemon.publish_later(bytes(2 << 20), queue=f"{queue}-absent", allow_unroutable=True)
            for _ in range(8)
        ]
        daemon.wait_problem("memory")
        assert daemon.transport().state == pb.TRANSPORT_STATE_BLOCKED

        for body in sent:
            delivery = consumer.next()
            assert (delivery.message.body, consumer.ack(delivery)) == (body, [])
        consumer.expect_nothing(3)  # Longer than it takes heartbeats to find a dead peer.
        assert not all(call.done() for call in calls)

    assert all(call.result() for call in calls)
    transport = daemon.wait_ready().transport()
    assert (transport.state, transport.reconnects) == (pb.TRANSPORT_STATE_READY, 0)


def test_an_alarm_hangs_neither_a_publish_nor_shutdown(own_broker, daemon_on, queue):
    daemon = daemon_on(own_broker.dsn(), queues={queue: {}}, publish_timeout="2s")
    daemon.publish(queue=queue)

    with own_broker.alarm():
        with fails_with("DEADLINE_EXCEEDED", "duplicate"):
            daemon.publish(bytes(1 << 20), queue=queue)
        daemon.stop()
