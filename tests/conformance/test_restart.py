"""The daemon dies, or is replaced, while the client lives on."""

import collections

import grpc
import pytest

from conformance.driver import ClientError, body_of, numbered
from harness import pb, wait_until

TOPOLOGY = {
    "exchanges": [{"name": "news", "type": "fanout"}],
    "queues": [{"name": "kept", "bindings": [{"exchange": "news", "key": ""}]}, {"name": "gone"}],
}


def has_queue(daemon, name):
    try:
        daemon.admin.GetQueue(pb.GetQueueRequest(queue=name))
    except grpc.RpcError:
        return False
    return True


def test_a_resend_keeps_its_id(connect, spy):
    client = connect(spy)
    spy.hold("PublishStream")
    publishing = client.start("publish", message={"queue": "jobs", "text": "hi"})
    wait_until(lambda: spy.holding, "the confirm")

    spy.break_held_calls()

    message_id = publishing.result()
    assert [each.message_id for each in spy.published()] == [message_id] * 2


def test_a_publish_waits_for_the_daemon_to_return(client, daemon):
    daemon.kill()
    publishing = client.start("publish", message={"queue": "jobs", "text": "hi"})
    publishing.expect_blocked()

    daemon.start()

    assert publishing.result() == daemon.consume("jobs").next().message.message_id


def test_with_the_daemon_gone_a_publish_fails_and_close_returns(connect, daemon):
    client = connect(daemon, publish_timeout_ms=300)
    client.open("consume", queue="jobs")
    daemon.kill()

    with pytest.raises(ClientError, match=r"^(UNAVAILABLE|DEADLINE_EXCEEDED)"):
        client.publish(queue="jobs", text="hi")

    client.close()


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_handlers_and_iterators_go_on_after_a_restart(client, daemon, end):
    handler = client.open("consume", queue="jobs", outcome={"do": "ack"})
    iterator = client.open("iterate", declare={"queues": [{"name": "other"}]})

    getattr(daemon, end)()
    daemon.start()

    wait_until(lambda: has_queue(daemon, "other"), "the consumer's declaration")
    client.publish(queue="jobs", text="one")
    client.publish(queue="other", text="two")
    assert (handler.next()["text"], iterator.next()["text"]) == ("one", "two")


def test_what_the_dead_daemon_delivered_is_neither_started_nor_acked(client, daemon):
    daemon.fill(3, queue="jobs")
    consumer = client.open("consume", queue="jobs", prefetch=3)
    old = consumer.next()
    daemon.restart()
    daemon.publish(b"new", queue="jobs")
    wait_until(lambda: daemon.transport().delivered, "the stream to reopen")

    client.settle(old)

    new = consumer.next()
    assert (body_of(new), daemon.transport().acked) == (b"new", 0)
    client.settle(new)


def test_declarations_are_repeated_by_an_idle_client_unless_deleted(client, daemon):
    assert client.call("declare", topology=TOPOLOGY) == ["kept", "gone"]
    client.call("delete_queue", queue="gone")

    daemon.restart()

    wait_until(lambda: has_queue(daemon, "kept"), "the declaration")
    client.publish(exchange="news", text="hi")
    assert client.call("get_queue", queue="kept") == 1
    assert not has_queue(daemon, "gone")


def test_declarations_are_repeated_before_waiting_publishes(client, daemon):
    client.call("declare", topology=TOPOLOGY)
    daemon.kill()
    publishing = client.start("publish", message={"exchange": "news", "text": "hi"})
    publishing.expect_blocked()

    daemon.start()

    assert publishing.result() == daemon.consume("kept").next().message.message_id


def test_a_stream_queue_resumes_at_its_offset(connect, amqp_daemon, queue):
    daemon = amqp_daemon(queues={queue: {"type": "stream"}})
    client = connect(daemon)
    daemon.fill(4, queue=queue)
    consumer = client.open(
        "consume", queue=queue, prefetch=10, arguments={"x-stream-offset": "first"}
    )
    client.settle(consumer.next())
    client.settle(consumer.next())
    running = consumer.next()

    daemon.restart()
    daemon.publish(b"new", queue=queue)
    wait_until(lambda: daemon.transport().delivered, "the stream to reopen")
    client.settle(running)

    seen = []
    while b"new" not in seen:
        delivery = consumer.next()
        client.settle(delivery)
        seen.append(body_of(delivery))
    # The one that was running may come again.
    assert seen in ([b"3", b"new"], [b"2", b"3", b"new"])


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [("stream", {"x-stream-offset": "next"}), ("stream", {}), ("classic", {}), ("quorum", {})],
    ids=["stream-next", "stream", "classic", "quorum"],
)
def test_a_queue_that_has_given_nothing_yet_misses_nothing(
    connect, amqp_daemon, peer, queue, kind, arguments
):
    daemon = amqp_daemon(queues={queue: {"type": kind}})
    consumer = connect(daemon).open("iterate", queue=queue, arguments=arguments)

    daemon.kill()
    peer.publish(queue, b"during")
    daemon.start()

    assert body_of(consumer.next()) == b"during"


def test_nothing_is_lost_between_two_languages_when_the_daemon_is_killed_midway(
    connect, other_language, amqp_daemon, queue
):
    daemon = amqp_daemon(queues={queue: {}})
    receiver = connect(daemon, language=other_language)
    consumer = receiver.open("consume", queue=queue, prefetch=50, outcome={"do": "ack"})
    sender = connect(daemon, max_buffered_messages=20)
    publishing = sender.start("publish_each", messages=numbered(2000, queue=queue))

    publishing.take(100)
    daemon.kill()
    publishing.expect_blocked(0)
    daemon.start()

    results = publishing.result()
    ids = collections.defaultdict(set)
    while len(ids) < 2000:
        delivery = consumer.next()
        assert delivery["attempt"] == 1
        ids[int(delivery["text"])].add(delivery["message_id"])
    assert ids == {number: {each.get("id")} for number, each in enumerate(results)}
