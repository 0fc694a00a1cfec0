"""The four patterns between daemons, and what they put on the wire."""

import json
import time

import pytest

from harness import fails_with, pb, to_fields, wait_until

EXACT = '{"z": 123456789012345678901234567890, "a": [1.0, 1e999, "\\u00f1 ñ 🐇"]}'.encode()


def cloud_event(name):
    event = {"specversion": "1.0", "id": "ce-1", "source": "urn:shop", "type": name, "data": [1]}
    return json.dumps(event).encode()


def test_without_the_section_every_call_says_what_to_add(daemon_on):
    patterns = daemon_on("in-memory://").patterns
    for call in (
        lambda: patterns.EmitEvent(pb.EmitEventRequest()),
        lambda: patterns.EmitNotification(pb.EmitNotificationRequest()),
        lambda: patterns.SendCommand(pb.SendCommandRequest()),
        lambda: patterns.Query(pb.QueryRequest()),
        lambda: next(patterns.Listen(pb.ListenRequest())),
    ):
        with fails_with("FAILED_PRECONDITION", "reactive_commons"):
            call()


def test_an_event_reaches_one_instance_of_each_application(start_app, unique):
    first, second, other = start_app("a"), start_app("a"), start_app("b")
    name = unique('say "ñ"\\.now')
    streams = [app.listen("event", name) for app in (first, second, other)]
    sent = [other.emit(name, EXACT, headers=to_fields({"tenant": "acme"})) for _ in range(2)]

    assert sorted(stream.next().envelope.id for stream in streams[:2]) == sorted(sent)
    incoming = streams[2].take(2)[0]
    assert incoming.envelope == pb.Envelope(
        name=name, id=sent[0], data=EXACT, headers=to_fields({"tenant": "acme"})
    )
    assert (incoming.matched, incoming.source, incoming.attempt) == (name, other.name, 1)


def test_events_wait_for_an_application_that_is_down(start_app, unique):
    app = start_app()
    app.emit(unique("unheard"))
    stream = app.listen("event", unique("e"))
    stream.stop()
    stream.wait_end()
    sent = app.emit(unique("e"))
    envelope = app.listen("event", unique("e")).next().envelope
    assert (envelope.id, envelope.data) == (sent, b"null")


def test_a_notification_reaches_every_stream_that_listens_now(start_app, unique, peer):
    first, second = start_app(), start_app()
    first.notify(unique("n"), id="early")
    streams = [app.listen("notification", unique("n")) for app in (first, first, second)]
    first.notify(unique("n"), EXACT, id="timely")
    for stream in streams:
        assert stream.next().envelope == pb.Envelope(name=unique("n"), id="timely", data=EXACT)

    (consumer,) = second.daemon.status().consumers
    assert consumer.queue.startswith(f"{second.name}.notification.")
    streams[2].cancel()
    wait_until(lambda: not peer.has_queue(consumer.queue))


def test_a_command_or_query_for_an_unknown_target_fails_at_once(start_app, unique):
    app = start_app()
    with fails_with("FAILED_PRECONDITION", unique("nobody"), "no command queue"):
        app.command(unique("nobody"), "do")
    with fails_with("FAILED_PRECONDITION", unique("nobody"), "no query queue"):
        app.query(unique("nobody"), "get").result()


def test_a_long_delay_holds_back_no_shorter_one_and_the_target_needs_no_setup(start_app):
    sender, target = start_app("sender"), start_app("target")
    stream = target.listen("command", "do")
    began = time.monotonic()
    sender.command(target.name, "do", id="late", delay={"seconds": 3600})
    sender.command(target.name, "do", EXACT, id="soon", delay={"nanos": 300_000_000})
    incoming = stream.next()
    assert time.monotonic() - began >= 0.3
    assert incoming.envelope == pb.Envelope(name="do", id="soon", data=EXACT)
    assert incoming.attempt == 1


@pytest.mark.parametrize("dsn", ["", "in-memory://"], ids=["amqp", "memory"])
def test_a_query_gets_a_value_an_empty_reply_or_an_error(start_app, dsn):
    app = start_app(dsn=dsn)
    stream = app.listen("query", "product.*")

    def answered(**answer):
        asked = app.query(app.name, "product.get", EXACT)
        incoming = stream.next()
        assert (incoming.envelope.data, incoming.matched) == (EXACT, "product.*")
        with fails_with("INVALID_ARGUMENT", "not valid JSON"):
            app.reply(stream, incoming, b"plain text")
        app.reply(stream, incoming, **answer)
        assert stream.ack(incoming) == [incoming.delivery_id]
        return asked.result().data

    assert answered(body=EXACT) == EXACT
    assert answered(body=b"null") == b"null"
    assert answered() == b""
    with fails_with("UNKNOWN", 'no "such" product'):
        answered(error='no "such" product')
    stream.expect_nothing()


