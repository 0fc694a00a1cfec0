"""A failed delivery waits in the broker, and comes back to its own queue alone."""

import time
from datetime import timedelta

import pytest

from harness import Parked, Peer, bodies, fails_with, pb, to_fields, wait_until

QUICK = {"max_retries": 2, "delay": "50ms"}
NOW = timedelta(0)


def test_retries_back_off_count_up_and_end_parked(any_daemon, exchange, queue):
    strategy = {"max_retries": 3, "delay": "100ms", "multiplier": 3, "max_delay": "400ms"}
    daemon = any_daemon(
        exchange={"name": exchange, "type": "topic"},
        queues={queue: {"binding_keys": ["a.#"], "retry_strategy": strategy}},
    )
    consumer = daemon.consume(queue)
    daemon.publish(b"x", type="a.b", headers=to_fields({"n": 1}), priority=3, transient=True)
    first = delivery = consumer.next()

    for attempt, least in ((2, 0.1), (3, 0.3), (4, 0.4)):
        failed_at = time.monotonic()
        consumer.nack(delivery)
        delivery = consumer.next()
        assert time.monotonic() - failed_at >= least
        assert (delivery.attempt, delivery.exchange) == (attempt, exchange)
        assert (delivery.routing_key, delivery.message) == ("a.b", first.message)
    consumer.nack(delivery, reason="no stock")

    (parked,) = Parked(daemon, queue).wait()
    assert (parked.attempts, parked.reason, parked.message) == (4, "no stock", first.message)
    assert (parked.exchange, parked.routing_key) == (exchange, "a.b")
    assert abs(parked.parked_at.ToSeconds() - time.time()) < 60
    assert (daemon.transport().retried, daemon.transport().parked) == (3, 1)


def test_the_transports_strategy_serves_a_queue_without_its_own(start_daemon, broker, queue):
    transport = {"dsn": broker.dsn(), "retry_strategy": {"max_retries": 0}}
    daemon = start_daemon({"transports": {"main": transport}})
    consumer = daemon.consume(declare={"queues": [{"name": queue}]})
    daemon.publish(queue=queue)

    consumer.nack(consumer.next())

    assert Parked(daemon, queue).wait()[0].attempts == 1


def test_a_nacks_delay_replaces_the_strategys(any_daemon, queue):
    daemon = any_daemon(queues={queue: {"retry_strategy": {"delay": "1h", "max_delay": "1h"}}})
    consumer = daemon.consume(queue)
    daemon.publish(queue=queue)
    delivery = consumer.next()

    with fails_with("INVALID_ARGUMENT", "30 days"):
        consumer.nack(delivery, delay=timedelta(days=31))
    consumer.nack(delivery, delay=NOW)

    assert consumer.next().attempt == 2


def test_a_sibling_queue_sees_each_message_once(any_daemon, exchange, unique):
    failing, sibling, copied = unique("failing"), unique("sibling"), unique("copied")
    daemon = any_daemon(
        exchange={"name": exchange},
        queues={
            failing: {"binding_keys": ["k"], "retry_strategy": QUICK},
            sibling: {"binding_keys": ["k"]},
            copied: {"binding_keys": [copied]},
        },
    )
    sent = daemon.fill(20, routing_key="k", headers=to_fields({"CC": [copied]}))
    consumer = daemon.consume(failing)

    for _ in range(3):
        deliveries = consumer.take(20)
        assert all("CC" in each.message.headers for each in deliveries)
        consumer.nack(*deliveries)

    assert sorted(bodies(Parked(daemon, failing).wait(20))) == sorted(sent)
    for other in (sibling, copied):
        assert daemon.admin.GetQueue(pb.GetQueueRequest(queue=other)).ready_messages == 20


