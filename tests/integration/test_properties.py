"""Bodies, properties and typed headers cross between the API and a stock AMQP client."""

import random
import struct
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pika
import pytest

from harness import bodies, fails_with, pb, publish_request, to_fields

WHEN = datetime(2031, 2, 3, 4, 5, 6, tzinfo=UTC)
FRAME_PAYLOAD = 131072 - 8
HEADERS = {
    "text": "zażółć 🐇",
    "empty": "",
    "bytes": b"\x00\xff",
    "true": True,
    "false": False,
    "zero": 0,
    "lowest": -(2**63),
    "highest": 2**63 - 1,
    "double": -0.1,
    "time": WHEN,
    "decimal": Decimal("-12.345"),
    "void": None,
    "list": [1, "two", [3.5], {"four": None}, []],
    "table": {"inner": {"deep": True}, "none": {}},
    "k" * 255: "the longest name",
}
STRINGS = {
    "type": "orders.Created",
    "content_type": "application/json",
    "content_encoding": "gzip",
    "message_id": "m" * 255,
    "correlation_id": "ço-1",
    "reply_to": "replies",
    "app_id": "shop",
    "user_id": "guest",
}
FOR_PIKA = {
    **STRINGS,
    "headers": HEADERS,
    "delivery_mode": 2,
    "priority": 255,
    "expiration": "90500",
    "timestamp": int(WHEN.timestamp()),
}
FOR_API = pb.Message(
    body=bytes(range(256)),
    **STRINGS,
    headers=to_fields(HEADERS),
    priority=255,
    ttl=timedelta(seconds=90.5),
    timestamp=WHEN,
)


@pytest.fixture
def daemon(amqp_daemon, queue):
    return amqp_daemon(queues={queue: {}})


def nested(depth):
    return 1 if depth == 0 else [nested(depth - 1)]


def sized(data):
    return struct.pack(">I", len(data)) + data


def publish_encoded(peer, queue, fields):
    """Publishes headers that pika cannot express: names, with values as on the wire."""
    table = b"".join(bytes([len(name)]) + name + value for name, value in fields.items())
    properties = pika.BasicProperties()
    properties.encode = lambda: [struct.pack(">H", properties.FLAG_HEADERS), sized(table)]
    peer.channel.basic_publish("", queue, b"encoded", properties)


def present(properties):
    return {name: value for name, value in vars(properties).items() if value is not None}


def test_everything_reaches_pika(daemon, peer, queue):
    daemon.publish(message=FOR_API, queue=queue)

    received = peer.get(queue)
    assert received.body == FOR_API.body
    assert present(received.properties) == FOR_PIKA


def test_everything_from_pika_reaches_the_api(daemon, peer, queue):
    peer.publish(queue, FOR_API.body, **FOR_PIKA)

    assert daemon.consume(queue).next().message == FOR_API


def test_everything_survives_a_round_trip(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})

    daemon.publish(message=FOR_API, queue=queue)

    assert daemon.consume(queue).next().message == FOR_API


def test_a_bare_message_gains_only_an_id_and_persistence(daemon, peer, queue):
    first = daemon.publish(queue=queue)
    second = daemon.publish(queue=queue, transient=True)

    assert present(peer.get(queue).properties) == {"message_id": first, "delivery_mode": 2}
    transient = peer.get(queue).properties
    assert (transient.message_id, transient.delivery_mode or 1) == (second, 1)


def test_a_bare_message_from_pika_is_transient_and_nothing_else(daemon, peer, queue):
    peer.publish(queue)

    assert daemon.consume(queue).next().message == pb.Message(transient=True)


def test_integers_are_sent_in_the_width_asked_for(daemon, peer, queue):
    daemon.publish(queue=queue, headers={"wide": {"int_value": 7}, "narrow": {"int32_value": -7}})

    headers = peer.get(queue).properties.headers
    assert headers == {"wide": 7, "narrow": -7}
    assert (type(headers["wide"]), type(headers["narrow"])) == (pika.data.LongLong, int)


def test_every_width_of_number_arrives(daemon, peer, queue):
    numbers = {
        "b": (">b", -128),
        "B": (">B", 255),
        "s": (">h", -32768),
        "u": (">H", 65535),
        "I": (">i", -(2**31)),
        "i": (">I", 2**32 - 1),
        "l": (">q", -(2**63)),
        "f": (">f", 1.5),
        "d": (">d", 1e300),
    }
    encoded = {tag.encode(): tag.encode() + struct.pack(*number) for tag, number in numbers.items()}

    publish_encoded(peer, queue, encoded)

    expected = to_fields({tag: value for tag, (_, value) in numbers.items()})
    assert dict(daemon.consume(queue).next().message.headers) == expected


