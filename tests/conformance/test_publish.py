"""Confirms, errors, batching and back-pressure."""

from datetime import UTC, datetime

import pytest

from conformance.driver import ClientError, encoded, numbered
from harness import bodies, to_fields, wait_until

HEADERS = {"text": "ü€😀", "int": -(2**40), "float": 1.5, "bool": True, "null": None}
HEADERS |= {"list": [1, "two"], "table": {"deep": {"zero": 0, "no": False, "empty": ""}}}
WRITTEN = HEADERS | {"bytes": {"base64": "/wA="}, "time": {"timestamp": "2030-01-02T03:04:05Z"}}
NATIVE = HEADERS | {"bytes": b"\xff\0", "time": datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)}


def test_bytes_text_and_json_keep_their_kind(client):
    consumer = client.open("consume", queue="jobs", outcome={"do": "ack"})
    value = {"name": "ü€😀", "list": [1, 2.5, None, True]}

    for body in ({"bytes": "/wA="}, {"bytes": ""}, {"text": "ü€😀"}, {"json": value}):
        client.publish(queue="jobs", **body)

    binary, empty, text, parsed = consumer.take(4)
    assert (binary["bytes"], empty["bytes"]) == ("/wA=", "")
    assert (text["text"], text["bytes"]) == ("ü€😀", encoded("ü€😀".encode()))
    assert parsed["json"] == value


def test_properties_and_headers_reach_the_daemon(client, daemon):
    properties = {"type": "Made", "message_id": "mine", "correlation_id": "c", "priority": 3}
    place = {"exchange": "topics", "routing_key": "jobs.new"}

    returned = client.publish(text="hi", headers=WRITTEN, ttl_ms=60500, **place, **properties)

    delivery = daemon.consume("jobs").next()
    assert returned == "mine"
    assert {name: getattr(delivery, name) for name in place} == place
    assert {name: getattr(delivery.message, name) for name in properties} == properties
    assert delivery.message.ttl.ToMilliseconds() == 60500
    assert dict(delivery.message.headers) == to_fields(NATIVE)


def test_properties_and_headers_reach_the_handler(client, daemon):
    sent = {"exchange": "topics", "routing_key": "jobs.new", "type": "Made"}
    sent |= {"message_id": "mine", "correlation_id": "c", "content_type": "image/png"}
    daemon.publish(headers=to_fields(NATIVE), **sent)

    received = client.open("consume", queue="jobs", outcome={"do": "ack"}).next()

    expected = sent | {"headers": WRITTEN, "attempt": 1, "redelivered": False}
    assert {name: received[name] for name in expected} == expected


def test_a_refusal_is_a_typed_error_with_the_reason(client):
    with pytest.raises(ClientError, match=r"^NOT_FOUND.*absent"):
        client.publish(text="hi", exchange="absent")
    with pytest.raises(ClientError, match=r"^FAILED_PRECONDITION"):
        client.publish(text="hi", exchange="topics", routing_key="nobody")

    assert client.publish(text="hi", exchange="topics", routing_key="nobody", allow_unroutable=True)


def test_a_delay_is_passed_on(connect, spy):
    connect(spy).publish(queue="jobs", text="hi", delay_ms=1500)

    assert spy.requests("PublishStream")[0].messages[0].delay.ToMilliseconds() == 1500


def test_each_of_many_succeeds_or_fails_alone(client, daemon):
    messages = numbered(3, queue="jobs")
    messages[1] = {"text": "1", "exchange": "absent"}

    assert client.call("publish_many", messages=messages) == ["OK", "NOT_FOUND", "OK"]

    assert bodies(daemon.consume("jobs").take(2)) == [b"0", b"2"]


def test_a_message_too_large_even_for_grpc_fails_alone(client, daemon):
    messages = numbered(3, queue="jobs")
    messages[1]["text"] = "x" * (34 << 20)

    before, large, after = (each["code"] for each in client.call("publish_each", messages=messages))

    assert (before, after) == ("OK", "OK")
    assert large in ("RESOURCE_EXHAUSTED", "INVALID_ARGUMENT")
    assert daemon.transport().published == 2


def test_non_blocking_publishes_are_batched_in_order_on_one_stream(connect, spy):
    results = connect(spy).call("publish_each", messages=numbered(1000, queue="jobs"))

    sent = spy.published()
    assert bodies(sent) == [str(number).encode() for number in range(1000)]
    assert results == [{"code": "OK", "id": message.message_id} for message in sent]
    assert len({message.message_id for message in sent}) == 1000
    assert spy.calls["PublishStream"] == 1
    assert len(spy.requests("PublishStream")) < 1000


def test_concurrent_publishes_share_the_stream_and_return_on_their_confirms(connect, spy):
    client = connect(spy)
    spy.hold("PublishStream")

    calls = [client.start("publish", message=each) for each in numbered(20, queue="jobs")]

    wait_until(spy.published, "a publish")
    calls[0].expect_blocked()
    assert not any(call.answer for call in calls)
    spy.release()
    assert {call.result() for call in calls} == {each.message_id for each in spy.published()}
    assert spy.calls["PublishStream"] == 1


def test_a_full_buffer_holds_the_publisher_back_and_flush_waits(connect, spy, daemon):
    client = connect(spy, max_buffered_messages=10)
    spy.hold("PublishStream")

    publishing = client.start("publish_each", messages=numbered(50, queue="jobs"))

    publishing.take(10)
    flush = client.start("flush")
    publishing.expect_no_event()
    flush.expect_blocked(0)
    spy.release()
    flush.wait()
    assert [each["code"] for each in publishing.result()] == ["OK"] * 50
    assert daemon.transport().published == 50


def test_close_waits_for_pending_publishes(connect, spy):
    client = connect(spy)
    spy.hold("PublishStream")
    publishing = client.start("publish_each", messages=numbered(20, queue="jobs"))
    publishing.take(20)

    closing = client.start_closing()

    closing.expect_blocked()
    spy.release()
    closing.wait()
    assert [each["code"] for each in publishing.result()] == ["OK"] * 20
    with pytest.raises(ClientError, match="closed"):
        client.publish(queue="jobs", text="late")


def test_a_publish_with_no_confirm_times_out(connect, spy):
    client = connect(spy, publish_timeout_ms=500)
    client.publish(queue="jobs", text="opens the stream")
    spy.hold("PublishStream")

    with pytest.raises(ClientError, match=r"^DEADLINE_EXCEEDED"):
        client.publish(queue="jobs", text="hi")
