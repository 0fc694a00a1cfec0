"""A delayed publish waits in the broker, and is routed when it is due."""

import random
import time
from datetime import timedelta

from harness import Parked, Peer, bodies, fails_with, publish_request, to_fields, wait_until

SOON = timedelta(milliseconds=120)


def queue_names(broker, prefix):
    names = broker.query("[element(4, amqqueue:get_name(Q)) || Q <- rabbit_amqqueue:list()]")
    return {name for name in names if name.startswith(prefix)}


def test_a_thousand_different_delays_are_never_early_and_share_a_few_queues(
    amqp_daemon, broker, queue, namespace
):
    daemon = amqp_daemon(queues={queue: {}})
    consumer = daemon.consume(queue, prefetch=1000)
    delays = random.Random(1).sample(range(1, 3000), 1000)

    start = time.monotonic()
    assert not daemon.publish_batch(
        publish_request(b"%d" % ms, queue=queue, delay=timedelta(milliseconds=ms)) for ms in delays
    )
    arrived = []
    while len(arrived) < len(delays):
        ready = consumer.take_ready()
        arrived += [(int(body), (time.monotonic() - start) * 1000) for body in bodies(ready)]

    assert sorted(ms for ms, _ in arrived) == sorted(delays)
    assert all(elapsed >= ms for ms, elapsed in arrived)
    levels = {f"{namespace}.wait.{ms}" for ms in (50, 100, 250, 500, 1000, 2000)}
    wait_until(lambda: queue_names(broker, f"{namespace}.") <= {*levels, f"{namespace}.due"})


