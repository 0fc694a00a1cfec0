"""Handlers, their outcomes, and the iterator."""

import pytest

from conformance.driver import ClientError, body_of, numbered
from harness import pb, wait_until
from harness.parked import Parked


def parked(daemon):
    return Parked(daemon, "jobs").wait()


def wait_acked(daemon, count):
    wait_until(lambda: daemon.transport().acked == count, f"{count} acks")


def ready_messages(daemon):
    return daemon.admin.GetQueue(pb.GetQueueRequest(queue="jobs")).ready_messages


def test_by_default_one_handler_runs_at_a_time_in_order(connect, spy, daemon):
    client = connect(spy)
    sent = daemon.fill(3, queue="jobs")

    consumer = client.open("consume", queue="jobs", prefetch=10)

    for number, body in enumerate(sent):
        delivery = consumer.next()
        assert body_of(delivery) == body
        consumer.expect_no_event(0.05)
        # The earlier ones are acked although this handler still runs.
        wait_acked(daemon, number)
        client.settle(delivery)
    wait_acked(daemon, 3)
    assert spy.requests("Consume")[0].concurrency == 1


def test_concurrency_is_kept_and_no_ack_waits_for_a_slow_neighbour(connect, spy, daemon):
    client = connect(spy)
    daemon.fill(4, queue="jobs")

    consumer = client.open("consume", queue="jobs", concurrency=3, prefetch=100)

    slow, other, quick = consumer.take(3)
    consumer.expect_no_event()
    client.settle(quick)
    wait_acked(daemon, 1)
    for delivery in (consumer.next(), other, slow):
        client.settle(delivery)
    wait_acked(daemon, 4)
    assert spy.requests("Consume")[0].concurrency == 3


def test_acks_are_batched(connect, spy, daemon):
    sent = daemon.fill(1000, queue="jobs")

    consumer = connect(spy).open("consume", queue="jobs", prefetch=250, outcome={"do": "ack"})

    assert [body_of(each) for each in consumer.take(1000)] == sent
    wait_acked(daemon, 1000)
    assert len(spy.requests("AckStream")) <= 100


def test_consumers_share_one_ack_stream_and_outlive_each_other(connect, spy, daemon):
    client = connect(spy)
    first, second = (client.open("consume", queue="jobs", prefetch=1) for _ in range(2))
    assert not spy.calls["AckStream"]
    daemon.fill(2, queue="jobs")

    for consumer in (first, second):
        client.settle(consumer.next())
    wait_acked(daemon, 2)
    assert spy.calls["AckStream"] == 1

    client.start("stop", consumer=first.id).wait()
    daemon.publish(queue="jobs")
    client.settle(second.next())
    wait_acked(daemon, 3)


@pytest.mark.parametrize("op", ["consume", "iterate"])
def test_closing_waits_until_the_acks_are_applied(connect, spy, daemon, op):
    client = connect(spy)
    daemon.publish(queue="jobs")
    spy.hold("AckStream", "requests")
    client.settle(client.open(op, queue="jobs").next())
    wait_until(lambda: spy.holding, "the ack")

    closing = client.start_closing()

    closing.expect_blocked()
    spy.release()
    closing.wait()
    assert daemon.transport().acked == 1


def test_a_lost_ack_does_not_use_up_the_prefetch(connect, spy, daemon):
    client = connect(spy)
    daemon.publish(b"twice", queue="jobs")
    consumer = client.open("consume", queue="jobs", prefetch=1)
    spy.hold("AckStream", "requests")
    client.settle(consumer.next())
    wait_until(lambda: spy.holding, "the ack")

    spy.break_held_calls()

    again = consumer.next()
    assert (body_of(again), again["attempt"], again["redelivered"]) == (b"twice", 1, True)
    client.settle(again)
    wait_acked(daemon, 1)


def test_an_exception_is_logged_and_retried_with_its_text(client, daemon, unique):
    reason = unique("out of stock: ü")
    daemon.publish(queue="jobs")

    consumer = client.open("consume", queue="jobs", outcome={"do": "throw", "reason": reason})

    assert [each["attempt"] for each in consumer.take(2)] == [1, 2]
    assert reason in parked(daemon)[0].reason
    wait_until(lambda: unique("out of stock") in client.driver.log, "the log line")