def test_a_waiting_retry_holds_no_prefetch_slot(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    daemon.fill(2, queue=queue)
    consumer = daemon.consume(queue, prefetch=1)

    consumer.nack(consumer.next(), delay=timedelta(hours=1))

    assert consumer.next().message.body == b"1"


def test_a_retry_keeps_a_ttl_a_foreign_user_and_exact_header_types(
    amqp_daemon, broker, queue, namespace, peer
):
    broker.add_user(namespace, "secret")
    daemon = amqp_daemon(queues={queue: {}})
    consumer = daemon.consume(queue)
    other = Peer(broker.dsn(namespace, "secret"))
    other.publish(queue, b"x", user_id=namespace, expiration="400", headers={"small": 7})
    other.close()
    first = consumer.next()

    failed_at = time.monotonic()
    consumer.nack(first, delay=timedelta(seconds=1))
    again = consumer.next()

    assert time.monotonic() - failed_at >= 1
    assert (again.message, again.message.user_id) == (first.message, namespace)


def test_exhausted_retries_can_go_to_the_dead_letter_exchange(any_daemon, queue, unique):
    dead = unique("dead")
    arguments = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead}
    strategy = {"max_retries": 1, "delay": "50ms", "on_exhausted": "discard"}
    daemon = any_daemon(
        queues={queue: {"arguments": arguments, "retry_strategy": strategy}, dead: {}}
    )
    consumer = daemon.consume(queue)
    daemon.publish(b"x", queue=queue)

    consumer.nack(consumer.next())
    consumer.nack(consumer.next())

    buried = daemon.consume(dead).next()
    assert (buried.message.body, buried.attempt) == (b"x", 1)
    assert Parked(daemon, queue).listed() == []


def test_ten_thousand_waiting_retries_survive_killing_daemon_and_broker(
    own_broker, daemon_on, queue
):
    daemon = daemon_on(own_broker.dsn(), queues={queue: {}})
    sent = daemon.fill(10_000, queue=queue)
    consumer = daemon.consume(queue, prefetch=10_000)
    consumer.nack(*consumer.take(10_000), delay=timedelta(seconds=4))
    consumer.stop()
    assert consumer.wait_end().name == "OK"
    wait_until(lambda: not daemon.admin.GetQueue(pb.GetQueueRequest(queue=queue)).consumers)

    daemon.kill()
    own_broker.restart()
    daemon.start()

    consumer = daemon.consume(queue, prefetch=2000)
    retried = set()
    while len(retried) < len(sent):
        deliveries = consumer.take_ready()
        retried |= {each.message.body for each in deliveries if each.attempt == 2}
        # One whose copy was not confirmed before the kill is still at its first attempt.
        consumer.nack(*(each for each in deliveries if each.attempt == 1), delay=NOW)
        consumer.ack(*deliveries)
    assert retried == set(sent)


def test_the_original_stays_until_its_copy_is_confirmed(own_broker, daemon_on, queue):
    daemon = daemon_on(own_broker.dsn(), queues={queue: {}})
    daemon.publish(b"x", queue=queue)
    consumer = daemon.consume(queue)
    delivery = consumer.next()

    with own_broker.alarm():
        blocked = daemon.publish_later(b"blocked", queue=queue)
        daemon.wait_problem("blocked")
        consumer.nack(delivery, action=pb.NACK_ACTION_PARK)
        assert not blocked.done()
        daemon.restart()

        again = daemon.consume(queue).next()
        assert (again.message.body, again.attempt, again.redelivered) == (b"x", 1, True)


def test_a_deleted_wait_queue_is_declared_again(amqp_daemon, queue, namespace, peer):
    daemon = amqp_daemon(queues={queue: {"retry_strategy": QUICK}})
    consumer = daemon.consume(queue)
    daemon.publish(queue=queue)
    consumer.nack(consumer.next())
    second = consumer.next()

    peer.channel.queue_delete(f"{namespace}.wait.50")
    peer.channel.queue_delete(f"{namespace}.due")
    wait_until(lambda: peer.has_queue(f"{namespace}.due"))
    consumer.nack(second, delay=timedelta(milliseconds=50))

    assert consumer.next().attempt == 3


