"""A delivery's `user_id` is one that the broker has checked, also after a retry."""

import contextlib
import struct
import time

import pytest

from harness import Parked, Peer, to_fields

CLAIMED = "sidehare-claimed-user-id"


@pytest.fixture
def other(broker, namespace):
    """Another broker user, whose name is the test's namespace."""
    broker.add_user(namespace, "secret")
    with contextlib.closing(Peer(broker.dsn(namespace, "secret"))) as connected:
        yield connected


def stamped(claim, **headers):
    """The body and headers of a copy that says that it was published by `claim`."""
    headers = {f"sidehare-{name.replace('_', '-')}": value for name, value in headers.items()}
    headers["sidehare-version"] = 1
    if "sidehare-wrapped" not in headers:
        return b"x", {**headers, "sidehare-user-id": claim}
    properties = struct.pack(">HB", 0x0010, len(claim)) + claim.encode()
    return properties + b"x", {**headers, "sidehare-wrapped": len(properties)}


@pytest.mark.parametrize("form", [{}, {"wrapped": 1}])
@pytest.mark.parametrize("signed", [False, True])
def test_another_users_stamp_sets_no_user_id(amqp_daemon, other, queue, namespace, form, signed):
    daemon = amqp_daemon(queues={queue: {}})
    consumer = daemon.consume(queue)
    body, headers = stamped("guest", **form)

    other.publish(queue, body, headers=headers, user_id=namespace if signed else None)

    first = consumer.next()
    assert (first.message.body, first.message.user_id) == (b"x", "")
    assert first.message.headers[CLAIMED].string_value == "guest"
    consumer.nack(first, delay={})
    assert consumer.next().message == first.message


@pytest.mark.parametrize("via", ["due", "parked"])
def test_the_daemon_lends_its_user_to_no_other(amqp_daemon, peer, other, queue, namespace, via):
    daemon = amqp_daemon(queues={queue: {}})
    now = int(time.time() * 1000)

    if via == "due":
        peer.wait_consumed(f"{namespace}.due")
        body, headers = stamped("guest", due=now, target_key=queue)
        other.publish(f"{namespace}.due", body, headers=headers)
    else:
        body, headers = stamped("guest", parked_at=now, target_key=queue, queue=queue)
        other.publish(peer.declare(f"{queue}.parked"), body, headers=headers)
        assert Parked(daemon, queue).listed()[0].message.user_id == ""
        Parked(daemon, queue).replay(all=True)

    properties = peer.get(queue).properties
    assert (properties.user_id, properties.headers[CLAIMED]) == (None, "guest")


@pytest.mark.parametrize("padding", [0, 130_900])
def test_a_checked_user_id_outlives_retries_parking_and_the_daemon(
    amqp_daemon, other, queue, namespace, padding
):
    daemon = amqp_daemon(queues={queue: {}})
    other.publish(queue, user_id=namespace, headers={"h": "x" * padding})
    consumer = daemon.consume(queue)

    consumer.nack(consumer.next(), delay={"nanos": 150_000_000})
    consumer.nack(consumer.next(), action="NACK_ACTION_PARK")
    Parked(daemon, queue).wait()
    daemon.stop()
    daemon = amqp_daemon(queues={queue: {}})
    assert Parked(daemon, queue).listed()[0].message.user_id == namespace
    Parked(daemon, queue).replay(all=True)

    message = daemon.consume(queue).next().message
    assert message.user_id == namespace
    assert dict(message.headers) == to_fields({"h": "x" * padding})
