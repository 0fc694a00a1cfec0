"""What the daemon declares on RabbitMQ, and what it does when the broker says no."""

import pytest

from harness import fails_with, pb, publish_request, wait_until


def test_queues_are_declared_as_written(broker, amqp_daemon, unique):
    plain = {"type": "classic", "durable": True, "auto_delete": False, "exclusive": False}
    queues = {
        "plain": {},
        "quorum": {"type": "quorum"},
        "stream": {"type": "stream"},
        "auto_delete": {"auto_delete": True},
        "exclusive": {"exclusive": True, "durable": False},
    }

    amqp_daemon(queues={unique(name): settings for name, settings in queues.items()})

    for name, settings in queues.items():
        declared = broker.queue(unique(name))
        assert {key: declared[key] for key in plain} == {**plain, **settings}


def test_arguments_keep_their_types(broker, amqp_daemon, queue):
    kept = {"x-single-active-consumer": True, "text": "7", "number": 7, "real": 0.5}

    amqp_daemon(queues={queue: {"arguments": {**kept, "x-max-length": "10"}}})

    arguments = broker.queue(queue)["arguments"]
    arguments.pop("x-queue-type", None)
    assert arguments == {**kept, "x-max-length": 10}


def test_a_stock_client_can_declare_the_same_again(amqp_daemon, peer, unique, queue):
    amqp_daemon(
        exchanges={
            unique("plain"): {},
            unique("odd"): {
                "type": "topic",
                "durable": False,
                "auto_delete": True,
                "internal": True,
            },
        },
        queues={queue: {"arguments": {"x-message-ttl": 5000}}},
    )

    assert all(peer.has_exchange(unique(name)) for name in ("plain", "odd"))
    assert peer.has_queue(queue)
    # The broker closes the channel over any difference.
    peer.channel.exchange_declare(unique("plain"), "direct", durable=True)
    peer.channel.exchange_declare(unique("odd"), "topic", auto_delete=True, internal=True)
    peer.declare(queue, {"x-message-ttl": 5000})


def test_an_exclusive_queue_of_the_file_outlives_a_stream_but_not_the_daemon(
    amqp_daemon, peer, queue
):
    daemon = amqp_daemon(queues={queue: {"exclusive": True}})
    daemon.publish(b"kept", queue=queue)

    for _ in range(2):
        with daemon.consume(queue) as consumer:
            assert consumer.next().message.body == b"kept"

    daemon.stop()
    wait_until(lambda: not peer.has_queue(queue), "the queue to go")


def test_without_auto_setup_it_only_checks(amqp_daemon, peer, exchange, queue, namespace):
    daemon = amqp_daemon(
        auto_setup=False,
        exchange={"name": exchange},
        queues={queue: {"binding_keys": ["key"]}},
        ready=False,
    )

    daemon.wait_problem(exchange, "NOT_FOUND")
    daemon.wait_problem(queue, "NOT_FOUND")
    assert daemon.transport().state == pb.TRANSPORT_STATE_DECLARING
    assert not peer.has_exchange(exchange)
    assert not peer.has_queue(queue)

    peer.channel.exchange_declare(exchange, "topic")
    peer.declare(queue, {"x-max-length": 5})
    daemon.wait_ready()
    with fails_with("FAILED_PRECONDITION"):
        daemon.publish(routing_key="key")
    assert not peer.has_queue(f"{namespace}.due")


def test_a_user_with_no_right_to_check_is_still_ready(broker, daemon_on, peer, queue, namespace):
    peer.channel.exchange_declare(namespace)
    peer.publish(peer.declare(queue), b"readable")
    broker.add_user(namespace, "secret", configure="^$", write="^$", read="queue$")

    daemon = daemon_on(
        broker.dsn(namespace, "secret"),
        auto_setup=False,
        exchanges={namespace: {}},
        queues={queue: {}},
    )

    assert daemon.consume(queue).next().message.body == b"readable"


def test_a_binding_waits_for_the_owner_of_its_exchange(amqp_daemon, peer, exchange, queue):
    daemon = amqp_daemon(
        exchanges={exchange: {"auto_setup": False}},
        queues={queue: {"bindings": [{"exchange": exchange, "key": "key"}]}},
        ready=False,
    )
    consumer = daemon.consume(queue, wait=False)
    daemon.wait_problem(exchange)

    peer.channel.exchange_declare(exchange, "topic")
    daemon.wait_ready()
    peer.publish("key", b"bound", exchange)

    assert consumer.next().message.body == b"bound"


def test_a_consumer_can_start_before_the_owner_of_its_exchange(amqp_daemon, exchange, queue):
    topology = pb.Topology(
        exchanges=[{"name": exchange, "type": "topic"}],
        queues=[{"name": queue, "bindings": [{"exchange": exchange, "key": "#"}]}],
    )
    consumer = amqp_daemon().consume(declare=topology)

    amqp_daemon(exchange={"name": exchange, "type": "topic"}).publish(b"first", type="any")

    assert consumer.next().message.body == b"first"


