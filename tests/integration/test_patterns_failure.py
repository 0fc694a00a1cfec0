"""Retries, discard events and parking, alone and beside an instance in another language.

pika stands in for that instance, with the declarations and messages of vectors.json.
"""

import json
from pathlib import Path

import pytest

from harness import Application, fails_with, pb, wait_until

VECTORS = json.loads((Path(__file__).parents[1] / "unit/patterns/vectors.json").read_text())
JSON = "application/json"

either_retry = pytest.mark.parametrize("dlq_retry", [False, True], ids=["own", "dlq"])


def plain(typed):
    return {name: field["value"] for name, field in typed.items()}


@pytest.fixture
def discards(peer, unique):
    """discards(name) is a queue that gets the discard events of this name."""

    def watch(name):
        peer.channel.queue_bind(peer.declare(unique("discards")), "domainEvents", f"{name}.dlq")
        return unique("discards")

    return watch


def hand_over(stream):
    """Leaves the queue to the other instance."""
    stream.stop()
    stream.wait_end()


@pytest.mark.parametrize("vector", VECTORS["topologies"], ids=lambda vector: vector["id"])
def test_the_broker_takes_a_library_s_declarations_for_the_same_as_ours(start_app, peer, vector):
    settings = vector["settings"]
    options = {key: settings[key] for key in ("dlq_retry", "queue_type", "delayed_commands")}
    options["retry_delay"] = f"{settings['retry_delay_ms'] or 1000}ms"
    if limit := settings["max_length_bytes"]:
        options["max_length_bytes"] = dict.fromkeys(("events", "commands", "queries"), limit)
    app = start_app(**{key: value for key, value in options.items() if value})
    for kind in ("event", "command", "query"):
        app.listen(kind, app.name)

    theirs = json.loads(json.dumps(vector).replace(f'"{settings["app"]}', f'"{app.name}'))
    for exchange in theirs["exchanges"]:
        assert peer.has_exchange(exchange["name"])
        peer.channel.exchange_declare(exchange["name"], exchange["type"], durable=True)
    for queue in theirs["queues"]:
        if not queue["exclusive"]:
            assert peer.has_queue(queue["name"])
            peer.declare(queue["name"], plain(queue["arguments"]))


def test_settings_that_disagree_with_another_instance_are_reported(start_app, peer):
    app = start_app(dlq_retry=True)
    peer.declare(app.name)
    waiting = app.daemon.patterns.Listen(pb.ListenRequest(kind="PATTERN_KIND_COMMAND", names=["#"]))
    app.daemon.wait_problem(app.name, "x-dead-letter-exchange")
    peer.channel.queue_delete(app.name)
    assert next(waiting).consumer_id


@either_retry
@pytest.mark.parametrize("kind", ["event", "command"])
def test_retries_end_in_a_discard_event_and_a_replayable_parked_message(
    start_app, unique, peer, discards, kind, dlq_retry
):
    app, name = start_app(dlq_retry=dlq_retry, max_retries=2), unique("work")
    queue = f"{app.name}.subsEvents" if kind == "event" else app.name
    stream, watched = app.listen(kind, name), discards(name)
    sent = app.emit(name, b"[1.0]") if kind == "event" else app.command(app.name, name, b"[1.0]")
    for attempt in (1, 2, 3):
        incoming = stream.next()
        assert incoming.envelope == pb.Envelope(name=name, id=sent, data=b"[1.0]")
        assert incoming.attempt == attempt
        stream.nack(incoming, reason=f"failure {attempt}")

    event = f'{{"name":"{name}.dlq","eventId":"{sent}","data":[1.0]}}'
    assert peer.get(watched).body == event.encode()
    (parked,) = app.wait_parked(queue)
    assert (parked.attempts, parked.reason) == (3, "failure 3")
    assert app.daemon.transport().retried == 2

    app.replay(queue)
    for attempt in (1, 2):
        incoming = stream.next()
        assert (incoming.envelope.name, incoming.attempt) == (name, attempt)
        stream.nack(incoming)


@either_retry
def test_another_instance_gets_our_retry_under_the_event_s_own_key(
    start_app, unique, peer, dlq_retry
):
    app, name = start_app(dlq_retry=dlq_retry), unique("order.created")
    stream = app.listen("event", name)
    sibling = peer.declare(unique("sibling"))
    peer.channel.queue_bind(sibling, "domainEvents", name)
    app.emit(name, b"1")
    incoming = stream.next()
    stream.stop()
    stream.nack(incoming)

    retried, (original,) = peer.get(f"{app.name}.subsEvents"), peer.drain(sibling)
    assert (retried.method.exchange, retried.method.routing_key) == (
        f"{app.name}.domainEvents",
        name,
    )
    assert retried.body == original.body
    assert retried.properties.content_type == JSON
    # Java counts by the first entry.
    counts = [death["count"] for death in retried.properties.headers.get("x-death", [])]
    assert counts == ([1, 1] if dlq_retry else [])


def test_attempts_add_up_over_instances_and_both_kinds_of_retry(start_app, peer):
    app = start_app(dlq_retry=True, delayed_commands=True)
    hand_over(app.listen("command", "do"))
    body = b'{"name":"do","commandId":"c-1","data":null}'
    peer.publish(f"{app.name}-delayed", body, "directMessages", expiration="20")
    for _ in range(2):
        method = wait_until(lambda: peer.channel.basic_get(app.name)[0])
        peer.channel.basic_nack(method.delivery_tag, requeue=False)

    stream = app.listen("command", "do")
    for attempt, delay in ((3, None), (4, {"nanos": 10_000_000}), (5, None), (6, None)):
        incoming = stream.next()
        assert incoming.attempt == attempt
        stream.nack(incoming, delay=delay)


