"""How deliveries are handed out and settled: the same on RabbitMQ and in memory."""

import pytest
from grpc import StatusCode

from harness import bodies, fails_with, pb, publish_request, to_fields, wait_until

REQUEUE = pb.NACK_ACTION_REQUEUE


@pytest.fixture
def daemon(any_daemon, queue):
    return any_daemon(queues={queue: {}})


def end(daemon, *consumers):
    for consumer in consumers:
        consumer.cancel()
    wait_until(lambda: not daemon.status().consumers, "the streams to end")


def assert_empty(daemon, queue):
    daemon.publish(b"marker", queue=queue)
    consumer = daemon.consume(queue)
    assert consumer.next().message.body == b"marker"
    consumer.expect_nothing(0.1)


def test_the_first_response_names_the_consumer_and_has_no_deliveries(daemon, queue):
    sent = daemon.fill(3, queue=queue)

    consumer = daemon.consume(queue)
    deliveries = consumer.take(3)

    first = consumer.responses[0]
    assert (first.queue, list(first.deliveries)) == (queue, [])
    assert first.consumer_id
    assert {response.consumer_id for response in consumer.responses} == {first.consumer_id}
    assert bodies(deliveries) == sent
    assert [(d.delivery_id, d.attempt, d.redelivered) for d in deliveries] == [
        (number, 1, False) for number in (1, 2, 3)
    ]


def test_only_unsettled_deliveries_return_when_a_stream_is_lost(daemon, queue):
    daemon.fill(6, queue=queue)
    consumer = daemon.consume(queue)
    deliveries = consumer.take(6)

    assert consumer.ack(deliveries[4], deliveries[0], deliveries[2]) == []
    end(daemon, consumer)

    again = daemon.consume(queue)
    returned = again.take(3)
    assert bodies(returned) == [b"1", b"3", b"5"]
    assert {(each.attempt, each.redelivered) for each in returned} == {(1, True)}
    again.expect_nothing()


def test_ids_that_are_not_held_are_stale_and_harm_nothing(daemon, queue):
    daemon.fill(2, queue=queue)
    consumer = daemon.consume(queue)
    first, second = consumer.take(2)

    assert consumer.ack(first, first) == [1]
    assert consumer.ack(first, 0, 99, 2**64 - 1) == [1, 0, 99, 2**64 - 1]
    assert consumer.nack(first, action=REQUEUE) == [1]
    consumer.expect_nothing()
    assert consumer.revoked == []

    end(daemon, consumer)
    assert consumer.ack(second) == [2]
    assert daemon.consume(queue).next().message.body == b"1"


def test_requeue_delivers_again_with_the_same_attempt(daemon, queue):
    daemon.publish(b"again", queue=queue, headers=to_fields({"kept": 1}))
    consumer = daemon.consume(queue)
    first = consumer.next()

    assert consumer.nack(first, action=REQUEUE) == []

    second = consumer.next()
    assert second.message == first.message
    assert (second.delivery_id, second.attempt, second.redelivered) == (2, 1, True)


def test_discard_deletes_the_message(daemon, queue):
    daemon.publish(queue=queue)
    consumer = daemon.consume(queue)

    assert consumer.nack(consumer.next(), action=pb.NACK_ACTION_DISCARD) == []

    end(daemon, consumer)
    assert_empty(daemon, queue)


def test_discard_goes_to_the_dead_letter_exchange(any_daemon, exchange, queue, unique):
    daemon = any_daemon(
        exchanges={exchange: {"type": "fanout"}},
        queues={
            queue: {"arguments": {"x-dead-letter-exchange": exchange}},
            unique("dead"): {"bindings": [{"exchange": exchange}]},
        },
    )
    daemon.fill(3, queue=queue)
    consumer = daemon.consume(queue)
    first, second, third = consumer.take(3)

    consumer.ack(first, third)
    consumer.nack(second, action=pb.NACK_ACTION_DISCARD)

    dead = daemon.consume(unique("dead"))
    assert dead.next().message.body == b"1"
    dead.expect_nothing()


def test_an_unknown_nack_action_settles_nothing(daemon, queue):
    daemon.publish(queue=queue)
    consumer = daemon.consume(queue)
    delivery = consumer.next()

    with fails_with("INVALID_ARGUMENT", "action"):
        consumer.nack(delivery, action=99)

    assert consumer.ack(delivery) == []


@pytest.mark.parametrize(
    ("configured", "requested", "expected"),
    [
        ({}, {}, 250),
        ({}, {"concurrency": 4}, 4),
        ({"prefetch": 3}, {"concurrency": 4}, 3),
        ({"prefetch": 3}, {"prefetch": 2}, 2),
    ],
)
def test_prefetch_bounds_the_unsettled(any_daemon, queue, configured, requested, expected):
    daemon = any_daemon(queues={queue: configured})
    daemon.fill(expected + 5, queue=queue)
    consumer = daemon.consume(queue, **requested)

    held = consumer.take(expected)
    consumer.expect_nothing(0.2)

    consumer.ack(held[-1])
    assert consumer.next().message.body == str(expected).encode()
    consumer.expect_nothing(0.1)


