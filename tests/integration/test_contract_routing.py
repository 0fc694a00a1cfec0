"""How messages find their queues: the same on RabbitMQ and in memory."""

import pytest

from harness import bodies, fails_with, failures, pb, publish_request, to_fields


def routed(daemon, **fields):
    """Whether any queue takes such a message."""
    failed = daemon.publish_batch([publish_request(**fields)])
    assert failed in ({}, {0: "FAILED_PRECONDITION"})
    return not failed


def test_an_exchange_is_direct_by_default(any_daemon, exchange, queue):
    daemon = any_daemon(exchange={"name": exchange}, queues={queue: {"binding_keys": ["a.*"]}})

    assert not routed(daemon, routing_key="a.b")
    assert routed(daemon, routing_key="a.*")

    delivery = daemon.consume(queue).next()
    assert (delivery.exchange, delivery.routing_key) == (exchange, "a.*")


def test_topic_patterns(any_daemon, unique, queue):
    keys = ["", "a", "a.b", "a.b.c", "a.c", "b.c", "a..c"]
    expected = {
        "#": keys,
        "a": ["a"],
        "a.*": ["a.b", "a.c"],
        "a.#": ["a", "a.b", "a.b.c", "a.c", "a..c"],
        "*.c": ["a.c", "b.c"],
        "a.*.c": ["a.b.c", "a..c"],
        "a.#.c": ["a.b.c", "a.c", "a..c"],
        "a*": [],
    }
    daemon = any_daemon(
        exchanges={unique(pattern): {"type": "topic"} for pattern in expected},
        queues={queue: {"bindings": [{"exchange": unique(p), "key": p} for p in expected]}},
    )

    assert expected == {
        pattern: [key for key in keys if routed(daemon, exchange=unique(pattern), routing_key=key)]
        for pattern in expected
    }


def test_fanout_reaches_each_queue_once(any_daemon, exchange, unique):
    queues = {unique("a"): {"binding_keys": ["x", "y"]}, unique("b"): {"binding_keys": [""]}}
    daemon = any_daemon(exchange={"name": exchange, "type": "fanout"}, queues=queues)

    sent = daemon.fill(2, routing_key="anything")

    for name in queues:
        assert bodies(daemon.consume(name).take(2)) == sent


@pytest.mark.parametrize(
    ("match", "expected"),
    [("all", [True, False, False, False]), ("any", [True, True, False, False])],
)
def test_headers_exchange(any_daemon, exchange, queue, match, expected):
    binding = {"exchange": exchange, "arguments": {"x-match": match, "region": "eu", "tier": 1}}
    daemon = any_daemon(
        exchange={"name": exchange, "type": "headers"}, queues={queue: {"bindings": [binding]}}
    )
    headers = [{"region": "eu", "tier": 1, "more": 2}, {"region": "eu"}, {"tier": "1"}, {}]

    assert [routed(daemon, headers=to_fields(each)) for each in headers] == expected


def test_exchanges_feed_exchanges_even_in_a_cycle(any_daemon, unique, queue):
    first, second = unique("first"), unique("second")
    daemon = any_daemon(
        exchanges={
            first: {"type": "topic", "bindings": [{"exchange": second, "key": ""}]},
            second: {"type": "fanout", "bindings": [{"exchange": first, "key": "orders.#"}]},
        },
        queues={queue: {"bindings": [{"exchange": second}]}},
    )

    assert not routed(daemon, exchange=first, routing_key="bills.paid")
    sent = daemon.fill(2, exchange=first, routing_key="orders.new")

    deliveries = daemon.consume(queue).take(2)
    assert bodies(deliveries) == sent
    assert deliveries[0].exchange == first


def test_an_alternate_exchange_takes_the_unroutable(any_daemon, exchange, unique, queue):
    spare = unique("spare")
    daemon = any_daemon(
        exchanges={
            exchange: {"arguments": {"alternate-exchange": spare}},
            spare: {"type": "fanout"},
        },
        queues={queue: {"bindings": [{"exchange": spare}]}},
    )

    daemon.publish(b"stray", exchange=exchange, routing_key="nobody")

    assert daemon.consume(queue).next().message.body == b"stray"


def test_the_type_is_the_default_routing_key(any_daemon, exchange, queue):
    daemon = any_daemon(exchange={"name": exchange}, queues={queue: {"binding_keys": ["Made", ""]}})

    daemon.publish(type="Made")
    daemon.publish(type="Made", routing_key="")

    assert [each.routing_key for each in daemon.consume(queue).take(2)] == ["Made", ""]


def test_the_default_exchange_routes_by_queue_name(any_daemon, exchange, queue):
    daemon = any_daemon(exchange={"name": exchange}, queues={queue: {}})

    daemon.publish(exchange="", routing_key=queue)
    daemon.publish(queue=queue, type="not.the.key")

    deliveries = daemon.consume(queue).take(2)
    assert [(each.exchange, each.routing_key) for each in deliveries] == [("", queue)] * 2


def test_unroutable_fails_unless_the_call_or_the_exchange_allows_it(any_daemon, unique):
    strict, lax = unique("strict"), unique("lax")
    daemon = any_daemon(exchanges={strict: {}, lax: {"allow_unroutable": True}})

    with fails_with("FAILED_PRECONDITION", strict, "allow_unroutable"):
        daemon.publish(exchange=strict)
    with fails_with("FAILED_PRECONDITION"):
        daemon.publish(exchange=lax, allow_unroutable=False)
    with fails_with("FAILED_PRECONDITION", unique("absent")):
        daemon.publish(queue=unique("absent"))
    assert daemon.publish(exchange=strict, allow_unroutable=True)
    assert daemon.publish(exchange=lax)


