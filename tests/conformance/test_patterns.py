"""Request and reply, and the Reactive Commons patterns, from one language to the next."""

import pytest

from conformance.driver import ClientError
from harness import wait_until

ORDER = {"sku": "ü-1", "quantity": 2}


@pytest.fixture
def shop(start_daemon):
    transports = {"main": {"dsn": "in-memory://"}}
    return start_daemon({"transports": transports, "reactive_commons": {"app_name": "shop"}})


def test_a_request_gets_its_reply_or_the_servers_error(connect, other_language, daemon):
    caller, server = connect(daemon), connect(daemon, language=other_language)
    serving = server.open("serve", queue="jobs", concurrency=2)

    first = caller.start("request", message={"queue": "jobs", "json": ORDER})
    answered = serving.next()
    second = caller.start("request", message={"queue": "jobs", "text": "bad"})
    server.settle(serving.next(), "throw", reason="no such thing")
    server.settle(answered, "reply", json={"price": 7})

    assert (answered["json"], first.result()["json"]) == (ORDER, {"price": 7})
    with pytest.raises(ClientError, match=r"^UNKNOWN.*no such thing"):
        second.result()
    serving.expect_no_event()


def test_an_unanswered_request_times_out(client):
    with pytest.raises(ClientError, match=r"^DEADLINE_EXCEEDED"):
        client.call("request", message={"queue": "jobs", "text": "hi"}, timeout_ms=200)


def test_a_request_waits_for_the_daemon_to_return(client, daemon):
    client.open("serve", queue="jobs", outcome={"do": "reply", "text": "pong"})
    daemon.kill()
    asking = client.start("request", message={"queue": "jobs", "text": "ping"})
    asking.expect_blocked()

    daemon.start()

    assert asking.result()["text"] == "pong"


@pytest.mark.parametrize(
    ("kind", "op"),
    [("event", "emit_event"), ("notification", "emit_notification"), ("command", "send_command")],
)
def test_a_typed_payload_reaches_its_listener(connect, other_language, shop, kind, op):
    listener = connect(shop, language=other_language)
    listening = listener.open("listen", kind=kind, names=["order.*"], outcome={"do": "ack"})
    target = {"target": "shop"} if kind == "command" else {}

    assert connect(shop).call(op, name="order.placed", json=ORDER, **target)

    incoming = listening.next()
    expected = {"name": "order.placed", "source": "shop", "attempt": 1, "json": ORDER}
    assert {name: incoming[name] for name in expected} == expected


def test_a_query_gets_its_answer_or_the_handlers_error(connect, other_language, shop):
    caller, server = connect(shop), connect(shop, language=other_language)
    serving = server.open("listen", kind="query", names=["order.price"])

    answered = caller.start("query", target="shop", name="order.price", json=ORDER)
    incoming = serving.next()
    server.settle(incoming, "reply", json={"price": 7})
    assert (incoming["json"], answered.result()) == (ORDER, {"price": 7})

    failed = caller.start("query", target="shop", name="order.price", json=ORDER)
    server.settle(serving.next(), "throw", reason="no such thing")
    with pytest.raises(ClientError, match=r"^UNKNOWN.*no such thing"):
        failed.result()


def test_a_payload_of_another_type_is_parked_unhandled(connect, shop):
    client = connect(shop)
    listening = client.open("listen", kind="event", names=["order.*"], outcome={"do": "ack"})

    client.call("emit_event", name="order.placed", json="not an order")
    client.call("emit_event", name="order.placed", json=ORDER)

    assert listening.next()["json"] == ORDER
    wait_until(lambda: shop.transport().parked == 1, "the message to be parked")


def test_a_listener_goes_on_after_a_restart(connect, shop):
    client = connect(shop)
    listening = client.open("listen", kind="command", names=["order.ship"], outcome={"do": "ack"})

    shop.restart()

    wait_until(lambda: any(not each.problem for each in shop.status().consumers), "the listener")
    client.call("send_command", target="shop", name="order.ship", json=ORDER)
    assert listening.next()["json"] == ORDER
