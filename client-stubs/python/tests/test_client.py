import asyncio
import subprocess
import sys
import threading
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
import sidehare
import sidehare.aio
from sidehare import Binding, Exchange, Queue, Topology, errors

from harness import PATIENCE, Daemon, pb, wait_until

CONFIG = """
transports:
  main:
    dsn: in-memory://
    retry_strategy: {max_retries: 1, delay: 10ms}
    options: {queues: {jobs: {}}}
reactive_commons: {app_name: shop}
"""


@dataclass
class Line:
    sku: str


@dataclass
class Order:
    lines: list[Line]


@pytest.fixture
def daemon():
    with Daemon(CONFIG) as running:
        yield running.wait_ready()
        running.kill()


@pytest.fixture
def client(daemon):
    with sidehare.connect(daemon.address) as connected:
        yield connected


def take(client, count=1):
    with client.receive("jobs") as receiver:
        deliveries = [receiver.get(PATIENCE) for _ in range(count)]
        for delivery in deliveries:
            delivery.ack()
    return deliveries


def test_pythons_own_values_make_the_round_trip(client):
    time = datetime(2030, 1, 2, tzinfo=UTC)
    headers = {"price": Decimal("12.50"), "round": Decimal("1e3"), "large": 2**63 - 1}
    order = Order([Line("tea")])

    sent_id = client.publish(
        order, queue="jobs", headers=headers, timestamp=time, ttl=timedelta(hours=1)
    )

    (got,) = take(client)
    assert (got.json(Order), got.headers) == (order, headers)
    assert (got.timestamp, got.ttl) == (time, timedelta(hours=1))
    assert str(uuid.UUID(sent_id)) == got.message_id


def test_bodies_and_ids_are_right_at_every_length_of_their_encoding(client):
    lengths = [*range(200), 16_383, 16_384, 2**21 - 1, 2**21]
    sent = [(b"x" * length, "é" * (length % 128)) for length in lengths]

    ids = client.publish_many(
        [sidehare.Outgoing(body, message_id=name) for body, name in sent], queue="jobs"
    )

    got = take(client, len(sent))
    assert [len(each.body) for each in got] == lengths
    assert [each.message_id for each in got] == ids
    assert all(name in ("", got_id) for (_, name), got_id in zip(sent, ids, strict=True))


def test_options_that_change_between_publishes_are_not_mixed_up(client):
    headers = {"n": 0}
    for headers["n"] in range(2):
        client.send(b"", queue="jobs", headers=headers)
    client.send(b"", queue="jobs")
    client.send("", queue="jobs")

    seen = [(each.headers.get("n"), each.content_type[:5]) for each in take(client, 4)]
    assert seen == [(0, ""), (1, ""), (None, ""), (None, "text/")]


@pytest.mark.parametrize(
    ("body", "options", "words"),
    [
        (object(), {}, "JSON"),
        ("\ud800", {}, "not valid text"),
        (b"", {"exchange": "too"}, "not both"),
        (b"", {"priority": -1}, "priority"),
        (b"", {"ttl": "1h"}, "ttl"),
        (b"", {"headers": {"set": {1}}}, "'set'"),
        (b"", {"headers": {"huge": 2**63}}, "'huge'"),
    ],
)
def test_bad_input_is_refused_by_name_and_harms_nothing(client, body, options, words):
    with pytest.raises(errors.InvalidArgumentError, match=words):
        client.send(body, queue="jobs", **options)

    client.publish(b"next", queue="jobs")
    assert take(client)[0].body == b"next"


def test_a_misspelt_option_is_refused(client):
    with pytest.raises(TypeError, match="did you mean 'routing_key'"):
        client.publish(b"", routingkey="jobs")


def test_a_failed_send_is_raised_once_by_flush_or_close(daemon):
    client = sidehare.connect(daemon.address)
    client.send(b"", exchange="absent")
    with pytest.raises(errors.NotFoundError):
        client.flush()
    with pytest.raises(errors.NotFoundError):
        client.send(b"", exchange="absent").result()
    client.flush()

    client.send(b"", exchange="absent")

    with pytest.raises(errors.NotFoundError):
        client.close()


def test_a_failed_send_is_logged_for_a_program_that_never_flushes(client, caplog):
    receipt = client.send(b"", exchange="absent")

    wait_until(lambda: "1 sent messages were not published" in caplog.text, "the log line")

    with pytest.raises(errors.NotFoundError):
        receipt.result()