def test_an_unanswered_query_ends_at_the_reply_timeout(start_app):
    app = start_app(reply_timeout="500ms")
    stream = app.listen("query", "get")
    asked = app.query(app.name, "get", timeout=None)
    incoming = stream.next()
    assert incoming.envelope.headers["x-reply-timeout-millis"].int_value == 500
    with fails_with("DEADLINE_EXCEEDED", "no reply"):
        asked.result()
    app.reply(stream, incoming, b"1")
    wait_until(lambda: app.daemon.transport().late_replies == 1)


@pytest.mark.parametrize("kind", ["event", "notification", "command", "query"])
def test_cloud_events_and_raw_bodies_arrive_as_sent(start_app, unique, kind):
    app, name = start_app(), unique("thing")
    stream = app.listen(kind, name)
    send = {
        "event": app.emit,
        "notification": app.notify,
        "command": lambda *what, **more: app.command(app.name, *what, **more),
        "query": lambda *what, **more: app.query(app.name, *what, **more),
    }[kind]
    headers = to_fields({"x-reply-timeout-millis": 15000} if kind == "query" else {})
    pending = [send("", cloud_event(name), format=pb.ENVELOPE_FORMAT_CLOUD_EVENT)]
    assert stream.next().envelope == pb.Envelope(
        name=name,
        id="ce-1",
        data=cloud_event(name),
        format=pb.ENVELOPE_FORMAT_CLOUD_EVENT,
        headers=headers,
    )
    body = json.dumps({"type": name}).encode() if kind == "command" else b"\xff;42"
    raw = {"id": "r-1", "format": pb.ENVELOPE_FORMAT_RAW, "content_type": "text/csv"}
    pending.append(send(name, body, **raw))
    assert stream.next().envelope == pb.Envelope(name=name, data=body, headers=headers, **raw)


def test_bad_requests_are_refused_with_their_cause(start_app):
    app = start_app(dsn="in-memory://")
    with fails_with("INVALID_ARGUMENT", "not valid JSON"):
        app.emit("e", b"{'a': 1}")
    with fails_with("INVALID_ARGUMENT", "`target`"):
        app.command("", "do")
    with fails_with("INVALID_ARGUMENT", "delay"):
        app.command("other", "do", delay={"seconds": -1})
    with fails_with("INVALID_ARGUMENT", "`kind`"):
        app.listen("unspecified", "e")
    for names in ([], [""], ["e" * 256]):
        with fails_with("INVALID_ARGUMENT", "`names`"):
            app.listen("event", *names)
    stream = app.listen("event", "e")
    app.emit("e")
    with fails_with("FAILED_PRECONDITION", "only a query"):
        app.reply(stream, stream.next(), b"1")


@pytest.mark.parametrize("inverted", [False, True])
def test_exchanges_and_delivery_modes_follow_the_configuration(start_app, unique, peer, inverted):
    persistence = {"events": False, "commands": False, "queries": True} if inverted else {}
    app = start_app(
        domain_events_exchange=unique("events"),
        direct_messages_exchange=unique("direct"),
        global_reply_exchange=unique("replies"),
        **{f"persistent_{kind}": value for kind, value in persistence.items()},
    )
    spy = peer.declare(unique("spy"))
    for exchange, key in (("events", "e"), ("direct", "other"), ("direct", "other.query")):
        peer.channel.queue_bind(spy, unique(exchange), key)
    app.emit("e")
    app.command("other", "do")
    asked = app.query("other", "get")
    seen = [peer.get(spy).properties for _ in range(3)]
    assert [each.delivery_mode for each in seen] == ([1, 1, 2] if inverted else [2, 2, 1])
    for each in seen:
        assert (each.content_type, each.content_encoding) == ("application/json", "UTF-8")
        assert each.app_id == each.headers["sourceApplication"] == app.name
        assert (each.type, each.reply_to, each.correlation_id, each.expiration) == (None,) * 4

    query = seen[2].headers
    assert query["x-reply_id"].startswith(f"{app.name}.replies.")
    headers = {"x-correlation-id": query["x-correlation-id"]}
    peer.publish(query["x-reply_id"], b"[7]", unique("replies"), headers=headers)
    assert asked.result().data == b"[7]"


def test_streams_and_replies_outlive_a_broker_that_lost_everything(start_app, own_broker, unique):
    app = start_app(dsn=own_broker.dsn())
    events = [app.listen("event", unique(name)) for name in ("first", "second")]
    notifications = app.listen("notification", unique("first"))
    commands, queries = app.listen("command", "do"), app.listen("query", "get")

    def everything_works():
        for stream, name in zip(events, ("first", "second"), strict=True):
            app.emit(unique(name))
            stream.ack(stream.next())
        notifications.ack(notifications.next())
        app.command(app.name, "do")
        commands.ack(commands.next())
        asked = app.query(app.name, "get")
        app.reply(queries, queries.next(), b"1")
        assert asked.result().data == b"1"

    everything_works()
    own_broker.restart(empty=True)
    wait_until(lambda: app.daemon.transport().reconnects > 0)
    app.daemon.wait_ready()
    wait_until(lambda: not any(each.problem for each in app.daemon.status().consumers))
    everything_works()
