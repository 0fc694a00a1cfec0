"""AdminService changes topology at run time."""

import pytest

from harness import Peer, bodies, fails_with, pb, to_fields, wait_until


def declare(daemon, **topology):
    return list(daemon.admin.Declare(pb.DeclareRequest(topology=topology)).queue_names)


def bound(queue, exchange, *keys):
    return {"name": queue, "bindings": [{"exchange": exchange, "key": key} for key in keys]}


def counts(daemon, queue):
    response = daemon.admin.GetQueue(pb.GetQueueRequest(queue=queue))
    return response.ready_messages, response.consumers


def test_declare_unbind_count_purge_and_delete(any_daemon, exchange, queue):
    daemon = any_daemon()
    names = declare(
        daemon,
        exchanges=[{"name": exchange}],
        queues=[bound(queue, exchange, "a", "b"), {"exclusive": True}],
    )
    assert names[0] == queue
    daemon.publish(queue=names[1])
    assert counts(daemon, names[1]) == (1, 0)

    binding = {"exchange": exchange, "key": "b"}
    daemon.admin.Unbind(pb.UnbindRequest(queue=queue, binding=binding))
    daemon.fill(3, exchange=exchange, routing_key="a")
    with fails_with("FAILED_PRECONDITION"):
        daemon.publish(exchange=exchange, routing_key="b")
    assert counts(daemon, queue) == (3, 0)
    assert daemon.admin.PurgeQueue(pb.PurgeQueueRequest(queue=queue)).deleted_messages == 3

    with fails_with("FAILED_PRECONDITION", exchange):
        daemon.admin.DeleteExchange(pb.DeleteExchangeRequest(exchange=exchange))
    daemon.admin.DeleteExchange(pb.DeleteExchangeRequest(exchange=exchange, force=True))
    with fails_with("NOT_FOUND"):
        daemon.publish(exchange=exchange)


@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_deleting_a_queue_in_use_needs_force(any_daemon, queue, kind):
    daemon = any_daemon()
    declare(daemon, queues=[{"name": queue, "type": kind}])
    delete = daemon.admin.DeleteQueue
    consumer = daemon.consume(queue)
    with fails_with("FAILED_PRECONDITION", queue):
        delete(pb.DeleteQueueRequest(queue=queue))
    consumer.cancel()
    wait_until(lambda: counts(daemon, queue) == (0, 0))
    daemon.fill(2, queue=queue)
    with fails_with("FAILED_PRECONDITION", queue):
        delete(pb.DeleteQueueRequest(queue=queue))

    assert delete(pb.DeleteQueueRequest(queue=queue, force=True)).deleted_messages == 2

    declare(daemon, queues=[{"name": queue, "type": kind}])
    assert delete(pb.DeleteQueueRequest(queue=queue)).deleted_messages == 0
    with fails_with("NOT_FOUND", queue):
        counts(daemon, queue)


def test_declarations_come_back_and_deletions_do_not(own_broker, daemon_on, exchange, unique):
    kept, deleted, gone = unique("kept"), unique("deleted"), unique("gone")
    daemon = daemon_on(own_broker.dsn())
    declare(daemon, exchanges=[{"name": exchange}, {"name": gone}], queues=[{"name": deleted}])
    declare(daemon, queues=[bound(kept, exchange, "a", "unbound")])
    declare(daemon, queues=[bound(kept, exchange, "b")])
    declare(daemon, queues=[bound(kept, gone, "c")])
    binding = {"exchange": exchange, "key": "unbound"}
    daemon.admin.Unbind(pb.UnbindRequest(queue=kept, binding=binding))
    daemon.admin.DeleteQueue(pb.DeleteQueueRequest(queue=deleted))
    daemon.admin.DeleteExchange(pb.DeleteExchangeRequest(exchange=gone, force=True))

    own_broker.restart(empty=True)

    for key in "ab":
        daemon.publish(exchange=exchange, routing_key=key)
    with fails_with("FAILED_PRECONDITION"):
        daemon.publish(exchange=exchange, routing_key="unbound")
    assert daemon.status().ready
    stock = Peer(own_broker.dsn())
    assert (stock.has_queue(deleted), stock.has_exchange(gone)) == (False, False)
    stock.close()


def test_a_refused_call_disturbs_no_publisher_or_consumer(amqp_daemon, exchange, queue, unique):
    daemon = amqp_daemon(queues={queue: {}})
    consumer = daemon.consume(queue)
    daemon.publish(b"before", queue=queue)
    held = consumer.next()

    with fails_with("FAILED_PRECONDITION", "inequivalent"):
        declare(daemon, queues=[{"name": queue, "arguments": to_fields({"x-max-length": 1})}])
    # RabbitMQ 3.10 closes the whole connection over this one.
    with fails_with("INVALID_ARGUMENT", "x-no-such-type"):
        declare(daemon, exchanges=[{"name": exchange, "type": "x-no-such-type"}])
    with fails_with("NOT_FOUND", exchange):
        declare(daemon, queues=[bound(queue, exchange, "k")])
    with fails_with("NOT_FOUND"):
        daemon.admin.PurgeQueue(pb.PurgeQueueRequest(queue=unique("absent")))
    with fails_with("PERMISSION_DENIED", "amq."):
        daemon.admin.DeleteExchange(pb.DeleteExchangeRequest(exchange="amq.topic"))

    assert consumer.ack(held) == []
    daemon.publish(b"after", queue=queue)
    assert bodies(consumer.take(1)) == [b"after"]
    assert (daemon.status().ready, daemon.transport().reconnects) == (True, 0)


def test_bad_requests_are_refused_before_they_reach_the_broker(daemon_on):
    daemon = daemon_on("in-memory://")
    with fails_with("INVALID_ARGUMENT", "queue name"):
        daemon.admin.PurgeQueue(pb.PurgeQueueRequest())
    with fails_with("INVALID_ARGUMENT", "255"):
        counts(daemon, "q" * 256)
    with fails_with("INVALID_ARGUMENT", "exclusive"):
        declare(daemon, queues=[{"name": "q", "type": "quorum", "exclusive": True}])
    with fails_with("NOT_FOUND", "absent"):
        daemon.admin.GetQueue(pb.GetQueueRequest(queue="q", transport="absent"))


def test_calls_wait_for_the_broker_and_then_give_up(proxied_daemon, proxy, queue):
    daemon = proxied_daemon(publish_timeout="300ms")
    proxy.refuse()
    daemon.wait_ready(ready=False)

    with fails_with("UNAVAILABLE"):
        declare(daemon, queues=[{"name": queue}])
    with fails_with("UNAVAILABLE"):
        daemon.admin.PurgeQueue(pb.PurgeQueueRequest(queue=queue))
    with fails_with("UNAVAILABLE"):
        list(daemon.admin.ListParked(pb.ListParkedRequest(queue=queue)))