def test_what_was_sent_is_published_although_the_program_forgets_to_close(daemon):
    program = (
        "import sidehare; c = sidehare.connect(); [c.send(n, queue='jobs') for n in range(99)]"
    )
    env = daemon.env | {"PYTHONPATH": str(Path(sidehare.__file__).parents[1])}

    subprocess.run([sys.executable, "-c", program], env=env, check=True, timeout=PATIENCE)

    assert daemon.transport().published == 99


def test_threads_that_share_a_small_buffer_each_keep_their_order(daemon):
    def send_all(name):
        for number in range(500):
            client.send([name, number], queue="jobs")

    with sidehare.connect(daemon.address, max_buffered_messages=16) as client:
        threads = [threading.Thread(target=send_all, args=[name]) for name in "abcd"]
        for thread in threads:
            thread.start()
        seen = {name: [] for name in "abcd"}
        for _, delivery in zip(range(2000), client.receive("jobs"), strict=False):
            name, number = delivery.json()
            seen[name].append(number)
            delivery.ack()

    assert list(seen.values()) == [list(range(500))] * 4
    assert daemon.transport().acked == 2000


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_the_blocking_client_never_acks_for_an_async_handler(client, daemon):
    async def handle(delivery):
        pass

    with pytest.raises(TypeError, match=r"sidehare\.aio"):
        client.consume("jobs", handle)

    client.publish(b"", queue="jobs")
    client.consume("jobs", lambda delivery: handle(delivery))
    wait_until(lambda: daemon.transport().parked == 1, "the message to be parked")


def test_a_handler_that_exits_or_closes_its_client_only_fails(client, daemon):
    client.consume("jobs", lambda each: client.close() if each.attempt == 2 else sys.exit())
    client.publish(b"", queue="jobs")

    wait_until(lambda: daemon.transport().parked == 1, "the message to be parked")

    (parked,) = client.admin.ListParked(pb.ListParkedRequest(queue="jobs"))
    assert "stop()" in parked.reason


def test_a_receiver_can_wait_for_a_limited_time(client):
    with client.receive("jobs") as receiver:
        assert receiver.get(0.01) is None
        client.publish(b"late", queue="jobs")
        assert receiver.get(PATIENCE).body == b"late"


def test_what_was_unbound_or_deleted_stays_so_after_a_restart(client, daemon):
    bindings = [Binding(exchange=name, key="k") for name in ("kept", "unbound", "deleted")]
    exchanges = [Exchange(name=each.exchange) for each in bindings]
    client.declare(Topology(exchanges=exchanges, queues=[Queue(name="q", bindings=bindings)]))
    client.unbind(bindings[1], queue="q")
    client.delete_exchange("deleted", force=True)

    daemon.restart()

    with pytest.raises(sidehare.PublishManyError) as failure:
        client.publish_many(
            [sidehare.Outgoing(b"", exchange=each.name) for each in exchanges], routing_key="k"
        )
    kinds = {index: type(error) for index, error in failure.value.failures.items()}
    assert kinds == {1: errors.FailedPreconditionError, 2: errors.NotFoundError}


def test_raw_data_and_cloud_events_reach_a_listener(client):
    seen = []
    client.listen("event", "made", lambda incoming: seen.append(incoming.data))
    event = {"specversion": "1.0", "id": "1", "source": "test", "type": "made", "data": 7}

    client.emit_event("made", b"\xff", content_type="image/png")
    assert client.emit_event("made", event, cloud_event=True) == "1"

    wait_until(lambda: len(seen) == 2, "both events")
    assert seen == [b"\xff", event]


def test_cancelling_one_task_disturbs_no_other(daemon):
    async def main():
        async with sidehare.aio.connect(daemon.address) as client, client.receive("jobs") as jobs:
            waiting = [asyncio.create_task(jobs.get()) for _ in range(2)]
            publishing = [asyncio.create_task(client.publish(b"", queue="jobs")) for _ in range(2)]
            await asyncio.sleep(0)
            waiting[0].cancel()
            publishing[0].cancel()
            return await publishing[1], await waiting[1]

    message_id, delivery = asyncio.run(main())

    assert message_id and delivery


def test_a_cancellation_inside_an_async_handler_is_retried(daemon):
    async def handle(delivery):
        if delivery.attempt == 1:
            raise asyncio.CancelledError
        consumer.stop()

    async def main():
        nonlocal consumer
        async with sidehare.aio.connect(daemon.address) as client:
            consumer = await client.consume("jobs", handle)
            await client.publish(b"", queue="jobs")
            await consumer.wait()

    consumer = None
    asyncio.run(main())

    assert (daemon.transport().retried, daemon.transport().acked) == (1, 1)