def test_a_long_delay_does_not_hold_back_a_short_one(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    consumer = daemon.consume(queue)

    daemon.publish(b"long", queue=queue, delay=timedelta(days=30))
    daemon.publish(b"short", queue=queue, delay=SOON)

    delivery = consumer.next()
    assert (delivery.message.body, delivery.attempt) == (b"short", 1)
    assert not delivery.message.headers


def test_a_delay_out_of_range_is_refused(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    for delay in (timedelta(days=30, seconds=1), timedelta(seconds=-1)):
        with fails_with("INVALID_ARGUMENT", "30 days"):
            daemon.publish(queue=queue, delay=delay)


def test_helper_queues_are_replicated_at_least_once_and_never_expire(
    amqp_daemon, broker, queue, namespace
):
    amqp_daemon(queues={queue: {}}).publish(queue=queue, delay=timedelta(seconds=70))

    wait, due = broker.queue(f"{namespace}.wait.64000"), broker.queue(f"{namespace}.due")

    assert (wait["type"], due["type"]) == ("quorum", "quorum")
    assert wait["arguments"]["x-dead-letter-strategy"] == "at-least-once"
    assert wait["arguments"]["x-overflow"] == "reject-publish"
    assert "x-expires" not in wait["arguments"] | due["arguments"]


def test_a_stock_client_gets_the_message_as_it_was_published(amqp_daemon, peer, exchange, unique):
    main, copy = unique("main"), unique("copy")
    daemon = amqp_daemon(
        exchange={"name": exchange},
        queues={main: {"binding_keys": ["k"]}, copy: {"binding_keys": ["cc"]}},
    )
    start = time.monotonic()

    daemon.publish(
        b"x",
        routing_key="k",
        delay=timedelta(milliseconds=1200),
        ttl=timedelta(seconds=1),
        headers=to_fields({"CC": ["cc"]}),
        user_id="guest",
        priority=2,
        transient=True,
    )

    for queue in (main, copy):
        method, properties, body = peer.get(queue)
        assert time.monotonic() - start >= 1.2
        assert (method.exchange, method.routing_key, body) == (exchange, "k", b"x")
        assert (properties.expiration, properties.user_id) == ("1000", "guest")
        assert (properties.priority, properties.delivery_mode) == (2, 1)
        assert properties.headers == {"CC": ["cc"]}


def test_another_users_daemon_relays_and_its_middleware_sees_nothing(
    amqp_daemon, broker, daemon_on, peer, queue, namespace
):
    broker.add_user(namespace, "secret")
    sender = daemon_on(broker.dsn(namespace, "secret"), queues={queue: {}})
    with fails_with("PERMISSION_DENIED", "user_id"):
        sender.publish(queue=queue, user_id="guest", delay=SOON)
    id_ = sender.publish(b"x", queue=queue, user_id=namespace, delay=timedelta(seconds=1))
    sender.kill()

    relay = amqp_daemon(config={"buses": {"default": {"middleware": ["logger"]}, "plain": None}})

    message = relay.consume(queue, bus="plain").next().message
    assert message.headers["sidehare-claimed-user-id"].string_value == namespace
    assert id_ not in relay.log


def test_namespaces_share_no_helper_queue(amqp_daemon, broker, peer, queue, namespace):
    sender = amqp_daemon(queues={queue: {}})
    stranger = amqp_daemon(config={"namespace": f"{namespace}x"})
    # Far longer than making the helper queues takes, or the sender would deliver it itself.
    delay = timedelta(seconds=4)
    sender.publish(b"mine", queue=queue, delay=delay)
    sender.kill()

    stranger.publish(b"theirs", queue=queue, delay=delay)

    assert peer.get(queue).body == b"theirs"
    wait_until(lambda: peer.depth(f"{namespace}.due") == 1)
    assert peer.depth(queue) == 0


def test_what_is_unroutable_when_due_is_parked_and_can_be_replayed(any_daemon, exchange, queue):
    daemon = any_daemon(exchange={"name": exchange})
    daemon.publish(b"allowed", routing_key="k", delay=SOON, allow_unroutable=True)
    daemon.publish(b"no queue", routing_key="k", delay=SOON)
    daemon.publish(b"no exchange", exchange=f"{exchange}-gone", delay=SOON)
    parked = Parked(daemon, "")

    found = {each.message.body: each for each in parked.wait(2)}

    assert set(found) == {b"no queue", b"no exchange"}
    assert "unroutable" in found[b"no queue"].reason
    assert (found[b"no queue"].exchange, found[b"no queue"].routing_key) == (exchange, "k")
    bound = {"name": queue, "bindings": [{"exchange": exchange, "key": "k"}]}
    consumer = daemon.consume(declare={"queues": [bound]})
    with fails_with("NOT_FOUND", "stay parked"):
        parked.replay(all=True)
    assert consumer.next().message.body == b"no queue"
    assert bodies(parked.listed()) == [b"no exchange"]


def test_a_retry_that_its_full_queue_refuses_is_parked(any_daemon, queue):
    daemon = any_daemon(
        queues={queue: {"arguments": {"x-max-length": 1, "x-overflow": "reject-publish"}}}
    )
    daemon.publish(b"retried", queue=queue)
    consumer = daemon.consume(queue, prefetch=1)
    delivery = consumer.next()
    consumer.stop()
    daemon.publish(b"filler", queue=queue)

    consumer.nack(delivery, delay=SOON, reason="flaky")

    (parked,) = Parked(daemon, queue).wait()
    assert (parked.message.body, parked.attempts) == (b"retried", 1)
    assert "refused" in parked.reason
    assert "flaky" in parked.reason


def test_delayed_messages_survive_killing_the_broker_just_after_first_use(
    own_broker, daemon_on, queue
):
    daemon = daemon_on(own_broker.dsn(), queues={queue: {}})
    sent = daemon.fill(100, queue=queue, delay=timedelta(seconds=2), transient=True)

    own_broker.kill()
    own_broker.start()

    daemon.wait_ready()
    stock = Peer(own_broker.dsn())
    arrived = set()
    while len(arrived) < len(sent):
        arrived.add(stock.get(queue).body)
    stock.close()
    assert arrived == set(sent)
