"""Each limit of docs/guarantees.md on a call or a file, at it and far past it, under a cap."""

import subprocess
from datetime import timedelta

import pytest

from harness import BINARY, PATIENCE, Parked, fails_with, pb, publish_request, to_fields
from harness.memory import KIB, MIB, memory_within

pytestmark = pytest.mark.release_build

LARGEST_REQUEST = 33 * MIB


@pytest.fixture
def app(start_app):
    buses = {"default": None, "checked": {"middleware": ["validator"]}}
    started = start_app(dsn="in-memory://", config={"buses": buses})
    started.daemon.admin.Declare(pb.DeclareRequest(topology={"queues": [{"name": "q"}]}))
    with memory_within(started.daemon, 4 * LARGEST_REQUEST):
        yield started


def nested(depth):
    value = 1
    for _ in range(depth):
        value = [value]
    return to_fields({"h": value})


def json_of(depth):
    return b"[" * depth + b"]" * depth


def publish(app, body=b"", **fields):
    app.daemon.publish(body, queue="q", **fields)


def bind(app, size):
    binding = {"exchange": "amq.headers", "arguments": to_fields({"a": "x" * size})}
    queue = {"name": "q", "bindings": [binding]}
    app.daemon.admin.Declare(pb.DeclareRequest(topology={"queues": [queue]}))


def emit(app, depth):
    app.listen("event", "e")
    app.emit("e", json_of(depth))


def batch(app, count):
    app.daemon.publish_batch([pb.PublishRequest(transport="-")] * count)


def streamed_batch(app, count):
    list(app.daemon.publish_stream([[pb.PublishRequest(transport="-")] * count]))


def questions(app, count):
    request = pb.RequestStreamRequest(questions=[{"publish": {"transport": "-"}}] * count)
    list(app.daemon.messaging.RequestStream(iter([request]), timeout=PATIENCE))


def replies(app, count):
    app.daemon.messaging.ReplyBatch(pb.ReplyBatchRequest(replies=[{}] * count), timeout=PATIENCE)


# What to do with a number, the most that works, and a number far past it.
LIMITS = {
    "body": (lambda app, n: publish(app, bytes(n)), 16 * MIB, 32 * MIB),
    "header bytes": (
        lambda app, n: publish(app, headers=to_fields({"h": "x" * n})),
        120 * KIB - 16,
        30 * MIB,
    ),
    **{
        call.__name__: (call, 100_000, 400_000)
        for call in (batch, streamed_batch, questions, replies)
    },
    "header nesting": (lambda app, n: publish(app, headers=nested(n)), 16, 30),
    "property": (lambda app, n: publish(app, app_id="x" * n), 255, 30 * MIB),
    "delay": (lambda app, n: publish(app, delay=timedelta(days=n)), 30, 1_000_000),
    "ttl": (lambda app, n: publish(app, ttl=timedelta(days=n)), 3650, 1_000_000),
    "prefetch": (lambda app, n: app.daemon.consume("q", prefetch=n), 65535, 2**32 - 1),
    "ack_timeout": (
        lambda app, n: app.daemon.consume("q", ack_timeout=timedelta(days=n)),
        30,
        1_000_000,
    ),
    "arguments": (
        bind,
        120 * KIB - 16,
        30 * MIB,
    ),
    "names": (lambda app, n: app.listen("command", *map(str, range(n))), 10_000, 500_000),
    "envelope nesting": (emit, 512, 8 * MIB),
    "validated nesting": (
        lambda app, n: publish(app, json_of(n), content_type="application/json", bus="checked"),
        128,
        8 * MIB,
    ),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_call_works_at_a_limit_and_is_refused_past_it(app, limit):
    call, most, far = LIMITS[limit]

    for past in (most + max(1, most // 1000), far):
        with fails_with("INVALID_ARGUMENT"):
            call(app, past)
    call(app, most)


def test_a_request_past_the_limit_is_refused(app):
    third = publish_request(bytes(LARGEST_REQUEST // 3 - KIB), queue="q")

    with fails_with("RESOURCE_EXHAUSTED"):
        app.daemon.publish_batch([third] * 4)
    assert app.daemon.publish_batch([third] * 3) == {}


def test_a_batch_gives_the_reasons_of_2000_failures(app):
    request = pb.PublishBatchRequest(messages=[publish_request(transport="absent")] * 20_000)

    failed = app.daemon.messaging.PublishBatch(request, timeout=PATIENCE).failures

    assert ["absent" in each.reason for each in failed] == [True] * 2000 + [False] * 18_000


def test_a_reason_is_cut_before_it_is_copied_for_each_delivery(app):
    app.daemon.fill(200, queue="q")
    consumer = app.daemon.consume("q")

    consumer.nack(*consumer.take(200), action=pb.NACK_ACTION_PARK, reason="x" * 30 * MIB)

    assert {len(each.reason) for each in Parked(app.daemon, "q").wait(200)} == {4 * KIB}


def test_memory_makes_10000_queues_on_first_use(daemon_on):
    daemon = daemon_on("in-memory://")

    with memory_within(daemon, 64 * MIB):
        failed = daemon.publish_batch(publish_request(queue=str(n)) for n in range(20_000))

    assert failed == dict.fromkeys(range(10_000, 20_000), "RESOURCE_EXHAUSTED")


def aliases(levels):
    lines = ["x-0: &a0 [x, x, x, x, x, x, x, x]"]
    lines += [f"x-{n}: &a{n} [{f'*a{n - 1}, ' * 8}]" for n in range(1, levels)]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param(lambda: "# padding\n" * 4 * MIB, "4MiB", id="size"),
        pytest.param(lambda: f"x-a: {'x' * 3 * MIB}", "512KiB", id="value"),
        pytest.param(lambda: f"x-a:\n- [{'1,' * MIB}]", "512KiB", id="group"),
        pytest.param(lambda: aliases(30), "32MiB", id="aliases"),
        pytest.param(lambda: f"x-a: {'[' * 100_000}{']' * 100_000}", "32", id="nesting"),
        pytest.param(lambda: f"namespace: {'${LONG}' * 50_000}", "32MiB", id="variables"),
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, text, words):
    file = tmp_path / "sidehare.yaml"
    file.write_text(f"transports: {{main: {{dsn: 'in-memory://'}}}}\n{text()}\n")

    result = subprocess.run(
        ["prlimit", f"--data={256 * MIB}", BINARY, "check", "-c", file],
        env={"LONG": "x" * 100_000},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )

    assert result.returncode == 1
    assert words in result.stderr.replace(str(file), "")