def test_what_does_not_exist_is_not_found(any_daemon, queue, unique):
    daemon = any_daemon(queues={queue: {}})
    absent = unique("absent")

    for field in ("exchange", "transport", "bus"):
        with fails_with("NOT_FOUND", absent):
            daemon.publish(routing_key=queue, **{field: absent})
    for field in ("queue", "transport", "bus"):
        with fails_with("NOT_FOUND", absent):
            daemon.consume(**{"queue": queue, field: absent})


def test_an_internal_exchange_takes_no_publishes(any_daemon, exchange):
    daemon = any_daemon(exchanges={exchange: {"internal": True}})

    with fails_with("PERMISSION_DENIED", exchange):
        daemon.publish(exchange=exchange)


def test_a_full_queue_refuses_or_drops_as_declared(any_daemon, unique):
    refusing, dropping = unique("refusing"), unique("dropping")
    daemon = any_daemon(
        queues={
            refusing: {"arguments": {"x-max-length": 2, "x-overflow": "reject-publish"}},
            dropping: {"arguments": {"x-max-length": 2}},
        }
    )

    daemon.fill(2, queue=refusing)
    with fails_with("RESOURCE_EXHAUSTED"):
        daemon.publish(queue=refusing)
    daemon.fill(3, queue=dropping)

    assert bodies(daemon.consume(refusing).take(2)) == [b"0", b"1"]
    assert bodies(daemon.consume(dropping).take(2)) == [b"1", b"2"]


def test_each_message_of_a_batch_fails_alone(any_daemon, queue, unique):
    daemon = any_daemon(queues={queue: {}})

    failed = daemon.publish_batch(
        [
            publish_request(b"first", queue=queue),
            publish_request(exchange=unique("absent")),
            publish_request(queue=unique("absent")),
            publish_request(queue=queue, priority=256),
            publish_request(queue=queue, transport="absent"),
            publish_request(b"last", queue=queue),
        ]
    )

    assert failed == {
        1: "NOT_FOUND",
        2: "FAILED_PRECONDITION",
        3: "INVALID_ARGUMENT",
        4: "NOT_FOUND",
    }
    consumer = daemon.consume(queue)
    assert bodies(consumer.take(2)) == [b"first", b"last"]
    consumer.expect_nothing()


def test_a_publish_stream_answers_each_request_in_order(any_daemon, queue, unique):
    daemon = any_daemon(queues={queue: {}})
    good, stray = publish_request(queue=queue), publish_request(queue=unique("absent"))
    invalid = publish_request(queue=queue, priority=256)

    responses = daemon.publish_stream([[good, stray], [], [invalid], [good]])

    assert list(map(failures, responses)) == [
        {1: "FAILED_PRECONDITION"},
        {},
        {0: "INVALID_ARGUMENT"},
        {},
    ]
    assert daemon.publish_batch([]) == {}


def test_a_publish_stream_arrives_in_order_once(any_daemon, exchange, queue):
    daemon = any_daemon(exchange={"name": exchange}, queues={queue: {"binding_keys": [""]}})
    sent = [str(number).encode() for number in range(5000)]
    consumer = daemon.consume(queue, auto_ack=True)

    batches = (map(publish_request, sent[start : start + 50]) for start in range(0, 5000, 50))
    assert not any(map(failures, daemon.publish_stream(batches)))

    assert bodies(consumer.take(5000)) == sent
    consumer.expect_nothing()


def test_an_expired_message_goes_to_the_dead_letter_exchange(any_daemon, unique):
    dead = unique("dead")
    to_dead = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead}
    daemon = any_daemon(
        queues={
            dead: {},
            unique("own"): {"arguments": to_dead},
            unique("all"): {"arguments": {**to_dead, "x-message-ttl": 10}},
        }
    )

    daemon.publish(b"own", queue=unique("own"), ttl={"nanos": 10_000_000})
    daemon.publish(b"all", queue=unique("all"))

    assert sorted(bodies(daemon.consume(dead).take(2))) == [b"all", b"own"]


def test_a_priority_queue_delivers_the_highest_first(any_daemon, queue):
    daemon = any_daemon(queues={queue: {"arguments": {"x-max-priority": 5}}})

    for priority in (1, 0, 5, 3):
        daemon.publish(queue=queue, priority=priority)

    assert [each.message.priority for each in daemon.consume(queue).take(4)] == [5, 3, 1, 0]


def test_a_consumer_declares_what_it_needs(any_daemon, exchange, queue, unique):
    daemon = any_daemon(queues={unique("other"): {}})
    topology = pb.Topology(
        exchanges=[{"name": exchange, "type": "topic"}],
        queues=[{"name": queue, "bindings": [{"exchange": exchange, "key": "a.#"}]}],
    )

    consumer = daemon.consume(declare=topology)
    daemon.publish(b"hello", exchange=exchange, routing_key="a.b")

    assert consumer.queue == queue
    assert consumer.next().message.body == b"hello"


def test_with_no_topology_memory_makes_queues_on_first_use(daemon_on):
    daemon = daemon_on("in-memory://")

    daemon.publish(b"before", type="jobs")
    mail = daemon.consume("mail")
    daemon.publish(b"after", queue="mail")

    assert daemon.consume("jobs").next().message.body == b"before"
    assert mail.next().message.body == b"after"
