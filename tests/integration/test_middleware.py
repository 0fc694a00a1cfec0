"""A bus runs its middleware, in order, on publishes and on deliveries."""

import concurrent.futures
import json
import threading

import grpc
import pytest
from sidehare.v1 import middleware_pb2_grpc

from harness import Parked, bodies, fails_with, pb, publish_request, to_fields, wait_until

JSON = "application/json"
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
OWN_TRACE = "00-11111111111111111111111111111111-2222222222222222-01"


class Application(middleware_pb2_grpc.MiddlewareServiceServicer):
    """Marks each body with the direction, and refuses those that say "no"."""

    def __init__(self, address):
        self.address = address
        self.requests = []
        self.open = threading.Event()
        self.open.set()
        self.start()

    def start(self):
        self.server = grpc.server(concurrent.futures.ThreadPoolExecutor(4))
        middleware_pb2_grpc.add_MiddlewareServiceServicer_to_server(self, self.server)
        self.server.add_insecure_port(self.address)
        self.server.start()

    def stop(self):
        self.open.set()
        self.server.stop(0).wait()

    def Process(self, request, context):  # noqa: N802
        self.requests.append(request)
        self.open.wait()
        verdicts = []
        for message in request.messages:
            refused = message.body == b"no"
            message.body += b">" if request.direction == pb.DIRECTION_PUBLISH else b"<"
            verdicts.append({"refuse": "said no"} if refused else {"replace": message})
        return pb.ProcessResponse(verdicts=verdicts)


@pytest.fixture
def application(tmp_path):
    running = Application(f"unix:{tmp_path}/app")
    yield running
    running.stop()


@pytest.fixture
def bus_daemon(any_daemon, queue):
    def start(chain, **middleware):
        config = {"buses": {"default": {"middleware": chain}, "plain": None}}
        retry = {"retry_strategy": {"max_retries": 100, "delay": "50ms", "multiplier": 1}}
        return any_daemon(config={**config, "middleware": middleware}, queues={queue: retry})

    return start


def test_the_logger_writes_a_line_each_way_and_no_body(bus_daemon, queue):
    daemon = bus_daemon(["logger"])

    daemon.publish(b"secret body", queue=queue, message_id="the-id", type="two\nlines")
    daemon.consume(queue).next()

    wait_until(lambda: daemon.log.count("the-id") == 2)
    assert "secret body" not in daemon.log
    assert "\nlines" not in daemon.log


def test_the_validator_refuses_publishes_and_parks_deliveries(bus_daemon, queue, tmp_path):
    schema = tmp_path / "order.json"
    schema.write_text(json.dumps({"properties": {"total": {"type": "number"}}}))
    daemon = bus_daemon(["validator"], validator={"schemas": {"order": str(schema)}})
    consumer = daemon.consume(queue)
    bad = b'{"total": "private"}'

    with fails_with("INVALID_ARGUMENT", "total", "type") as failure:
        daemon.publish(bad, queue=queue, type="order")
    with fails_with("INVALID_ARGUMENT", "JSON"):
        daemon.publish(b"{", queue=queue, content_type=JSON)
    with fails_with("NOT_FOUND", "absent"):
        daemon.publish(queue=queue, bus="absent")
    daemon.publish(bad, queue=queue, type="order", bus="plain")
    daemon.publish(b"{", queue=queue)

    assert consumer.next().message.body == b"{"
    (parked,) = Parked(daemon, queue).wait()
    assert "total" in parked.reason
    assert "private" not in parked.reason + failure.details


def test_tracing_carries_the_calls_context_and_keeps_a_messages_own(bus_daemon, queue):
    daemon = bus_daemon(["tracing"])
    own = to_fields({"traceparent": OWN_TRACE})
    messages = [publish_request(queue=queue), publish_request(queue=queue, headers=own)]

    daemon.messaging.PublishBatch(
        pb.PublishBatchRequest(messages=messages),
        metadata=[("traceparent", TRACE), ("tracestate", "a=1")],
    )

    carried, kept = (dict(each.message.headers) for each in daemon.consume(queue).take(2))
    assert carried == to_fields({"traceparent": TRACE, "tracestate": "a=1"})
    assert kept == own


def test_an_applications_middleware_runs_in_batches_and_in_order(bus_daemon, application, queue):
    daemon = bus_daemon(["mark"], mark={"address": application.address, "timeout": "20s"})
    batches = [
        [publish_request(b"%d" % n, queue=queue, bus="plain" if n % 7 == 0 else "") for n in part]
        for part in (range(start, start + 10) for start in range(0, 500, 10))
    ]

    assert not any(response.failures for response in daemon.publish_stream(batches))

    expected = [b"%d%s<" % (n, b"" if n % 7 == 0 else b">") for n in range(500)]
    assert bodies(daemon.consume(queue, prefetch=500).take(500)) == expected
    assert len(application.requests) < 200
    assert {each.bus for each in application.requests} == {"default"}


def test_a_retry_is_made_from_the_message_as_it_was_before_middleware(
    bus_daemon, application, queue
):
    daemon = bus_daemon(["mark"], mark={"address": application.address, "timeout": "20s"})
    consumer = daemon.consume(queue)
    with fails_with("INVALID_ARGUMENT", "said no"):
        daemon.publish(b"no", queue=queue)
    daemon.publish(b"no", queue=queue, bus="plain")
    daemon.publish(b"x", queue=queue)

    consumer.nack(consumer.next())

    assert consumer.next().message.body == b"x><"
    (parked,) = Parked(daemon, queue).wait()
    assert (parked.message.body, "said no" in parked.reason) == (b"no", True)


def test_slow_middleware_blocks_no_other_bus(bus_daemon, application, queue):
    daemon = bus_daemon(["mark"], mark={"address": application.address, "timeout": "20s"})
    application.open.clear()
    slow = daemon.publish_later(b"slow", queue=queue)
    wait_until(lambda: application.requests)

    daemon.publish(b"quick", queue=queue, bus="plain")

    application.open.set()
    slow.result()
    assert bodies(daemon.consume(queue, bus="plain").take(2)) == [b"quick", b"slow>"]


def test_middleware_that_is_away_fails_publishes_and_retries_deliveries(
    bus_daemon, application, queue
):
    daemon = bus_daemon(["mark"], mark={"address": application.address, "timeout": "300ms"})
    application.stop()
    consumer = daemon.consume(queue)

    with fails_with("UNAVAILABLE", "mark"):
        daemon.publish(queue=queue)
    daemon.publish(b"x", queue=queue, bus="plain")
    wait_until(lambda: daemon.transport().retried)
    application.start()

    delivery = consumer.next()
    assert (delivery.message.body, delivery.attempt > 1) == (b"x<", True)


def test_middleware_that_ends_with_its_consumer_raises_no_attempt(bus_daemon, application, queue):
    daemon = bus_daemon(["mark"], mark={"address": application.address, "timeout": "30s"})
    daemon.publish(b"x", queue=queue, bus="plain")
    application.open.clear()
    consumer = daemon.consume(queue)
    wait_until(lambda: application.requests)

    consumer.cancel()
    wait_until(lambda: not daemon.status().consumers)
    application.server.stop(0)

    assert daemon.consume(queue, bus="plain").next().attempt == 1
