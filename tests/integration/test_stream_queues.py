"""RabbitMQ's stream queues."""

import pytest

from harness import bodies, fails_with, pb, to_fields

FROM_FIRST = to_fields({"x-stream-offset": "first"})


@pytest.fixture
def daemon(proxied_daemon, queue):
    return proxied_daemon(queues={queue: {"type": "stream"}})


def test_reading_starts_at_the_end_or_at_the_offset(daemon, queue):
    sent = daemon.fill(5, queue=queue)
    latest = daemon.consume(queue)
    first = daemon.consume(queue, arguments=FROM_FIRST)
    third = daemon.consume(queue, arguments=to_fields({"x-stream-offset": 3}))

    daemon.publish(b"new", queue=queue)

    assert bodies(first.take(6)) == [*sent, b"new"]
    assert bodies(third.take(3)) == [b"3", b"4", b"new"]
    message = latest.next().message
    assert (message.body, message.headers["x-stream-offset"].int_value) == (b"new", 5)


def test_a_consumer_resumes_at_its_oldest_unsettled_offset(daemon, proxy, queue):
    daemon.fill(5, queue=queue)
    consumer = daemon.consume(queue, arguments=FROM_FIRST)
    consumer.ack(*consumer.take(5)[:3])

    proxy.cut()

    assert consumer.wait_revoked(2) == [4, 5]
    assert bodies(consumer.take(2)) == [b"3", b"4"]
    consumer.expect_nothing()


@pytest.mark.parametrize("declared_by", ["file", "someone else"])
def test_what_came_during_an_outage_is_read_after_it(
    proxied_daemon, proxy, peer, queue, declared_by
):
    peer.declare(queue, {"x-queue-type": "stream"})
    daemon = proxied_daemon(queues={queue: {"type": "stream"}} if declared_by == "file" else {})
    consumer = daemon.consume(queue, auto_ack=True)
    peer.publish(queue, b"before")
    assert consumer.next().message.body == b"before"

    proxy.refuse()
    peer.publish(queue, b"during")
    proxy.resume()

    assert consumer.next().message.body == b"during"
    consumer.expect_nothing()


@pytest.mark.parametrize(
    ("kind", "in_file"),
    [("stream", True), ("stream", False), ("classic", False), ("quorum", False)],
)
def test_a_consumer_that_has_read_nothing_yet_misses_nothing(
    proxied_daemon, proxy, peer, queue, kind, in_file
):
    peer.declare(queue, {"x-queue-type": kind})
    consumer = proxied_daemon(queues={queue: {"type": kind}} if in_file else {}).consume(queue)

    proxy.refuse()
    peer.publish(queue, b"during")
    proxy.resume()

    assert consumer.next().message.body == b"during"


def test_the_prefetch_holds_although_the_broker_overshoots(daemon, queue):
    sent = daemon.fill(100, queue=queue)
    consumer = daemon.consume(queue, arguments=FROM_FIRST, prefetch=10)

    received = consumer.take(10)
    consumer.expect_nothing()
    while len(received) < 100:
        consumer.ack(*received[-10:])
        received += consumer.take(10)

    assert bodies(received) == sent


def test_a_nack_is_refused_since_it_would_close_the_connection(amqp_daemon, peer, queue):
    peer.publish(peer.declare(queue, {"x-queue-type": "stream"}))
    daemon = amqp_daemon()
    consumer = daemon.consume(queue, arguments=FROM_FIRST)
    delivery = consumer.next()

    for action in (pb.NACK_ACTION_REQUEUE, pb.NACK_ACTION_DISCARD):
        with fails_with("FAILED_PRECONDITION", "stream"):
            consumer.nack(delivery, action=action)

    assert consumer.ack(delivery) == []
    assert daemon.transport().reconnects == 0


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("in_file", [True, False])
def test_a_copied_offset_header_does_not_make_a_queue_a_stream(
    proxied_daemon, proxy, peer, queue, in_file, exclusive
):
    peer.publish(peer.declare(queue), b"forwarded", headers={"x-stream-offset": 7})
    daemon = proxied_daemon(queues={queue: {"type": "classic"}} if in_file else {})
    consumer = daemon.consume(queue, exclusive=exclusive)

    assert consumer.nack(consumer.next(), action=pb.NACK_ACTION_REQUEUE) == []

    assert consumer.next().message.body == b"forwarded"
    proxy.cut()
    assert consumer.next().message.body == b"forwarded"


def test_stopping_with_deliveries_on_their_way_closes_no_connection(daemon, queue):
    daemon.fill(500, queue=queue)
    consumer = daemon.consume(queue, arguments=FROM_FIRST, auto_ack=True, prefetch=10)
    consumer.next()

    consumer.stop()

    assert consumer.wait_end().name == "OK"
    assert daemon.consume(queue, arguments=FROM_FIRST).next().message.body == b"0"
    assert daemon.transport().reconnects == 0