def test_one_slow_delivery_does_not_stop_the_rest(daemon, queue):
    sent = daemon.fill(200, queue=queue)
    consumer = daemon.consume(queue, prefetch=10)
    received = [consumer.next()]

    while len(received) < 200:
        ready = consumer.take_ready()
        consumer.ack(*ready)
        received += ready
    end(daemon, consumer)

    assert bodies(received) == sent
    again = daemon.consume(queue)
    assert again.next().message.body == b"0"
    again.expect_nothing()


def test_auto_ack_settles_as_it_sends(daemon, queue):
    sent = daemon.fill(50, queue=queue)
    consumer = daemon.consume(queue, auto_ack=True, prefetch=5)

    deliveries = consumer.take(50)

    assert bodies(deliveries) == sent
    assert consumer.ack(deliveries[-1]) == [50]
    end(daemon, consumer)
    assert_empty(daemon, queue)


def test_consumers_of_one_queue_share_it(daemon, queue):
    consumers = [daemon.consume(queue, prefetch=5) for _ in range(2)]

    sent = daemon.fill(10, queue=queue)

    assert sorted(bodies(consumers[0].take(5) + consumers[1].take(5))) == sent
    assert consumers[0].id != consumers[1].id


def test_a_consumer_of_higher_priority_is_served_first(daemon, queue):
    low = daemon.consume(queue)
    high = daemon.consume(queue, prefetch=3, arguments=to_fields({"x-priority": 5}))

    daemon.fill(4, queue=queue)

    assert bodies(high.take(3)) == [b"0", b"1", b"2"]
    assert low.next().message.body == b"3"


def test_an_exclusive_consumer_is_the_only_one(daemon, queue):
    only = daemon.consume(queue, exclusive=True)

    with fails_with("FAILED_PRECONDITION", queue, "exclusive"):
        daemon.consume(queue)

    daemon.publish(b"mine", queue=queue)
    assert only.next().message.body == b"mine"


def test_stop_ends_the_stream_once_the_rest_are_settled(daemon, queue):
    daemon.fill(2, queue=queue)
    consumer = daemon.consume(queue)
    first, second = consumer.take(2)

    consumer.stop()
    daemon.publish(b"later", queue=queue)
    assert consumer.ack(first) == []
    consumer.expect_nothing()
    assert consumer.ack(second) == []

    assert consumer.wait_end() == StatusCode.OK
    consumer.stop()
    assert daemon.consume(queue).next().message.body == b"later"


def test_stop_ends_an_idle_stream_at_once(daemon, queue):
    consumer = daemon.consume(queue)

    consumer.stop()

    assert consumer.wait_end() == StatusCode.OK


@pytest.mark.parametrize("kind", ["exclusive", "auto_delete"])
def test_a_temporary_queue_goes_with_its_stream(daemon, unique, kind):
    name = unique("temporary")
    consumer = daemon.consume(declare={"queues": [{"name": name, kind: True}]})
    daemon.publish(b"here", queue=name)
    assert consumer.next().message.body == b"here"

    consumer.cancel()

    wait_until(
        lambda: daemon.publish_batch([publish_request(queue=name)]) == {0: "FAILED_PRECONDITION"},
        "the queue to go",
    )


def test_nameless_exclusive_queues_get_names_of_their_own(daemon, exchange):
    topology = pb.Topology(
        exchanges=[{"name": exchange, "type": "fanout"}],
        queues=[{"exclusive": True, "bindings": [{"exchange": exchange}]}],
    )
    consumers = [daemon.consume(declare=topology) for _ in range(2)]

    daemon.publish(b"all", exchange=exchange)

    assert [consumer.next().message.body for consumer in consumers] == [b"all", b"all"]
    assert len({"", *(consumer.queue for consumer in consumers)}) == 3


def test_a_bad_consume_request_is_refused_with_its_cause(daemon, queue):
    exclusive_quorum = {"name": "q", "type": "quorum", "exclusive": True}
    for word, fields in [
        ("queue", {}),
        ("queue", {"declare": {"queues": [{"name": "a"}, {"name": "b"}]}}),
        ("255", {"queue": "q" * 256}),
        ("255", {"queue": queue, "consumer_tag": "t" * 256}),
        ("65535", {"queue": queue, "prefetch": 65536}),
        ("ack_timeout", {"queue": queue, "ack_timeout": {"seconds": -1}}),
        ("NaN", {"queue": queue, "arguments": to_fields({"x": float("nan")})}),
        ("exclusive", {"declare": {"queues": [exclusive_quorum]}}),
        ("no name", {"queue": queue, "declare": {"exchanges": [{}]}}),
    ]:
        with fails_with("INVALID_ARGUMENT", word):
            daemon.consume(**fields)


def test_responses_fit_the_size_that_the_client_can_receive(daemon, queue):
    for _ in range(12):
        daemon.publish(bytes(1 << 20), queue=queue)
    with daemon.consume(queue) as by_default:
        by_default.ack(*by_default.take(12))
    end(daemon)

    daemon.fill(200, queue=queue, type="t" * 200)
    small = daemon.consume(queue, max_response_bytes=2000)
    small.take(200)

    assert max(response.ByteSize() for response in small.responses) <= 2000