def test_a_conflict_holds_back_only_what_depends_on_it(amqp_daemon, peer, exchange, queue, unique):
    clash = peer.declare(unique("clash"))
    daemon = amqp_daemon(
        exchange={"name": exchange},
        queues={
            clash: {"type": "quorum", "binding_keys": ["clash"]},
            queue: {"binding_keys": ["fine"]},
        },
        ready=False,
    )

    daemon.wait_problem(clash, "PRECONDITION_FAILED", "x-queue-type")
    daemon.wait_log("PRECONDITION_FAILED")
    assert not daemon.status().ready
    consumer = daemon.consume(queue)
    daemon.publish(b"fine", routing_key="fine")
    assert consumer.next().message.body == b"fine"

    peer.channel.queue_delete(clash)
    daemon.wait_ready()
    daemon.publish(b"healed", routing_key="clash")
    assert peer.get(clash).body == b"healed"
    assert (daemon.transport().reconnects, consumer.revoked) == (0, [])


def test_a_conflicting_exchange_heals_with_its_bindings(amqp_daemon, peer, exchange, queue):
    peer.channel.exchange_declare(exchange, "direct", durable=True)
    daemon = amqp_daemon(
        exchange={"name": exchange, "type": "topic"},
        queues={queue: {"binding_keys": ["a.#"]}},
        ready=False,
    )
    daemon.wait_problem(exchange, "inequivalent arg 'type'")

    peer.channel.exchange_delete(exchange)
    daemon.wait_ready()

    daemon.publish(b"healed", routing_key="a.b")
    assert peer.get(queue).body == b"healed"


def test_a_consumers_conflicting_declaration_waits_and_heals(amqp_daemon, peer, queue):
    daemon = amqp_daemon()
    peer.declare(queue)

    consumer = daemon.consume(declare={"queues": [{"name": queue, "type": "quorum"}]}, wait=False)
    daemon.wait_problem(queue, "PRECONDITION_FAILED")
    assert "PRECONDITION_FAILED" in daemon.status().consumers[0].problem
    assert consumer.responses == []

    peer.channel.queue_delete(queue)
    consumer.wait_live()
    peer.publish(queue, b"healed")
    assert consumer.next().message.body == b"healed"


@pytest.mark.parametrize("source", ["file", "consumer"])
def test_an_unknown_exchange_type_disturbs_nobody(amqp_daemon, exchange, queue, source):
    """RabbitMQ 3 answers it by closing the connection."""
    exchanges = {exchange: {"type": "x-absent"}} if source == "file" else {}
    daemon = amqp_daemon(exchanges=exchanges, queues={queue: {}}, ready=False)
    consumer = daemon.consume(queue)
    daemon.publish(queue=queue)
    held = consumer.next()

    if source == "file":
        daemon.wait_problem(exchange, "x-absent")
    else:
        with fails_with("INVALID_ARGUMENT", "x-absent"):
            daemon.consume(queue, declare={"exchanges": [{"name": exchange, "type": "x-absent"}]})

    assert consumer.ack(held) == []
    assert daemon.transport().reconnects == 0


def test_many_refusals_are_all_in_the_status_but_do_not_flood_the_log(amqp_daemon, unique):
    queues = {unique(str(number)): {"auto_setup": False} for number in range(30)}
    daemon = amqp_daemon(queues=queues, ready=False)

    wait_until(lambda: str(daemon.transport().problems).count("NOT_FOUND") == 30, "all refusals")
    daemon.stop()

    assert daemon.log.count("declaration failed") == 20


def test_a_locked_exclusive_queue_is_declared_once_it_is_free(amqp_daemon, peer, queue):
    peer.channel.queue_declare(queue, exclusive=True)
    daemon = amqp_daemon(queues={queue: {"exclusive": True}}, ready=False)
    daemon.wait_problem(queue, "RESOURCE_LOCKED")

    peer.close()

    daemon.wait_ready().publish(b"ours", queue=queue)
    assert daemon.consume(queue).next().message.body == b"ours"


def test_a_deleted_exchange_of_the_file_comes_back(amqp_daemon, peer, exchange, queue):
    daemon = amqp_daemon(exchange={"name": exchange}, queues={queue: {"binding_keys": [""]}})

    peer.channel.exchange_delete(exchange)

    wait_until(lambda: not daemon.publish_batch([publish_request(b"back")]), "a publish to succeed")
    assert peer.get(queue).body == b"back"


def test_the_dsn_chooses_the_virtual_host(broker, daemon_on, peer, queue, namespace):
    broker.add_vhost(f"{namespace}/é")
    daemon = daemon_on(broker.dsn(vhost=f"{namespace}/é"), queues={queue: {}})

    daemon.publish(b"elsewhere", queue=queue)

    assert daemon.consume(queue).next().message.body == b"elsewhere"
    assert not peer.has_queue(queue)