@pytest.mark.parametrize("op", ["consume", "iterate"])
def test_each_outcome_reaches_the_daemon(connect, spy, daemon, op):
    client = connect(spy)
    consumer = client.open(op, queue="jobs", prefetch=1)
    daemon.publish(b"first", queue="jobs")

    client.settle(consumer.next(), "requeue")
    requeued = consumer.next()
    client.settle(requeued, "retry", reason="later", delay_ms=30)
    retried = consumer.next()
    client.settle(retried, "park", reason="hopeless")
    assert [(each.message.body, each.reason) for each in parked(daemon)] == [(b"first", "hopeless")]
    daemon.publish(queue="jobs")
    client.settle(consumer.next(), "discard")

    assert (requeued["attempt"], requeued["redelivered"], retried["attempt"]) == (1, True, 2)
    wait_until(lambda: len(spy.requests("Nack")) == 4, "the last nack")
    requeue, retry, _, discard = spy.requests("Nack")
    assert (requeue.action, discard.action) == (pb.NACK_ACTION_REQUEUE, pb.NACK_ACTION_DISCARD)
    assert (retry.reason, retry.delay.ToMilliseconds()) == ("later", 30)


def test_sync_handlers_can_publish_with_the_client_that_waits_for_them(connect, daemon):
    client = connect(daemon, publish_timeout_ms=5000, max_buffered_messages=4)
    inner = {"type": "sync.inner", "text": "nested"}
    result = {"queue": "jobs", "text": "result"}
    for name, message in (("sync.outer", inner), ("sync.inner", result)):
        client.open("consume", queue=name, outcome={"do": "ack", "publish": message})

    results = client.call("publish_many", messages=numbered(10, type="sync.outer"))

    assert results == ["OK"] * 10
    assert ready_messages(daemon) == 10


def test_a_revoked_delivery_is_not_started(client, daemon):
    daemon.fill(3, queue="jobs")
    consumer = client.open("consume", queue="jobs", prefetch=3, ack_timeout_ms=300)
    overdue = consumer.next()
    # All three time out twice, and are parked.
    wait_until(lambda: daemon.transport().parked == 3, "the time-outs")
    consumer.expect_no_event()

    client.settle(overdue)
    daemon.publish(b"fresh", queue="jobs")

    fresh = consumer.next()
    client.settle(fresh)
    assert body_of(fresh) == b"fresh"


def test_a_refused_consumer_is_a_typed_error(client):
    with pytest.raises(ClientError, match=r"^NOT_FOUND.*absent"):
        client.open("consume", queue="absent")


def test_a_consumer_can_declare_its_own_queue(client, daemon):
    queue = {"exclusive": True, "bindings": [{"exchange": "topics", "key": "news.*"}]}
    consumer = client.open("consume", declare={"queues": [queue]}, outcome={"do": "ack"})

    daemon.publish(b"hi", exchange="topics", routing_key="news.today")

    assert body_of(consumer.next()) == b"hi"


def test_the_iterator_settles_in_any_order_and_returns_the_rest(client, daemon):
    sent = daemon.fill(3, queue="jobs")
    deliveries = client.open("iterate", queue="jobs").take(3)
    assert [body_of(each) for each in deliveries] == sent

    client.settle(deliveries[2])
    wait_acked(daemon, 1)
    client.settle(deliveries[0])
    client.close()

    left = daemon.consume("jobs").next()
    assert (left.message.body, left.attempt, daemon.transport().acked) == (b"1", 1, 2)


@pytest.mark.parametrize("whole_client", [False, True], ids=["stop", "close"])
def test_a_running_handler_finishes_and_no_other_starts(client, daemon, whole_client):
    daemon.fill(5, queue="jobs")
    consumer = client.open("consume", queue="jobs", prefetch=5)
    running = consumer.next()

    ending = client.start_closing() if whole_client else client.start("stop", consumer=consumer.id)

    wait_until(lambda: daemon.status().consumers[0].problem == "stopping", "StopConsumer")
    ending.expect_blocked()
    # A handler that is finishing may still need to publish.
    client.publish(text="result", exchange="topics", routing_key="done", allow_unroutable=True)
    client.settle(running)
    ending.wait()
    assert daemon.transport().acked == 1
    wait_until(lambda: ready_messages(daemon) == 4, "the rest to return")
    assert not consumer.events
    assert daemon.transport().retried == 0
