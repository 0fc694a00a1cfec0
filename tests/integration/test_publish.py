"""What a publish reports, against RabbitMQ."""

import pytest

from harness import bodies, fails_with, free_port, pb, publish_request, wait_until


def test_a_message_id_is_generated_or_kept(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}})

    ids = [daemon.publish(queue=queue), daemon.publish(queue=queue)]
    ids.append(daemon.publish(queue=queue, message_id="mine"))

    assert [each.properties.message_id for each in peer.drain(queue)] == ids
    assert ids[2] == "mine"
    assert len({"", *ids}) == 4


def test_a_queue_and_a_routing_key_exclude_each_other(amqp_daemon, queue):
    daemon = amqp_daemon(queues={queue: {}})

    with fails_with("INVALID_ARGUMENT", "routing_key"):
        daemon.publish(queue=queue, routing_key="key")
    with fails_with("INVALID_ARGUMENT", "queue"):
        daemon.publish(queue="")


def test_the_transport_is_the_named_one_else_the_default(start_daemon, broker, peer, queue):
    transports = {
        "rabbit": {"dsn": broker.dsn(), "options": {"queues": {queue: {}}}},
        "memory": {"dsn": "in-memory://"},
    }
    with_default = start_daemon({"transports": transports, "default_transport": "rabbit"})
    without = start_daemon({"transports": transports})

    with_default.publish(b"default", queue=queue)
    with_default.publish(b"named", queue=queue, transport="memory")
    with fails_with("NOT_FOUND", "default_transport"):
        without.publish(exchange="amq.direct", type="unrouted")

    assert bodies(peer.drain(queue)) == [b"default"]
    assert with_default.consume(queue, transport="memory").next().message.body == b"named"


def test_a_nack_by_the_sync_consumer_is_aborted(daemon_on):
    daemon = daemon_on("in-memory://")
    consumer = daemon.consume("Job", transport="sync")

    call = daemon.publish_later(type="Job", transport="sync")
    consumer.nack(consumer.next(), action=pb.NACK_ACTION_DISCARD, reason="not today")

    with fails_with("ABORTED", "not today"):
        call.result()


@pytest.mark.parametrize("message_id", ["", "same"])
def test_returns_are_matched_to_their_own_publishes(amqp_daemon, peer, exchange, queue, message_id):
    daemon = amqp_daemon(exchange={"name": exchange}, queues={queue: {"binding_keys": ["yes"]}})
    keys = ["no" if number % 3 == 0 or number % 7 == 0 else "yes" for number in range(1000)]

    failed = daemon.publish_batch(
        publish_request(routing_key=key, message_id=message_id) for key in keys
    )

    assert failed == {i: "FAILED_PRECONDITION" for i, key in enumerate(keys) if key == "no"}
    assert peer.depth(queue) == keys.count("yes")


def test_returns_are_told_apart_by_headers_alone(amqp_daemon, exchange, queue):
    binding = {"exchange": exchange, "arguments": {"x-match": "all", "wanted": True}}
    daemon = amqp_daemon(
        exchange={"name": exchange, "type": "headers"}, queues={queue: {"bindings": [binding]}}
    )
    # The broker takes BCC out of a message before it returns it.
    blind = {"list_value": {"values": [{"string_value": "nobody"}]}}

    failed = daemon.publish_batch(
        publish_request(message_id="same", headers={"wanted": {"bool_value": i % 2}, "BCC": blind})
        for i in range(40)
    )

    assert failed == dict.fromkeys(range(0, 40, 2), "FAILED_PRECONDITION")


def test_confirms_out_of_order_reach_their_own_publishes(amqp_daemon, peer, unique):
    slow, fast, full = unique("slow"), unique("fast"), unique("full")
    no_room = {"x-max-length": 0, "x-overflow": "reject-publish"}
    daemon = amqp_daemon(queues={slow: {"type": "quorum"}, fast: {}, full: {"arguments": no_room}})

    failed = daemon.publish_batch(
        publish_request(queue=name, transient=name != slow) for name in [slow, fast, full] * 200
    )

    assert failed == dict.fromkeys(range(2, 600, 3), "RESOURCE_EXHAUSTED")
    assert (peer.depth(slow), peer.depth(fast)) == (200, 200)


