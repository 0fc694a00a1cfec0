"""Each pattern, in both directions, against the Reactive Commons JavaScript library."""

import json

import pytest

from harness import pb

DATA = {"order": "42", "amount": 99.5, "note": 'ñ "🐇" <&>', "lines": [None, True]}
ENCODED = json.dumps(DATA).encode()


@pytest.mark.parametrize("kind", ["event", "notification"])
def test_its_event_reaches_our_listeners(js, start_app, unique, kind):
    stream = start_app().listen(kind, unique("order.*"))
    js.send("event", unique("order.created"), DATA, id="e-1")
    incoming = stream.next()
    assert (incoming.envelope.name, incoming.envelope.id) == (unique("order.created"), "e-1")
    assert json.loads(incoming.envelope.data) == DATA
    assert incoming.source == js.name


@pytest.mark.parametrize("send", ["emit", "notify"])
def test_our_event_reaches_its_listener(js, start_app, unique, send):
    event_id = getattr(start_app(), send)(unique("ping"), ENCODED)
    assert js.next() == {"event": {"name": unique("ping"), "eventId": event_id, "data": DATA}}


def test_its_command_reaches_us(js, start_app):
    app = start_app()
    stream = app.listen("command", "invoice.send")
    js.send("command", "invoice.send", DATA, target=app.name, id="c-1")
    envelope = stream.next().envelope
    assert (envelope.name, envelope.id, json.loads(envelope.data)) == ("invoice.send", "c-1", DATA)


@pytest.mark.parametrize("delay", [None, {"nanos": 100_000_000}])
def test_our_command_reaches_it(js, start_app, delay):
    command_id = start_app().command(js.name, "invoice.send", ENCODED, delay=delay)
    assert js.next() == {"command": {"name": "invoice.send", "commandId": command_id, "data": DATA}}


def test_it_answers_our_queries(js, start_app):
    app = start_app()
    assert json.loads(app.query(js.name, "echo", ENCODED).result().data) == DATA
    assert app.query(js.name, "echo", b"null").result().data == b""
    # It marks these as empty replies, but its own callers get the values.
    for result in (b"0", b"false", b'""'):
        assert app.query(js.name, "echo", result).result().data == result


@pytest.mark.parametrize(("body", "expected"), [(ENCODED, DATA), (None, None)])
def test_we_answer_its_query(js, start_app, body, expected):
    app = start_app()
    stream = app.listen("query", "product.get")
    js.send("query", "product.get", {"sku": 1}, target=app.name, id="q-1")
    incoming = stream.next()
    assert (incoming.envelope.id, incoming.envelope.data) == ("q-1", b'{"sku":1}')
    app.reply(stream, incoming, body)
    assert js.next() == {"reply": expected}


@pytest.mark.parametrize("dlq_retry", [False, True])
def test_it_gets_the_retry_s_result_and_never_an_error_reply(js, start_app, dlq_retry):
    app = start_app(dlq_retry=dlq_retry)
    stream = app.listen("query", "product.get")
    js.send("query", "product.get", target=app.name)
    app.reply(stream, stream.next(), error="the database is away")
    again = stream.next()
    assert again.attempt == 2
    app.reply(stream, again, b"7")
    assert js.next() == {"reply": 7}


@pytest.mark.parametrize("dlq_retry", [False, True])
def test_it_reads_our_discard_event(js, start_app, unique, dlq_retry):
    stream = start_app(dlq_retry=dlq_retry, max_retries=1).listen("event", unique("pong"))
    js.send("event", unique("pong"), DATA, id="e-1")
    for _ in range(2):
        stream.nack(stream.next(), action=pb.NACK_ACTION_RETRY)
    assert js.next() == {"event": {"name": unique("pong.dlq"), "eventId": "e-1", "data": DATA}}