@either_retry
def test_requeue_park_and_discard(start_app, unique, peer, discards, dlq_retry):
    app, name = start_app(dlq_retry=dlq_retry), unique("do")
    stream, watched = app.listen("command", name), discards(name)
    app.command(app.name, name, id="discarded")
    stream.nack(stream.next(), action=pb.NACK_ACTION_REQUEUE)
    again = stream.next()
    assert (again.attempt, again.redelivered) == (1, True)
    stream.nack(again, action=pb.NACK_ACTION_DISCARD)
    app.command(app.name, name, id="parked")
    stream.nack(stream.next(), action=pb.NACK_ACTION_PARK)

    events = [json.loads(peer.get(watched).body)["eventId"] for _ in range(2)]
    assert events == ["discarded", "parked"]
    assert [json.loads(each.message.body)["commandId"] for each in app.wait_parked(app.name)] == [
        "parked"
    ]
    stream.expect_nothing()


def test_a_listener_that_fails_its_own_discard_events_breeds_no_more(start_app, unique):
    app = start_app(max_retries=0)
    stream = app.listen("event", f"{unique('e')}.#")
    app.emit(unique("e"))
    for name in (unique("e"), f"{unique('e')}.dlq"):
        incoming = stream.next()
        assert incoming.envelope.name == name
        stream.nack(incoming)
    app.wait_parked(f"{app.name}.subsEvents", 2)
    stream.expect_nothing()


@either_retry
def test_an_unreadable_body_is_parked_at_once(start_app, unique, peer, discards, dlq_retry):
    app = start_app(dlq_retry=dlq_retry)
    stream, watched = app.listen("command", "#"), discards("corruptData")
    broken = f'{{"name":"{unique("cut short")}'
    peer.publish(app.name, broken.encode(), "directMessages")
    sent = app.command(app.name, "sound")
    assert stream.next().envelope.id == sent

    (parked,) = app.wait_parked(app.name)
    assert parked.message.body == broken.encode()
    assert "not valid JSON" in parked.reason
    wait_until(lambda: json.loads(peer.get(watched).body)["data"] == broken)


def test_a_discard_event_that_is_refused_does_not_stop_the_parking(start_app, peer):
    app = start_app(config={"server": {"max_message_size": "64KiB"}})
    app.listen("command", "#")
    # Each of these bytes takes six in a JSON string.
    peer.publish(app.name, bytes(20_000), "directMessages")
    app.wait_parked(app.name)
    app.daemon.wait_log("cannot publish a discard event")


@either_retry
def test_a_failed_notification_comes_again_to_its_own_stream_alone(start_app, unique, dlq_retry):
    app = start_app(dlq_retry=dlq_retry, max_retries=1)
    failing, other = (app.listen("notification", unique("n")) for _ in range(2))
    app.notify(unique("n"))
    other.ack(other.next())
    for attempt in (1, 2):
        incoming = failing.next()
        assert (incoming.envelope.name, incoming.attempt) == (unique("n"), attempt)
        failing.nack(incoming)
    app.wait_parked("")
    other.expect_nothing()


@pytest.mark.parametrize("caller", ["go-query", "java-query"])
def test_an_error_reply_goes_only_to_a_caller_that_understands_it(start_app, unique, peer, caller):
    (vector,) = (each for each in VECTORS["messages"] if each["id"] == caller)
    headers = plain(vector["headers"])
    headers["x-reply_id"] = unique(headers["x-reply_id"])
    app = start_app(max_retries=1)
    stream, replies = app.listen("query", "product.get"), peer.declare(unique("replies"))
    peer.channel.queue_bind(replies, "globalReply", headers["x-reply_id"])
    peer.publish(f"{app.name}.query", vector["body"].encode(), "directMessages", headers=headers)

    app.reply(stream, stream.next(), error="not found")
    if caller == "go-query":
        reply = peer.get(replies)
        assert json.loads(reply.body) == {"errorMessage": "not found"}
        assert reply.properties.headers["x-reply-error"] == "true"
        assert reply.properties.headers["x-correlation-id"] == headers["x-correlation-id"]
        stream.expect_nothing()
    else:
        app.reply(stream, stream.next(), error="still not found")
        assert app.wait_parked(f"{app.name}.query")[0].reason == "still not found"
        assert peer.depth(replies) == 0


def test_a_caller_hears_when_its_query_is_given_up(start_app):
    app = start_app(max_retries=0)
    stream = app.listen("query", "get")
    asked = app.query(app.name, "get")
    stream.nack(stream.next(), reason="out of stock")
    with fails_with("UNKNOWN", "out of stock"):
        asked.result()


def test_a_delivery_held_past_the_ack_timeout_is_a_failed_attempt(daemon_on):
    section = {"reactive_commons": {"app_name": "app", "retry_delay": "50ms"}}
    app = Application("app", daemon_on("in-memory://", ack_timeout="100ms", config=section))
    stream = app.listen("command", "do")
    app.command("app", "do")
    first, second = stream.take(2)
    assert first.delivery_id in stream.revoked
    assert second.attempt == 2