def test_publishes_are_sent_without_waiting_for_confirms(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(queues={queue: {}})
    daemon.publish(queue=queue)
    proxy.silence(to_server=False)

    calls = [daemon.publish_later(queue=queue) for _ in range(64)]
    wait_until(lambda: peer.depth(queue) == 65, "all to be queued")

    assert not any(call.done() for call in calls)
    assert daemon.transport().unconfirmed == 64
    proxy.resume()
    assert len({call.result().message_id for call in calls}) == 64


def test_a_missing_exchange_duplicates_no_neighbour(amqp_daemon, peer, queue, unique):
    daemon = amqp_daemon(queues={queue: {}})
    requests = [publish_request(str(number).encode(), queue=queue) for number in range(11)]
    requests[5] = publish_request(exchange=unique("absent"))

    assert daemon.publish_batch(requests) == {5: "NOT_FOUND"}

    assert bodies(peer.drain(queue)) == [str(n).encode() for n in range(11) if n != 5]
    assert daemon.transport().reconnects == 0


def test_an_exchange_can_come_and_go(amqp_daemon, peer, exchange):
    daemon = amqp_daemon()
    requests = [publish_request(exchange=exchange, allow_unroutable=True)] * 20

    for _ in range(2):
        assert daemon.publish_batch(requests) == dict.fromkeys(range(20), "NOT_FOUND")
        peer.channel.exchange_declare(exchange)
        assert daemon.publish_batch(requests) == {}
        peer.channel.exchange_delete(exchange)

    assert daemon.transport().reconnects == 0


def test_more_exchanges_than_channels_can_be_published_to(broker, daemon_on, unique):
    names = [unique(str(number)) for number in range(300)]
    exchanges = {name: {"durable": False, "allow_unroutable": True} for name in names}

    with broker.setting("channel_max", 32):
        daemon = daemon_on(broker.dsn(), exchanges=exchanges)
        failed = daemon.publish_batch(publish_request(exchange=name) for name in names * 2)

    assert failed == {}
    assert daemon.transport().reconnects == 0


def test_a_user_without_write_permission_is_denied(broker, daemon_on, peer, unique, namespace):
    allowed, forbidden = unique("allowed"), unique("forbidden")
    for name in (allowed, forbidden):
        peer.channel.exchange_declare(name)
    broker.add_user(namespace, "secret", configure=r"\.due$", write="allowed$", read=r"\.due$")
    daemon = daemon_on(broker.dsn(namespace, "secret"))

    with fails_with("PERMISSION_DENIED", forbidden, "ACCESS_REFUSED"):
        daemon.publish(exchange=forbidden)

    assert daemon.publish(exchange=allowed, allow_unroutable=True)


def test_a_foreign_user_id_is_denied_and_duplicates_no_neighbour(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}})
    daemon.publish(b"warm", queue=queue)
    users = ["", "guest", "someone", "", "someone", "guest"]

    failed = daemon.publish_batch(
        publish_request(user.encode(), queue=queue, user_id=user) for user in users
    )

    assert failed == {2: "PERMISSION_DENIED", 4: "PERMISSION_DENIED"}
    assert bodies(peer.drain(queue)) == [b"warm", b"", b"guest", b"", b"guest"]


def test_a_message_over_max_message_size_is_invalid(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}}, config={"server": {"max_message_size": "64KiB"}})

    daemon.publish(bytes(60_000), queue=queue)
    with fails_with("INVALID_ARGUMENT", "max_message_size"):
        daemon.publish(bytes(65_537), queue=queue)

    assert peer.depth(queue) == 1


def test_a_message_over_the_brokers_limit_fails_alone(broker, amqp_daemon, peer, queue):
    requests = [publish_request(queue=queue, message_id=str(number)) for number in range(11)]
    requests[5].message.body = bytes(100_001)

    with broker.setting("max_message_size", 100_000):
        daemon = amqp_daemon(queues={queue: {}})
        failed = daemon.publish_batch(requests)

    assert failed == {5: "INVALID_ARGUMENT"}
    arrived = {each.properties.message_id for each in peer.drain(queue)}
    assert arrived == {str(number) for number in range(11) if number != 5}
    assert daemon.transport().reconnects == 0


def test_a_message_that_was_never_sent_is_unavailable(daemon_on):
    daemon = daemon_on(f"amqp://127.0.0.1:{free_port()}", publish_timeout="200ms", ready=False)

    with fails_with("UNAVAILABLE"):
        daemon.publish(queue="q")

    assert daemon.publish_batch([publish_request(queue="q")]) == {0: "UNAVAILABLE"}


def test_a_message_with_no_confirm_has_an_unknown_outcome(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(queues={queue: {}}, publish_timeout="2s")
    daemon.publish(b"warm", queue=queue)
    proxy.silence(to_server=False)

    with fails_with("DEADLINE_EXCEEDED", "duplicate"):
        daemon.publish(b"unconfirmed", queue=queue)

    proxy.resume()
    with fails_with("FAILED_PRECONDITION"):
        daemon.publish(queue=f"{queue}-absent")
    assert bodies(peer.drain(queue)) == [b"warm", b"unconfirmed"]


def test_a_publish_whose_caller_gave_up_is_not_sent_later(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(queues={queue: {}})
    proxy.refuse()
    daemon.wait_ready(False)

    error = daemon.publish_later(b"too late", queue=queue, timeout=0.3).exception()
    assert error.code().name in ("UNAVAILABLE", "DEADLINE_EXCEEDED")
    wait_until(lambda: daemon.transport().unconfirmed == 0, "the publish to be dropped")

    proxy.resume()
    daemon.publish(b"in time", queue=queue)
    assert bodies(peer.drain(queue)) == [b"in time"]


def test_a_stream_request_that_cannot_be_parsed_ends_the_stream_with_an_error(daemon_on):
    good = pb.PublishStreamRequest(messages=[publish_request(queue="qq")]).SerializeToString()
    stream = daemon_on("in-memory://").channel.stream_stream(
        "/sidehare.v1.MessagingService/PublishStream"
    )

    responses = stream(iter([good, good.replace(b"qq", b"\xff\xff")]))

    assert next(responses) == b""
    with fails_with("INVALID_ARGUMENT", "UTF-8"):
        next(responses)
