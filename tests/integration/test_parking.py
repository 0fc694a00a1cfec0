"""What fails for good is kept, and can be listed, replayed and purged."""

import concurrent.futures

import pytest

from harness import Parked, Peer, bodies, fails_with, pb, to_fields, wait_until

PARK = pb.NACK_ACTION_PARK


def park(daemon, queue, count, **fields):
    """Parks messages whose ids are their bodies, in order."""
    consumer = daemon.consume(queue, prefetch=count, **fields)
    sent = [f"{queue}{number}" for number in range(count)]
    requests = [
        pb.PublishRequest(queue=queue, message={"body": id_.encode(), "message_id": id_}, **fields)
        for id_ in sent
    ]
    assert not daemon.publish_batch(requests)
    before = sum(each.parked for each in daemon.status().transports)
    consumer.nack(*consumer.take(count), action=PARK, reason="bad")
    wait_until(lambda: sum(each.parked for each in daemon.status().transports) == before + count)
    consumer.stop()
    consumer.wait_end()
    return [id_.encode() for id_ in sent]


def test_listing_any_number_of_times_loses_nothing_and_keeps_the_order(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    sent = park(daemon, queue, 12)
    parked = Parked(daemon, queue)

    for turn in range(25):
        limit = turn % 13 + 1
        assert bodies(parked.listed(limit=limit)) == sent[:limit]

    assert bodies(parked.listed()) == sent


def test_a_long_list_keeps_its_order_across_pages(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    sent = park(daemon, queue, 1700)
    parked = Parked(daemon, queue)

    assert bodies(parked.listed()) == sent[:100]
    assert bodies(parked.listed(limit=1200)) == sent[:1200]
    assert bodies(parked.listed(limit=3)) == sent[:3]
    assert bodies(parked.listed(limit=5000)) == sent
    totals = parked.replay(all=True)
    assert len(totals) > 1
    assert totals[-1] == 1700
    assert bodies(daemon.consume(queue, prefetch=1700).take(1700)) == sent


def test_listings_at_the_same_time_each_see_everything(amqp_daemon, queue):
    daemon = amqp_daemon(queues={queue: {}})
    sent = park(daemon, queue, 50)

    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        lists = list(threads.map(lambda _: Parked(daemon, queue).listed(), range(4)))

    assert [bodies(each) for each in lists] == [sent] * 4


def test_a_listing_that_is_abandoned_returns_everything(amqp_daemon, queue):
    daemon = amqp_daemon(queues={queue: {}})
    sent = park(daemon, queue, 1200)

    call = daemon.admin.ListParked(pb.ListParkedRequest(queue=queue, limit=1200))
    next(call)
    call.cancel()

    assert bodies(Parked(daemon, queue).listed(limit=1200)) == sent


def test_replay_and_purge_take_ids_all_or_the_oldest(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    sent = park(daemon, queue, 8)
    parked = Parked(daemon, queue)
    consumer = daemon.consume(queue)

    assert parked.replay(message_ids=[sent[5], b"unknown"]) == [1]
    assert parked.purge(message_ids=[sent[1]]) == [1]
    assert parked.replay(all=True, limit=2) == [2]
    assert parked.purge(all=True, limit=1) == [1]

    replayed = consumer.take(3)
    assert bodies(replayed) == [sent[5], sent[0], sent[2]]
    assert {(each.attempt, each.routing_key) for each in replayed} == {(1, queue)}
    assert not any(each.message.headers for each in replayed)
    assert bodies(parked.listed()) == [sent[4], sent[6], sent[7]]
    assert parked.purge(all=True) == [3]
    assert parked.replay(all=True) == [0]


@pytest.mark.parametrize("selection", [{}, {"all": True, "message_ids": ["a"]}])
def test_a_selection_needs_either_ids_or_all(daemon_on, selection):
    with fails_with("INVALID_ARGUMENT", "message_ids"):
        Parked(daemon_on("in-memory://"), "q").purge(**selection)


def test_replay_keeps_a_message_whose_copy_is_refused(amqp_daemon, peer, queue):
    daemon = amqp_daemon()
    peer.declare(queue)
    sent = park(daemon, queue, 3)
    peer.channel.queue_delete(queue)

    with fails_with("FAILED_PRECONDITION", "3 could not be replayed"):
        Parked(daemon, queue).replay(all=True)

    assert bodies(Parked(daemon, queue).listed()) == sent


def test_a_shared_failure_queue_on_another_broker_keeps_queues_apart(
    broker, own_broker, start_daemon, unique
):
    a, b, failed = unique("a"), unique("b"), unique("failed")
    transports = {
        "main": {"dsn": broker.dsn(), "options": {"queues": {a: {}, b: {}}}},
        "failed": {"dsn": own_broker.dsn(), "options": {"queues": {failed: {}}}},
    }
    daemon = start_daemon(
        {"transports": transports, "failure_transport": "failed", "default_transport": "main"}
    )
    of_b = park(daemon, b, 1100)
    of_a = park(daemon, a, 5)

    assert bodies(Parked(daemon, a).listed()) == of_a
    assert Parked(daemon, a).replay(all=True, limit=2)[-1] == 2
    assert Parked(daemon, a).purge(all=True)[-1] == 3

    assert bodies(daemon.consume(a).take(2)) == of_a[:2]
    assert bodies(Parked(daemon, b).listed(limit=2000)) == of_b
    stock = Peer(own_broker.dsn())
    headers = stock.get(failed).properties.headers
    stock.close()
    assert (headers["sidehare-queue"], headers["sidehare-reason"]) == (b, "bad")
    shown = daemon.consume(failed, prefetch=1).next()
    assert shown.message.headers["sidehare-reason"].string_value == "bad"


def test_a_message_is_held_while_the_failure_transport_is_down(
    broker, proxy, start_daemon, peer, queue
):
    quick = {"publish_timeout": "200ms", "reconnect": {"delay": "50ms", "max_delay": "100ms"}}
    transports = {
        "main": {"dsn": broker.dsn(), "options": {"queues": {queue: {"type": "quorum"}}}},
        "failed": {"dsn": broker.dsn(port=proxy.port), "options": quick},
    }
    daemon = start_daemon({"transports": transports, "failure_transport": "failed"})
    consumer = daemon.consume(queue)
    peer.publish(queue, b"x")
    proxy.refuse()
    daemon.wait_ready(ready=False)

    consumer.nack(consumer.next(), action=PARK)

    consumer.expect_nothing()
    assert not peer.has_queue(f"{queue}.parked")
    proxy.resume()
    assert bodies(Parked(daemon, queue, "main").wait()) == [b"x"]


@pytest.mark.parametrize("kind", ["exclusive", "auto_delete"])
def test_temporary_queues_leave_no_queue_of_their_own(amqp_daemon, peer, queue, kind):
    daemon = amqp_daemon()
    consumer = daemon.consume(declare={"queues": [{"name": queue, kind: True}]})
    daemon.fill(2, queue=queue)
    parked, waiting = consumer.take(2)

    consumer.nack(parked, action=PARK)
    consumer.nack(waiting, delay={"seconds": 1})
    consumer.cancel()

    assert bodies(Parked(daemon, "").wait(2)) == [b"0", b"1"]
    assert not peer.has_queue(queue)
    assert not peer.has_queue(f"{queue}.parked")


def test_a_long_reason_is_cut_and_stays_text(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    consumer = daemon.consume(queue)
    daemon.publish(queue=queue)

    consumer.nack(consumer.next(), action=PARK, reason="🐇" * 100_000)

    assert set(Parked(daemon, queue).wait()[0].reason) == {"🐇"}


def test_headers_that_fill_a_frame_are_retried_parked_and_replayed(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {"retry_strategy": {"max_retries": 1, "delay": "50ms"}}})
    consumer = daemon.consume(queue)
    peer.publish(queue, b"x", headers={"big": "h" * 131_000})
    first = consumer.next()

    consumer.nack(first)
    second = consumer.next()
    consumer.nack(second, reason="why")
    (parked,) = Parked(daemon, queue).wait()
    Parked(daemon, queue).replay(all=True)

    assert second.message == parked.message == consumer.next().message == first.message
    assert (parked.reason, daemon.transport().reconnects) == ("why", 0)


def test_what_cannot_be_delivered_is_parked_and_the_stream_goes_on(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}}, config={"server": {"max_message_size": "1MiB"}})
    consumer = daemon.consume(queue, max_response_bytes=100_000)
    deep = {}
    for _ in range(25):
        deep = {"d": deep}

    peer.publish(queue, b"deep", headers=deep)
    peer.publish(queue, bytes(200_000))
    peer.publish(queue, bytes(5 << 20))
    peer.publish(queue, b"fine")

    assert consumer.next().message.body == b"fine"
    parked = {each.body_size: each for each in Parked(daemon, queue).wait(3)}
    assert "deep" in parked[4].reason or "nest" in parked[4].reason
    assert "max_response_bytes" in parked[200_000].reason
    assert "max_message_size" in parked[5 << 20].reason
    assert len(parked[5 << 20].message.body) < 4 << 20
    small = Parked(daemon, queue).listed(max_response_bytes=1000)
    assert all(each.ByteSize() <= 1000 for each in small)


@pytest.mark.parametrize("limit", [None, 3])
def test_a_message_that_keeps_returning_is_parked_before_the_broker_drops_it(
    any_daemon, queue, limit
):
    arguments = {"x-delivery-limit": limit} if limit else {}
    daemon = any_daemon(queues={queue: {"type": "quorum", "arguments": arguments}})
    daemon.publish(b"poison", queue=queue, headers=to_fields({"n": 1}))
    consumer = daemon.consume(queue)

    for _ in range(limit or 18):
        consumer.nack(consumer.next(), action=pb.NACK_ACTION_REQUEUE)

    (parked,) = Parked(daemon, queue).wait()
    assert "came back unsettled" in parked.reason
    assert set(parked.message.headers) == {"n"}


def test_a_dead_letter_exchange_takes_precedence_over_parking_returns(any_daemon, queue, unique):
    dead = unique("dead")
    arguments = {
        "x-delivery-limit": 2,
        "x-dead-letter-exchange": "",
        "x-dead-letter-routing-key": dead,
    }
    daemon = any_daemon(queues={queue: {"type": "quorum", "arguments": arguments}, dead: {}})
    daemon.publish(b"poison", queue=queue)
    consumer = daemon.consume(queue)

    for _ in range(3):
        consumer.nack(consumer.next(), action=pb.NACK_ACTION_REQUEUE)

    assert daemon.consume(dead).next().message.body == b"poison"
    assert Parked(daemon, queue).listed() == []
