"""Seeded random input, with the real broker as the judge."""

import random
import struct
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from harness import pb, publish_request, to_fields

SEEDS = range(3)


def dotted(rng, words):
    return ".".join(rng.choices(words, k=rng.randrange(6)))


def routed_keys(daemon, exchange, keys):
    failed = daemon.publish_batch(publish_request(exchange=exchange, routing_key=k) for k in keys)
    assert set(failed.values()) <= {"FAILED_PRECONDITION"}
    return [key for index, key in enumerate(keys) if index not in failed]


@pytest.mark.parametrize("seed", SEEDS)
def test_topics_match_in_memory_as_on_the_broker(amqp_daemon, daemon_on, unique, queue, seed):
    rng = random.Random(seed)
    keys = sorted(
        {"", ".", *(dotted(rng, ["a", "a", "b", "", "", "*", "#", "a*"]) for _ in range(80))}
    )
    # Several on one exchange share the nodes of a tree.
    patterns = {
        unique(str(number)): sorted(
            {dotted(rng, ["a", "b", "", "*", "*", "#", "#", "a*"]) for _ in range(1 + number % 3)}
        )
        for number in range(30)
    }
    bindings = [{"exchange": name, "key": p} for name, each in patterns.items() for p in each]
    topology = {
        "exchanges": {name: {"type": "topic"} for name in patterns},
        "queues": {queue: {"bindings": bindings}},
    }
    real, memory = amqp_daemon(**topology), daemon_on("in-memory://", **topology)

    matches = 0
    for exchange, each in patterns.items():
        expected = routed_keys(real, exchange, keys)
        assert routed_keys(memory, exchange, keys) == expected, each
        matches += len(expected)
    assert 0.1 < matches / (len(patterns) * len(keys)) < 0.9


def text(rng, longest):
    return "".join(rng.choices('aZ .\0\n"é€🐇', k=rng.randrange(longest)))


def integer(rng, bits):
    limit = 1 << rng.choice([7, 15, 31, bits - 1])
    return rng.choice([-limit, limit - 1, rng.randrange(-limit, limit)])


def value(rng, depth):
    makers = [
        lambda: None,
        lambda: rng.random() < 0.5,
        lambda: integer(rng, 64),
        # Any bits but the top one of the exponent, so it is finite.
        lambda: struct.unpack("d", struct.pack("Q", rng.getrandbits(64) & ~(1 << 62)))[0],
        lambda: text(rng, 300),
        lambda: rng.randbytes(rng.randrange(300)),
        lambda: datetime.fromtimestamp(rng.randrange(253402300800), UTC),
        lambda: Decimal(integer(rng, 32)).scaleb(-rng.randrange(256)),
    ]
    if depth < 4:
        makers += [
            lambda: [value(rng, depth + 1) for _ in range(rng.randrange(4))],
            lambda: table(rng, depth + 1),
        ]
    return rng.choice(makers)()


def table(rng, depth=0):
    return {text(rng, 40): value(rng, depth) for _ in range(rng.randrange(8))}


@pytest.mark.parametrize("seed", SEEDS)
def test_any_headers_come_back_the_same_even_from_a_delay(any_daemon, queue, seed):
    rng = random.Random(seed)
    sent = [pb.Message(body=b"%d" % n, headers=to_fields(table(rng))) for n in range(200)]
    daemon = any_daemon(queues={queue: {}})

    failed = daemon.publish_batch(
        publish_request(message=message, routing_key=queue, delay={"nanos": n % 2 * 20_000_000})
        for n, message in enumerate(sent)
    )

    assert not failed
    received = [delivery.message for delivery in daemon.consume(queue).take(len(sent))]
    received.sort(key=lambda message: int(message.body))
    for got, message in zip(received, sent, strict=True):
        assert dict(got.headers) == dict(message.headers)
