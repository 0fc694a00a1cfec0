"""Every buffer has a bound in bytes, and a stated behaviour past it."""

import time
from queue import SimpleQueue

import pytest

from harness import bodies, fails_with, failures, pb, publish_request, to_fields, wait_until

KIB = 1024


def limits(**sizes):
    return {"server": {"max_message_size": "256KiB", **sizes}}


def numbered(count):
    return [(b"%03d" % number).ljust(100 * KIB) for number in range(count)]


def test_past_max_buffered_a_publish_is_refused_at_once(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(queues={queue: {}}, config=limits(max_buffered="1MiB"))
    proxy.refuse()
    waiting = [daemon.publish_later(body, queue=queue) for body in numbered(8)]
    wait_until(lambda: daemon.transport().unconfirmed == 8, "the buffer to fill")

    with fails_with("RESOURCE_EXHAUSTED", "max_buffered"):
        daemon.publish(bytes(225 * KIB), queue=queue)

    proxy.resume()
    assert all(call.result() for call in waiting)
    daemon.publish(bytes(225 * KIB), queue=queue)
    assert peer.depth(queue) == 9


def test_past_max_buffered_a_publish_stream_is_slowed(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(queues={queue: {}}, config=limits(max_buffered="1MiB"))
    proxy.refuse()
    sent = numbered(100)

    responses = daemon.publish_stream([publish_request(body, queue=queue)] for body in sent)
    wait_until(lambda: daemon.transport().unconfirmed >= 9, "the buffer to fill")
    with pytest.raises(TimeoutError):
        wait_until(lambda: daemon.transport().unconfirmed > 12, timeout=0.5)

    proxy.resume()
    assert list(map(failures, responses)) == [{}] * 100
    assert bodies(peer.drain(queue)) == sent


def test_a_stream_keeps_more_large_messages_in_flight_only_after_a_quick_confirm(
    proxied_daemon, proxy, queue
):
    daemon = proxied_daemon(queues={queue: {}})
    requests = SimpleQueue()
    responses = daemon.publish_stream(iter(requests.get, None))

    def expect_window(mebibytes):
        proxy.silence(to_server=False)
        for _ in range(40):
            requests.put([publish_request(bytes(1024 * KIB), queue=queue)])
        wait_until(lambda: daemon.transport().unconfirmed == mebibytes, "the window to fill")
        with pytest.raises(TimeoutError):
            wait_until(lambda: daemon.transport().unconfirmed > mebibytes, timeout=0.5)
        proxy.resume()
        assert [failures(next(responses)) for _ in range(40)] == [{}] * 40

    def is_confirmed_quickly():
        start = time.monotonic()
        requests.put([publish_request(b"", queue=queue)])
        next(responses)
        return time.monotonic() - start < 0.25

    expect_window(4)
    wait_until(is_confirmed_quickly, "a quick confirm")
    expect_window(32)
    requests.put(None)


def test_a_stream_request_larger_than_max_buffered_still_goes_through(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}}, config=limits(max_buffered="512KiB"))
    sent = numbered(8)

    responses = daemon.publish_stream([[publish_request(body, queue=queue) for body in sent]])

    assert list(map(failures, responses)) == [{}]
    assert bodies(peer.drain(queue)) == sent


def take_all_within_1mib(consumer, count):
    """Takes `count` messages of 100 KiB, holding as many at once as the daemon allows."""
    received = consumer.take(1)
    with pytest.raises(TimeoutError):
        consumer.take(11, timeout=1)
    consumer.ack(*received)
    while len(received) < count:
        ready = consumer.take_ready()
        assert len(ready) <= 11
        assert consumer.ack(*ready) == []
        received += ready
    assert {each.attempt for each in received} == {1}
    return sorted(bodies(received))


def test_past_max_unsettled_deliveries_wait_in_the_queue(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}}, config=limits(max_unsettled="1MiB"))
    sent = numbered(60)
    for body in sent:
        daemon.publish(body, queue=queue)

    assert take_all_within_1mib(daemon.consume(queue), 60) == sent


@pytest.mark.parametrize(
    ("declared", "arguments"),
    [
        ({"auto_delete": True}, {}),
        ({"type": "quorum"}, {}),
        ({"type": "stream"}, {"x-stream-offset": "first"}),
    ],
)
def test_max_unsettled_loses_nothing_from_any_kind_of_queue(
    amqp_daemon, queue, declared, arguments
):
    daemon = amqp_daemon(queues={queue: declared}, config=limits(max_unsettled="1MiB"))
    sent = numbered(60)
    for body in sent:
        daemon.publish(body, queue=queue)

    consumer = daemon.consume(queue, arguments=to_fields(arguments))

    assert take_all_within_1mib(consumer, 60) == sent
    assert daemon.transport().reconnects == 0


@pytest.mark.parametrize("auto_delete", [False, True])
def test_max_unsettled_serves_an_exclusive_consumer(amqp_daemon, queue, auto_delete):
    daemon = amqp_daemon(
        queues={queue: {"auto_delete": auto_delete}}, config=limits(max_unsettled="1MiB")
    )
    sent = numbered(30)
    for body in sent:
        daemon.publish(body, queue=queue)

    assert take_all_within_1mib(daemon.consume(queue, exclusive=True), 30) == sent


def test_a_consumer_that_fills_max_unsettled_starves_no_other(any_daemon, queue, unique):
    daemon = any_daemon(
        queues={queue: {}, unique("hoarded"): {}}, config=limits(max_unsettled="1MiB")
    )
    for body in numbered(20):
        daemon.publish(body, queue=unique("hoarded"))
    daemon.consume(unique("hoarded")).take(5)

    consumer = daemon.consume(queue)
    for body in numbered(3):
        daemon.publish(body, queue=queue)
        delivery = consumer.next()
        assert (delivery.message.body, consumer.ack(delivery)) == (body, [])


def test_auto_ack_leaves_in_the_queue_what_the_client_does_not_read(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}})
    for _ in range(60):
        daemon.publish(bytes(1024 * KIB), queue=queue)

    unread = daemon.messaging.Consume(pb.ConsumeRequest(queue=queue, auto_ack=True, prefetch=2))

    wait_until(lambda: peer.depth(queue) < 60, "deliveries to start")
    with pytest.raises(TimeoutError):
        wait_until(lambda: peer.depth(queue) < 20, timeout=1)
    unread.cancel()


def test_the_in_memory_transport_is_bounded(daemon_on):
    daemon = daemon_on("in-memory://", config=limits(max_buffered="1MiB"))

    with fails_with("RESOURCE_EXHAUSTED"):
        for body in numbered(11):
            daemon.publish(body, queue="full")

    consumer = daemon.consume("full")
    consumer.ack(*consumer.take(2))
    assert daemon.publish(bytes(100 * KIB), queue="full")