def test_ack_timeout_revokes_and_counts_as_a_failed_attempt(any_daemon, queue):
    settings = {"ack_timeout": "200ms", "retry_strategy": {"max_retries": 1, "delay": "50ms"}}
    daemon = any_daemon(queues={queue: settings})
    consumer = daemon.consume(queue)
    daemon.publish(queue=queue)

    first, second = consumer.take(2)

    assert (first.attempt, second.attempt) == (1, 2)
    assert consumer.wait_revoked(2) == [first.delivery_id, second.delivery_id]
    assert consumer.ack(first) == [first.delivery_id]
    assert "ack_timeout" in Parked(daemon, queue).wait()[0].reason
    daemon.publish(b"lives on", queue=queue)
    assert consumer.next().message.body == b"lives on"


def test_a_two_hour_job_gets_the_brokers_timeout_or_names_the_setting(amqp_daemon, broker, queue):
    daemon = amqp_daemon(queues={queue: {"ack_timeout": "2h"}})
    daemon.consume(queue)

    assert broker.queue(queue)["arguments"]["x-consumer-timeout"] > 2 * 3600 * 1000
    named = any("consumer_timeout" in problem for problem in daemon.transport().problems)
    assert named == (broker.version < (3, 12))
    assert daemon.status().ready
    checked = daemon.cli("check", "-c", str(daemon.config_path))
    assert checked.returncode == 0
    assert b"consumer_timeout" in checked.stdout + checked.stderr


def test_raising_ack_timeout_does_not_conflict_with_the_existing_queue(amqp_daemon, peer, queue):
    peer.declare(queue)

    daemon = amqp_daemon(queues={queue: {"ack_timeout": "2h"}})

    assert daemon.consume(queue).queue == queue


@pytest.mark.parametrize("action", ["RETRY", "REQUEUE", "PARK", "DISCARD"])
def test_a_stream_queue_refuses_nack(any_daemon, queue, action):
    daemon = any_daemon(queues={queue: {"type": "stream"}})
    consumer = daemon.consume(queue)
    daemon.publish(queue=queue)
    delivery = consumer.next()

    with fails_with("FAILED_PRECONDITION", "stream"):
        consumer.nack(delivery, action=f"NACK_ACTION_{action}")

    assert consumer.ack(delivery) == []


def test_ack_timeout_on_a_stream_queue_appends_nothing_to_it(any_daemon, queue):
    daemon = any_daemon(queues={queue: {"type": "stream", "retry_strategy": QUICK}})
    slow = daemon.consume(queue, ack_timeout=timedelta(milliseconds=100))
    other = daemon.consume(queue)
    daemon.publish(b"once", queue=queue)

    assert [each.attempt for each in slow.take(2)] == [1, 2]

    daemon.publish(b"last", queue=queue)
    assert bodies(other.take(2)) == [b"once", b"last"]


@pytest.mark.parametrize("cause", ["auto_setup", "permissions"])
def test_without_helper_queues_retries_come_from_memory_and_status_says_so(
    broker, daemon_on, peer, queue, namespace, cause
):
    peer.declare(queue)
    broker.add_user(namespace, "secret", configure=".*" if cause == "auto_setup" else "^$")
    daemon = daemon_on(
        broker.dsn(namespace, "secret"),
        auto_setup=cause != "auto_setup",
        queues={queue: {"retry_strategy": QUICK}},
    )
    consumer = daemon.consume(queue)
    peer.publish(queue, b"x")

    for attempt in (1, 2, 3):
        delivery = consumer.next()
        assert delivery.attempt == attempt
        consumer.nack(delivery)

    daemon.wait_problem(namespace, "sidehare definitions")
    daemon.wait_problem(f"{queue}.parked", "sidehare definitions")
    assert daemon.status().ready
    assert not peer.has_queue(f"{namespace}.due")
    peer.declare(f"{queue}.parked")
    assert peer.get(f"{queue}.parked").body == b"x"
    assert peer.depth(queue) == 0
