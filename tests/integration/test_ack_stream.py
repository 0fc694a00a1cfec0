"""AckStream."""

import queue as queues
import signal
import time

import grpc
import pytest

from harness import PATIENCE, bodies, fails_with, pb, wait_until


class Acks:
    def __init__(self, daemon):
        self.requests = queues.Queue()
        self.call = daemon.messaging.AckStream(iter(self.requests.get, None), timeout=PATIENCE)

    def send(self, consumer, *deliveries):
        ids = [delivery.delivery_id for delivery in deliveries]
        self.requests.put(pb.AckStreamRequest(consumer_id=consumer.id, delivery_ids=ids))

    def end(self):
        """Returns the stale ids that were not read yet."""
        self.requests.put(None)
        return [(response.consumer_id, list(response.stale_ids)) for response in self.call]


@pytest.fixture
def daemon(amqp_daemon, queue):
    return amqp_daemon(queues={queue: {}})


def test_after_ok_a_cancelled_consumer_returns_only_the_rest(daemon, peer, queue):
    sent = daemon.fill(200, queue=queue)
    consumer = daemon.consume(queue)
    acks = Acks(daemon)

    for delivery in consumer.take(200)[1:]:
        acks.send(consumer, delivery)
    assert acks.end() == []
    consumer.cancel()

    assert peer.get(queue).body == sent[0]
    daemon.stop()
    assert peer.drain(queue) == []


def test_one_stream_serves_many_consumers_and_names_stale_ids(daemon, queue):
    first, second = (daemon.consume(queue, prefetch=1) for _ in range(2))
    daemon.fill(2, queue=queue)
    kept, discarded = first.next(), second.next()
    acks = Acks(daemon)

    assert second.nack(discarded, action=pb.NACK_ACTION_DISCARD) == []
    acks.send(first, kept)
    acks.send(second, discarded)

    assert acks.end() == [(second.id, [discarded.delivery_id])]
    assert first.nack(kept) == [kept.delivery_id]


def test_a_stopped_consumer_ends_at_its_last_ack(daemon, queue):
    daemon.fill(1, queue=queue)
    consumer = daemon.consume(queue)
    held = consumer.next()
    acks = Acks(daemon)

    consumer.stop()
    acks.send(consumer, held)

    assert consumer.wait_end() == grpc.StatusCode.OK
    assert acks.end() == []


def test_a_shutdown_takes_acks_and_does_not_wait_for_an_idle_stream(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}}, config={"server": {"shutdown_timeout": "1h"}})
    daemon.fill(1, queue=queue)
    consumer = daemon.consume(queue)
    held = consumer.next()
    daemon.signal(signal.SIGTERM)
    daemon.wait_log("shutting down")

    acks = Acks(daemon)
    until = time.monotonic() + 1.5
    acks.send(consumer, held)
    while time.monotonic() < until:  # Longer than the daemon waits for a quiet application.
        acks.send(consumer, held)
        assert next(acks.call).stale_ids == [held.delivery_id]
        time.sleep(0.05)

    assert daemon.wait_exit() == 0
    with fails_with("UNAVAILABLE", "shutting down"):
        acks.end()
    assert peer.drain(queue) == []


def test_an_ack_sent_again_after_a_restart_settles_nothing(daemon, queue):
    sent = daemon.fill(1, queue=queue)
    before = daemon.consume(queue)
    held = before.next()

    daemon.restart()
    after = daemon.consume(queue)
    assert bodies(after.take(1)) == sent
    acks = Acks(daemon)
    acks.send(before, held)

    assert acks.end() == [(before.id, [held.delivery_id])]
    assert daemon.status().consumers[0].unsettled == 1


def test_a_client_that_reads_no_responses_is_slowed_and_loses_none(daemon):
    total, taken = 400, []

    def requests():
        stale = pb.AckStreamRequest(consumer_id="x" * 100_000, delivery_ids=[1])
        for number in range(total):
            taken.append(number)
            yield stale

    def stalled():
        before = len(taken)
        time.sleep(0.3)
        return len(taken) == before

    call = daemon.messaging.AckStream(requests(), timeout=PATIENCE)
    wait_until(stalled)

    assert len(taken) < total
    assert sum(1 for _ in call) == total
