"""Consuming from RabbitMQ: what the broker does to a consumer, and what it sees of one."""

import pytest

from harness import bodies, fails_with, pb, publish_request, to_fields, wait_until


def test_consumers_may_use_the_same_tag(broker, amqp_daemon, queue):
    daemon = amqp_daemon(queues={queue: {}})
    consumers = [daemon.consume(queue, consumer_tag=queue, prefetch=1) for _ in range(2)]

    sent = daemon.fill(2, queue=queue)

    assert sorted(bodies(consumer.next() for consumer in consumers)) == sent
    tags = broker.query(
        '[proplists:get_value(consumer_tag, C) || C <- rabbit_amqqueue:consumers_all(<<"/">>)]'
    )
    assert tags.count(queue) == 2


def test_the_transport_is_the_one_that_declares_the_queue(start_daemon, broker, peer, queue):
    transports = {
        "rabbit": {"dsn": broker.dsn(), "options": {"queues": {queue: {}}}},
        "memory": {"dsn": "in-memory://"},
    }
    daemon = start_daemon({"transports": transports, "default_transport": "memory"})

    peer.publish(queue, b"found")

    assert daemon.consume(queue).next().message.body == b"found"


def test_a_refusal_ends_that_stream_alone(broker, daemon_on, peer, queue, unique, namespace):
    forbidden = peer.declare(unique("forbidden"))
    locked = peer.channel.queue_declare(unique("locked"), exclusive=True).method.queue
    broker.add_user(namespace, "secret", read="queue$|due$|locked$")
    daemon = daemon_on(broker.dsn(namespace, "secret"), queues={queue: {}})
    neighbour = daemon.consume(queue)

    with fails_with("PERMISSION_DENIED", forbidden, "ACCESS_REFUSED"):
        daemon.consume(forbidden)
    with fails_with("FAILED_PRECONDITION", "RESOURCE_LOCKED"):
        daemon.consume(locked)
    with fails_with("INVALID_ARGUMENT", "x-priority"):
        daemon.consume(queue, arguments=to_fields({"x-priority": "high"}))

    peer.publish(queue, b"undisturbed")
    assert neighbour.next().message.body == b"undisturbed"
    assert daemon.transport().reconnects == 0


@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_a_killed_daemon_loses_nothing_and_raises_no_attempt(amqp_daemon, queue, kind):
    daemon = amqp_daemon(queues={queue: {"type": kind}})
    sent = daemon.fill(3, queue=queue)
    before = daemon.consume(queue)
    held = before.take(3)

    daemon.restart()

    after = daemon.consume(queue)
    again = after.take(3)
    assert sorted(bodies(again)) == sent
    assert {(each.attempt, each.redelivered) for each in again} == {(1, True)}
    assert after.id != before.id
    old_ack = pb.AckRequest(consumer_id=before.id, delivery_ids=[held[0].delivery_id])
    assert daemon.messaging.Ack(old_ack).stale_ids == [1]


def test_shutdown_ends_streams_and_returns_what_is_unsettled(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}}, config={"server": {"shutdown_timeout": "200ms"}})
    daemon.fill(2, queue=queue)
    consumer = daemon.consume(queue)
    consumer.ack(consumer.take(2)[1])

    daemon.stop()

    assert consumer.wait_end().name == "UNAVAILABLE"
    assert peer.get(queue).body == b"0"
    assert peer.depth(queue) == 0


@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_a_deleted_queue_of_the_file_comes_back(amqp_daemon, peer, exchange, queue, kind):
    """Declared again too soon, it would leave its consumer deaf."""
    daemon = amqp_daemon(
        exchange={"name": exchange}, queues={queue: {"type": kind, "binding_keys": ["key"]}}
    )
    consumer = daemon.consume(queue)

    peer.channel.queue_delete(queue)

    wait_until(lambda: not daemon.publish_batch([publish_request(b"back", routing_key="key")]))
    assert consumer.next().message.body == b"back"
    assert daemon.transport().reconnects == 0


def test_a_consumer_waits_for_the_owner_of_a_deleted_queue(amqp_daemon, peer, queue):
    daemon = amqp_daemon()
    peer.publish(peer.declare(queue), b"old")
    consumer = daemon.consume(queue)
    old = consumer.next()

    peer.channel.queue_delete(queue)
    daemon.wait_problem(queue, "NOT_FOUND")
    peer.publish(peer.declare(queue), b"new")

    new = consumer.next()
    assert new.message.body == b"new"
    assert consumer.ack(old, new) == [old.delivery_id]
    assert daemon.status().consumers[0].problem == ""


@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_a_channel_that_the_broker_closes_fails_alone(broker, amqp_daemon, queue, unique, kind):
    daemon = amqp_daemon(queues={queue: {"type": kind}, unique("other"): {}})
    neighbour = daemon.consume(unique("other"))
    daemon.publish(queue=unique("other"))
    held = neighbour.next()
    with broker.setting("channel_tick_interval", 100):
        with broker.setting("consumer_timeout", 300):
            consumer = daemon.consume(queue)
        daemon.publish(b"slow", queue=queue)
        first, second = consumer.take(2)

    assert consumer.revoked == [first.delivery_id]
    assert (second.message.body, second.attempt, second.redelivered) == (b"slow", 1, True)
    assert consumer.ack(first, second) == [first.delivery_id]
    assert neighbour.ack(held) == []
    assert daemon.transport().reconnects == 0


def test_a_client_that_does_not_read_slows_no_other(amqp_daemon, peer, queue, unique):
    stalled = unique("stalled")
    daemon = amqp_daemon(queues={queue: {}, stalled: {}})
    unread = daemon.messaging.Consume(pb.ConsumeRequest(queue=stalled))
    for _ in range(30):
        daemon.publish(bytes(1 << 20), queue=stalled)
    wait_until(lambda: peer.depth(stalled) == 0, "the stalled stream to fill")

    consumer = daemon.consume(queue, auto_ack=True)
    sent = daemon.fill(1000, queue=queue)

    assert bodies(consumer.take(1000)) == sent
    unread.cancel()
    wait_until(lambda: peer.depth(stalled) == 30, "its messages to return")


def test_ended_streams_leave_no_channel_open(broker, daemon_on, queue, namespace):
    broker.add_user(namespace, "secret")
    daemon = daemon_on(broker.dsn(namespace, "secret"), queues={queue: {}})

    def channels():
        return sum(connection["channels"] for connection in broker.connections(namespace))

    consumers = [daemon.consume(queue) for _ in range(20)]
    assert channels() >= 20
    for consumer in consumers:
        consumer.cancel()
        daemon.consume(queue, wait=False).cancel()

    wait_until(lambda: channels() <= 3, "the channels to close")


def test_a_consumer_past_the_brokers_channel_limit_fails_alone(broker, amqp_daemon, queue):
    with broker.setting("channel_max", 8):
        daemon = amqp_daemon(queues={queue: {}})
        consumers = [daemon.consume(queue)]

    with fails_with("RESOURCE_EXHAUSTED", "channel"):
        for _ in range(8):
            consumers.append(daemon.consume(queue))

    daemon.fill(len(consumers), queue=queue)
    assert all(consumer.next() for consumer in consumers)
    assert daemon.transport().reconnects == 0