def test_text_that_is_not_utf8_breaks_no_stream(daemon, peer, queue):
    peer.channel.queue_bind(queue, "amq.fanout")
    consumer = daemon.consume(queue)

    publish_encoded(peer, queue, {b"na\xffme": b"S" + sized(b"caf\xe9")})
    peer.publish(b"key\xff", exchange="amq.fanout", correlation_id=b"id\xfe")

    first, second = consumer.take(2)
    assert dict(first.message.headers) == to_fields({"na\ufffdme": b"caf\xe9"})
    assert (second.routing_key, second.message.correlation_id) == ("key\ufffd", "id\ufffd")


def test_headers_nested_to_the_limit_cross_both_ways(daemon, peer, queue):
    headers = {"deep": nested(16)}

    daemon.publish(queue=queue, headers=to_fields(headers))
    assert peer.get(queue).properties.headers == headers

    peer.publish(queue, headers=headers)
    assert dict(daemon.consume(queue).next().message.headers) == to_fields(headers)


def test_headers_nested_without_end_fail_alone(daemon, peer, queue):
    depth = 20_000
    value = b"".join(b"A" + struct.pack(">I", 5 * level) for level in reversed(range(depth)))
    consumer = daemon.consume(queue)

    publish_encoded(peer, queue, {b"deep": value})
    peer.publish(queue, b"next")

    assert consumer.next().message.body == b"next"
    assert daemon.transport().reconnects == 0


def test_bodies_around_the_frame_size_cross_both_ways(daemon, peer, queue, unique):
    sizes = [0, 1, FRAME_PAYLOAD - 1, FRAME_PAYLOAD, FRAME_PAYLOAD + 1, 2 * FRAME_PAYLOAD, 3 << 20]
    sent = [random.Random(size).randbytes(size) for size in sizes]
    outbound = peer.declare(unique("outbound"))

    for body in sent:
        daemon.publish(body, queue=outbound)
        peer.publish(queue, body)

    assert bodies(peer.drain(outbound)) == sent
    assert bodies(daemon.consume(queue).take(len(sent))) == sent


def test_a_body_of_the_default_limit_can_be_published(daemon, peer, queue):
    daemon.publish(bytes(16 << 20), queue=queue)

    assert len(peer.get(queue).body) == 16 << 20


def test_headers_over_a_small_frame_size_come_in_but_cannot_go_out(
    broker, amqp_daemon, peer, queue
):
    headers = {"large": "x" * 20_000}
    peer.publish(peer.declare(queue), headers=headers)

    with broker.setting("frame_max", 8192):
        daemon = amqp_daemon()
        consumer = daemon.consume(queue)
        with fails_with("INVALID_ARGUMENT", "frame"):
            daemon.publish(queue=queue, headers=to_fields(headers))
        daemon.publish(bytes(3 * 8184), queue=queue)

    first, second = consumer.take(2)
    assert dict(first.message.headers) == to_fields(headers)
    assert second.message.body == bytes(3 * 8184)
    assert daemon.transport().reconnects == 0


def test_headers_that_the_broker_grows_past_a_frame_are_delivered(daemon, peer, queue, unique):
    to_queue = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
    expiring = peer.declare(unique("expiring"), {**to_queue, "x-message-ttl": 0})
    large = "x" * (FRAME_PAYLOAD - 50)

    peer.publish(expiring, headers={"large": large})

    headers = daemon.consume(queue).next().message.headers
    assert headers["large"].string_value == large
    assert "x-death" in headers
    assert daemon.transport().reconnects == 0


def test_what_amqp_cannot_carry_is_refused_before_it_closes_anything(daemon, peer, queue):
    long = "é" * 128
    bad_headers = [
        {long: 1},
        {"nan": float("nan")},
        {"infinite": [float("inf")]},
        {"deep": nested(17)},
        {"huge": "x" * 131072},
        {"CC": "not a list"},
        {"BCC": 1},
        {"decimal": pb.Value(decimal_value={"scale": 256})},
        {"decimal": pb.Value(decimal_value={"unscaled": 2**32})},
        {"time": pb.Value(timestamp_value={"seconds": -1})},
    ]
    bad_fields = [
        *({name: long} for name in STRINGS),
        *({"headers": to_fields(headers)} for headers in bad_headers),
        {"priority": 256},
        {"ttl": {"seconds": -1}},
        {"ttl": {"seconds": 315_576_000_000}},
        {"timestamp": {"seconds": -1}},
    ]
    bad = [publish_request(queue=queue, **fields) for fields in bad_fields]
    bad += [publish_request(**{name: long}) for name in ("exchange", "queue", "routing_key")]
    good = publish_request(queue=queue)

    failed = daemon.publish_batch([good, good, *bad, good])

    assert failed == dict.fromkeys(range(2, 2 + len(bad)), "INVALID_ARGUMENT")
    assert peer.depth(queue) == 3
    assert daemon.transport().reconnects == 0
