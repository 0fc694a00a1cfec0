"""Version 1 of docs/stored-format.md, written out by hand. Every release must read it."""

import struct
import time

import pytest

from harness import Parked, fails_with, to_fields

QUORUM = {"x-queue-type": "quorum", "x-delivery-limit": 2147483647}


def now_ms():
    return int(time.time() * 1000)


def wait_arguments(namespace, ms):
    return {
        "x-queue-type": "quorum",
        "x-message-ttl": ms,
        "x-dead-letter-exchange": "",
        "x-dead-letter-routing-key": f"{namespace}.due",
        "x-dead-letter-strategy": "at-least-once",
        "x-overflow": "reject-publish",
    }


def stamp(queue, **more):
    headers = {
        "version": 1,
        "attempt": 3,
        "exchange": "orders",
        "routing-key": "order.created",
        "target-key": queue,
        "transport": "main",
        "vhost": "/",
        "queue": queue,
        "reason": "no stock",
        **more,
    }
    return {f"sidehare-{name}": value for name, value in headers.items()}


@pytest.mark.parametrize("signer", ["guest", None])
def test_a_waiting_retry_of_version_1_comes_back_whole(amqp_daemon, peer, queue, namespace, signer):
    peer.declare(f"{namespace}.due", QUORUM)
    waiting = peer.declare(f"{namespace}.wait.100", wait_arguments(namespace, 100))
    saved = {"expiration": "60000", "user-id": "ann", "priority": 4, "delivery-mode": 1}
    headers = stamp(queue, due=now_ms() + 400, **saved, **{"saved-CC": ["elsewhere"]})
    headers["own"] = 1
    peer.publish(waiting, b"x", delivery_mode=2, message_id="m", headers=headers, user_id=signer)

    delivery = amqp_daemon(queues={queue: {}}).consume(queue).next()

    assert (delivery.exchange, delivery.routing_key) == ("orders", "order.created")
    message = delivery.message
    assert (delivery.attempt, message.body, message.message_id) == (3, b"x", "m")
    assert (message.ttl.seconds, message.priority, message.transient) == (60, 4, True)
    assert message.user_id == ("ann" if signer else "")
    claim = {} if signer else {"sidehare-claimed-user-id": "ann"}
    assert dict(message.headers) == to_fields({"own": 1, "CC": ["elsewhere"], **claim})


def test_a_delayed_publish_of_version_1_is_routed(amqp_daemon, peer, exchange, queue, namespace):
    headers = {
        "sidehare-version": 1,
        "sidehare-attempt": 1,
        "sidehare-due": now_ms(),
        "sidehare-exchange": exchange,
        "sidehare-routing-key": "k",
        "sidehare-target-exchange": exchange,
        "sidehare-target-key": "k",
    }
    peer.publish(peer.declare(f"{namespace}.due", QUORUM), b"x", headers=headers)

    amqp_daemon(exchange={"name": exchange}, queues={queue: {"binding_keys": ["k"]}})

    received = peer.get(queue)
    assert (received.body, received.properties.headers) == (b"x", None)


def test_parked_messages_of_version_1_are_listed_and_replayed(amqp_daemon, peer, queue):
    holder = peer.declare(f"{queue}.parked", QUORUM)
    when = {"parked-at": 1_800_000_000_000}
    peer.publish(holder, b"plain", headers=stamp(queue, **when))
    content_type_only = struct.pack(">HB", 0x8000, 3) + b"a/b"
    wrapped = stamp(queue, **when, wrapped=len(content_type_only))
    peer.publish(holder, content_type_only + b"wrapped", headers=wrapped)
    daemon = amqp_daemon(queues={queue: {}})

    plain, unwrapped = Parked(daemon, queue).listed()

    assert (plain.message.body, plain.attempts, plain.reason) == (b"plain", 3, "no stock")
    assert (plain.exchange, plain.parked_at.seconds) == ("orders", 1_800_000_000)
    assert (unwrapped.message.body, unwrapped.message.content_type) == (b"wrapped", "a/b")
    assert Parked(daemon, queue).replay(all=True) == [2]
    assert [each.attempt for each in daemon.consume(queue).take(2)] == [1, 1]


def test_the_daemon_writes_version_1(amqp_daemon, broker, peer, queue, namespace):
    daemon = amqp_daemon(queues={queue: {}})
    consumer = daemon.consume(queue)
    daemon.fill(2, queue=queue)
    retried, parked = consumer.take(2)

    consumer.nack(retried, delay={"seconds": 70}, reason="later")
    consumer.nack(parked, action="NACK_ACTION_PARK", reason="never")

    waiting = f"{namespace}.wait.64000"
    assert broker.queue(waiting)["arguments"] == wait_arguments(namespace, 64000)
    for name in (f"{namespace}.due", f"{queue}.parked"):
        assert broker.queue(name)["arguments"] == QUORUM
    written = peer.get(waiting).properties.headers
    assert 60_000 < written["sidehare-due"] - now_ms() <= 70_001
    assert written["sidehare-target-key"] == written["sidehare-queue"] == queue
    assert (written["sidehare-version"], written["sidehare-attempt"]) == (1, 2)
    written = peer.get(f"{queue}.parked").properties.headers
    assert (written["sidehare-attempt"], written["sidehare-reason"]) == (1, "never")


def test_an_unknown_version_waits_again_untouched(amqp_daemon, peer, queue, namespace):
    headers = stamp(queue, version=2, due=1, novelty="kept")
    due = peer.declare(f"{namespace}.due", QUORUM)
    peer.publish(due, b"x", headers=headers, delivery_mode=2)
    daemon = amqp_daemon(queues={queue: {}})
    # By the time this is due, the other has been round more than once.
    daemon.publish(b"marker", queue=queue, delay={"seconds": 2, "nanos": 500_000_000})

    assert peer.get(queue).body == b"marker"
    daemon.stop()
    kept = peer.get(due)
    assert headers.items() <= kept.properties.headers.items()


def test_a_stray_message_in_the_due_queue_is_parked(amqp_daemon, peer, namespace):
    daemon = amqp_daemon()
    peer.wait_consumed(f"{namespace}.due")

    peer.publish(f"{namespace}.due", b"stray")

    assert Parked(daemon, "").wait()[0].message.body == b"stray"


def test_an_application_cannot_publish_our_version_header(daemon_on):
    with fails_with("INVALID_ARGUMENT", "sidehare-version"):
        daemon_on("in-memory://").publish(queue="q", headers=to_fields({"sidehare-version": 1}))
