"""Messages find their transport by type."""

import pytest

from harness import PATIENCE, bodies, fails_with, pb, publish_request

MEMORY = {"dsn": "in-memory://"}

SAMPLE = """\
default_bus: default
buses:
  default:
    middleware: [logger, validator]
transports:
  amqp:
    dsn: ${RABBITMQ_DSN}
    retry_strategy: {max_retries: 3, delay: 1s, multiplier: 2, max_delay: 10s}
    options:
      auto_setup: true
      consumer_pool_size: 5
      exchange: {name: messages, type: topic, durable: true}
      queues:
        default: {binding_keys: ["messages.#"], durable: true}
  memory: {dsn: "in-memory://"}
routing:
  messages.OrderCreatedMessage: amqp
  messages.CacheInvalidationMessage: sync
"""


def test_a_file_with_buses_routing_and_a_pool_works_as_it_stands(broker, start_daemon, namespace):
    broker.add_vhost(namespace)
    daemon = start_daemon(SAMPLE, env={"RABBITMQ_DSN": broker.dsn(vhost=namespace)})
    orders = daemon.consume("default")
    cache = daemon.consume("messages.CacheInvalidationMessage")

    daemon.publish(b"{}", type="messages.OrderCreatedMessage", content_type="application/json")
    call = daemon.publish_later(b"key", type="messages.CacheInvalidationMessage")

    assert orders.next().exchange == "messages"
    cache.ack(cache.next())
    assert call.result().message_id
    with fails_with("NOT_FOUND", "no route", "messages.Other"):
        daemon.publish(type="messages.Other")


def test_the_most_specific_route_wins_and_a_named_transport_beats_it(start_daemon):
    names = ["exact", "star", "hash", "fallback"]
    daemon = start_daemon(
        {
            "transports": dict.fromkeys(names, MEMORY),
            "routing": {"a.#": "hash", "a.b.c": "exact", "a.*.c": "star"},
            "default_transport": "fallback",
        }
    )

    for type_ in ("a.b.c", "a.x.c", "a.x", "b"):
        daemon.publish(type_.encode(), type=type_, queue="q")
    daemon.publish(b"named", type="a.b.c", queue="q", transport="fallback")

    got = [daemon.consume("q", transport=name) for name in names]
    assert [each.next().message.body for each in got] == [b"a.b.c", b"a.x.c", b"a.x", b"b"]
    assert got[-1].next().message.body == b"named"


def test_a_broker_that_is_down_holds_back_no_other_transport(
    broker, proxy, start_daemon, peer, queue, namespace
):
    broker.add_vhost(namespace)
    options = {"queues": {queue: {}}, "reconnect": {"delay": "50ms", "max_delay": "100ms"}}
    transports = {
        "up": {"dsn": broker.dsn(), "options": options},
        "down": {"dsn": broker.dsn(vhost=namespace, port=proxy.port), "options": options},
    }
    daemon = start_daemon(
        {
            "transports": transports,
            "routing": {"u": "up", "d": "down"},
            "server": {"max_buffered": "1MiB", "max_message_size": "64KiB"},
        }
    )
    proxy.refuse()
    daemon.wait_ready(ready=False)
    flood = [publish_request(bytes(50_000), type="d", queue=queue)] * 40

    request = pb.PublishBatchRequest(
        messages=[*flood, publish_request(b"u", type="u", queue=queue)]
    )
    batch = daemon.messaging.PublishBatch.future(request, timeout=PATIENCE)

    assert peer.get(queue).body == b"u"
    assert not daemon.publish_batch([publish_request(bytes(5000), type="u", queue=queue)] * 5)
    assert not batch.done()
    proxy.resume()
    refused = {failure.index for failure in batch.result().failures}
    assert 39 in refused
    assert not refused & {0, 40}


@pytest.fixture
def sync_daemon(start_daemon):
    return start_daemon({"transports": {"memory": MEMORY}, "routing": {"cache.#": "sync"}})


def test_a_sync_publish_returns_when_its_consumer_has_settled(sync_daemon):
    consumer = sync_daemon.consume("cache.drop")

    call = sync_daemon.publish_later(b"x", type="cache.drop")

    delivery = consumer.next()
    assert (delivery.message.body, delivery.routing_key) == (b"x", "cache.drop")
    assert not call.done()
    consumer.ack(delivery)
    assert call.result().message_id == delivery.message.message_id


@pytest.mark.parametrize("action", ["RETRY", "REQUEUE", "PARK", "DISCARD"])
def test_a_sync_nack_aborts_the_publish_with_its_reason(sync_daemon, action):
    consumer = sync_daemon.consume("cache.drop")
    call = sync_daemon.publish_later(type="cache.drop")

    consumer.nack(consumer.next(), action=f"NACK_ACTION_{action}", reason="locked")

    with fails_with("ABORTED", "locked"):
        call.result()


def test_only_a_sync_consumer_is_told_that_publishers_wait(sync_daemon):
    declare = pb.Topology(queues=[pb.Queue(name="plain")])

    assert sync_daemon.consume("cache.drop").responses[0].publishers_wait
    assert not sync_daemon.consume("plain", declare=declare).responses[0].publishers_wait


def test_sync_needs_a_consumer_of_that_type_to_the_end(sync_daemon):
    consumer = sync_daemon.consume("cache.drop", prefetch=1)
    with fails_with("FAILED_PRECONDITION", "cache.other"):
        sync_daemon.publish(type="cache.other")
    with fails_with("INVALID_ARGUMENT", "delay"):
        sync_daemon.publish(type="cache.drop", delay={"seconds": 1})
    held = sync_daemon.publish_later(type="cache.drop")
    consumer.next()
    with fails_with("UNAVAILABLE", "busy"):
        sync_daemon.publish(type="cache.drop", timeout=1)
    waiting = sync_daemon.publish_later(type="cache.drop")

    consumer.cancel()

    with fails_with("ABORTED", "went away"):
        held.result()
    with fails_with("FAILED_PRECONDITION"):
        waiting.result()


def test_sync_consumers_take_turns(sync_daemon):
    consumers = [sync_daemon.consume("cache.drop", auto_ack=True) for _ in range(2)]

    sync_daemon.fill(4, type="cache.drop")

    assert sorted(bodies(each.take(2)) for each in consumers) == [[b"0", b"2"], [b"1", b"3"]]


def test_the_pool_bounds_a_queues_work_over_all_streams(any_daemon, queue, unique):
    other = unique("other")
    daemon = any_daemon(consumer_pool_size=3, queues={queue: {}, other: {}})
    first = daemon.consume(queue)
    sent = daemon.fill(30, queue=queue)
    held = first.take(3)
    second = daemon.consume(queue)
    daemon.fill(3, queue=other)

    assert len(daemon.consume(other).take(3)) == 3
    second.expect_nothing()
    first.ack(held.pop())
    taken = second.next()
    first.expect_nothing(0.1)

    first.cancel()
    done = {b"2", taken.message.body}
    second.ack(taken)
    while len(done) < len(sent):
        assert sum(each.unsettled for each in daemon.status().consumers if each.queue == queue) <= 3
        ready = second.take_ready()
        done |= set(bodies(ready))
        second.ack(*ready)
