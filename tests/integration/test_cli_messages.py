"""sidehare publish, consume and request."""

import base64
import json
import os
import pty
import signal
import subprocess

import pytest

from harness import BINARY, PATIENCE, pb, wait_until
from harness.command import background, error, output, receiving, records


@pytest.fixture
def queue(unique):
    return unique("q")


@pytest.fixture
def daemon(amqp_daemon, unique, queue):
    return amqp_daemon(
        exchange={"name": unique("x"), "type": "topic"},
        queues={queue: {"binding_keys": ["order.#"]}},
    )


def fill(daemon, queue, count, width=1):
    lines = [f"{n:0{width}}".encode() for n in range(count)]
    output(daemon.cli("publish", "-q", queue, stdin=b"\n".join(lines)))
    return lines


def left_in(peer, queue, count):
    wait_until(lambda: peer.consumers(queue) == 0 and peer.depth(queue) == count, f"{count} left")
    return peer.drain(queue)


def test_publish_sets_the_properties_and_prints_the_id(daemon, peer, queue):
    options = ["-t", "order.new", "-H", "a=1=2", "-H", 'n:={"k":[1,true]}', "--ttl", "1m"]
    options += ["--priority", "3", "--transient", "--content-type", "text/x", "--reply-to", "r"]
    printed = output(daemon.cli("publish", *options, "héllo"))

    method, properties, body = peer.get(queue)
    assert (method.routing_key, body.decode()) == ("order.new", "héllo")
    assert properties.message_id == printed.strip()
    assert properties.headers == {"a": "1=2", "n": {"k": [1, True]}}
    assert (properties.expiration, properties.priority, properties.reply_to) == ("60000", 3, "r")
    assert (properties.content_type, properties.delivery_mode == 2) == ("text/x", False)


@pytest.mark.parametrize("body", ["", "[a,b]", "consume", '"quoted"', "-5"])
def test_an_odd_argument_is_the_body_as_it_is(daemon, peer, queue, body):
    output(daemon.cli("publish", "-q", queue, body, stdin=b"not this"))
    assert peer.get(queue).body == body.encode()


def test_a_large_binary_file_crosses_unchanged(daemon, queue, tmp_path):
    body = b"\xff\r\n" + os.urandom(6 << 20)
    (tmp_path / "body").write_bytes(body)
    output(daemon.cli("publish", "-q", queue, "-f", str(tmp_path / "body")))
    output(daemon.cli("publish", "-q", queue, "-f", "-", stdin=b"a\nb\n"))

    large, small = records(daemon.cli("consume", queue, "-n", "2", "--json"))
    assert base64.b64decode(large["body_base64"]) == body
    assert small["body"] == "a\nb\n"


def test_lines_arrive_once_and_in_order(daemon, queue):
    lines = fill(daemon, queue, 12000)
    printed = output(daemon.cli("consume", queue, "-n", "12000", "--body"))
    assert printed.encode().splitlines() == lines


def test_a_line_is_published_before_the_input_ends(daemon, peer, queue):
    with background(daemon, "publish", "-q", queue) as publisher:
        publisher.stdin.write(b"now\n")
        publisher.stdin.flush()
        assert peer.get(queue).body == b"now"


@pytest.mark.parametrize("mebibytes", [17, 40], ids=["past the daemon's limit", "past gRPC's"])
def test_a_line_that_is_too_large_fails_alone(daemon, peer, queue, mebibytes):
    result = daemon.cli("publish", "-q", queue, stdin=b"a\n" + b"x" * (mebibytes << 20) + b"\nb")
    assert "line 2: " in error(result)
    assert result.stdout == b"published 2 messages\n"
    assert [message.body for message in peer.drain(queue)] == [b"a", b"b"]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["publish", "-t", "nobody.listens", "x"], 1, "FAILED_PRECONDITION"),
        (["publish", "-f", "/no/such/file"], 1, "No such file"),
        (["publish", "-f", "/"], 1, "Is a directory"),
        (["publish", "-H", "colon: value", "x"], 1, "NAME=TEXT"),
        (["publish", "-H", "n:=oops", "x"], 1, "not JSON"),
        (["publish", "--id", "same"], 1, "every line"),
        (["publish", "--delay", "30", "x"], 2, "30s"),
        (["publish", "-t", b"\xff", "x"], 2, "UTF-8"),
        (["publish", "-q", "a", "-k", "b", "x"], 2, "excludes"),
        (["consume", "no-such-queue"], 1, "NOT_FOUND"),
        (["consume"], 2, "QUEUE"),
        (["consume", "q", "-n", "0"], 2, "--count"),
        (["request", "-t", "nobody.listens"], 1, "FAILED_PRECONDITION"),
    ],
)
def test_a_mistake_is_named(daemon, arguments, code, words):
    assert words in error(daemon.cli(*arguments), code)


def test_a_delayed_message_arrives_through_a_wait_queue(daemon, peer, queue, namespace):
    output(daemon.cli("publish", "-q", queue, "--delay", "1100ms", "late"))
    assert peer.get(queue).body == b"late"
    assert peer.has_queue(f"{namespace}.wait.1000")


@pytest.mark.parametrize("count", [1, 300])
def test_count_leaves_the_other_messages_untouched(daemon, peer, queue, count):
    lines = fill(daemon, queue, count + 5)
    assert len(records(daemon.cli("consume", queue, "-n", str(count), "--json"))) == count
    rest = left_in(peer, queue, 5)
    assert [message.body for message in rest] == lines[count:]
    assert not any(message.method.redelivered for message in rest)


def test_what_head_does_not_read_stays_in_the_queue(daemon, peer, queue):
    lines = fill(daemon, queue, 50)
    with background(daemon, "consume", queue, "--body") as consumer:
        head = subprocess.run(["head", "-3"], stdin=consumer.stdout, capture_output=True)
        consumer.stdout.close()
        assert consumer.wait(PATIENCE) == 141
    assert head.stdout.splitlines() == lines[:3]
    assert [message.body for message in left_in(peer, queue, 47)] == lines[3:]


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_nothing_is_acked_if_the_output_cannot_be_written(daemon, peer, queue, redirection):
    fill(daemon, queue, 3)
    script = ["sh", "-c", f'"$0" consume "$1" {redirection}', BINARY, queue]
    result = subprocess.run(script, env=daemon.env, capture_output=True, timeout=PATIENCE)
    assert "cannot write" in error(result)
    assert len(left_in(peer, queue, 3)) == 3


def test_ctrl_c_acks_what_was_read_even_while_the_pipe_is_full(daemon, peer, queue):
    lines = fill(daemon, queue, 4, width=100_000)
    with background(daemon, "consume", queue, "--body") as consumer:
        assert consumer.stdout.readline().strip() == lines[0]
        consumer.send_signal(signal.SIGINT)
        assert consumer.wait(PATIENCE) == 0
    assert [message.body for message in left_in(peer, queue, 3)] == lines[1:]


def test_a_reader_may_wait_for_the_exit(daemon, peer, queue):
    lines = fill(daemon, queue, 3)
    with background(daemon, "consume", queue, "--body", "-n", "3") as consumer:
        assert consumer.wait(PATIENCE) == 0
        assert consumer.stdout.read().splitlines() == lines
    assert left_in(peer, queue, 0) == []


@pytest.mark.parametrize("style", [[], ["--json"], ["--body"]])
def test_no_control_code_reaches_a_terminal(daemon, peer, queue, style):
    codes = "\x1b[2J\x9b\x07"
    peer.publish(queue, codes.encode(), type=codes, headers={codes: codes})
    screen, terminal = pty.openpty()
    with background(daemon, "consume", queue, "-n", "1", *style, stdout=terminal) as consumer:
        assert consumer.wait(PATIENCE) == 0
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert r"\u001b[2J\u009b\u0007" in shown
    assert not set(shown) & set("\x1b\x9b\x07")


def test_consuming_from_an_exchange_takes_nothing_from_its_queues(daemon, peer, unique, queue):
    with receiving(daemon, "consume", "-e", unique("x"), "-n", "1") as tap:
        daemon.publish(b"copy", type="order.new")
        printed = tap.stdout.read()
    assert b"routing_key: order.new\n" in printed
    assert printed.endswith(b"body: copy\n\n")
    assert peer.get(queue).body == b"copy"


def test_publish_and_consume_outlive_a_killed_daemon(daemon, queue):
    lines = [b"%d" % n for n in range(6000)]
    with background(daemon, "publish", "-q", queue) as publisher:
        publisher.stdin.write(b"\n".join(lines[:3000]) + b"\n")
        publisher.stdin.flush()
        wait_until(lambda: daemon.transport().published > 0, "the first confirm")
        with receiving(daemon, "consume", queue, "--json") as consumer:
            daemon.restart()
            printed, _ = publisher.communicate(b"\n".join(lines[3000:]), PATIENCE)
            assert (publisher.returncode, printed) == (0, b"published 6000 messages\n")
            ids = {}
            while len(ids) < len(lines):
                record = json.loads(consumer.stdout.readline())
                assert ids.setdefault(record["body"], record["message_id"]) == record["message_id"]


def test_publishes_fail_as_unsent_if_the_daemon_stays_away(daemon, peer, queue):
    with background(daemon, "publish", "-q", queue, "--timeout", "2s") as publisher:
        publisher.stdin.write(b"first\n")
        publisher.stdin.flush()
        peer.get(queue)
        daemon.stop()
        printed, said = publisher.communicate(b"second\n", PATIENCE)
    assert (publisher.returncode, printed) == (1, b"published 1 message\n")
    assert b"line 2: " in said


def test_a_publish_to_a_frozen_daemon_ends_with_an_unknown_outcome(daemon, peer, queue):
    with background(daemon, "publish", "-q", queue, "--timeout", "2s") as publisher:
        publisher.stdin.write(b"first\n")
        publisher.stdin.flush()
        peer.get(queue)
        daemon.signal(signal.SIGSTOP)
        try:
            _, said = publisher.communicate(b"second\n", PATIENCE)
        finally:
            daemon.signal(signal.SIGCONT)
    assert b"line 2: DEADLINE_EXCEEDED" in said


def test_a_stream_resumes_at_its_offset_after_the_daemon_restarts(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {"type": "stream"}})
    fill(daemon, queue, 3)
    with receiving(daemon, "consume", queue, "--offset", "1", "--body") as consumer:
        assert [consumer.stdout.readline() for _ in range(2)] == [b"1\n", b"2\n"]
        daemon.kill()
        peer.publish(queue, b"meanwhile")
        daemon.start()
        assert consumer.stdout.readline() == b"meanwhile\n"


def test_a_message_forwarded_from_a_stream_does_not_stop_a_consumer_reopening(daemon, peer, queue):
    peer.publish(queue, b"forwarded", headers={"x-stream-offset": 5})
    with receiving(daemon, "consume", queue, "--body") as consumer:
        assert consumer.stdout.readline() == b"forwarded\n"
        wait_until(lambda: daemon.transport().acked == 1, "the ack")
        daemon.restart()
        peer.publish(queue, b"later")
        assert b"later\n" in iter(consumer.stdout.readline, b"")


def test_request_prints_the_reply_as_it_is(daemon, peer, queue):
    with background(daemon, "request", "-q", queue, "ping") as caller:
        _, asked, body = peer.get(queue)
        peer.publish(asked.reply_to, body + b"\xff", correlation_id=asked.correlation_id)
        assert caller.communicate(timeout=PATIENCE) == (b"ping\xff", b"")


def test_request_fails_with_the_responders_error_or_its_timeout(daemon, queue):
    server = daemon.consume(queue)
    with background(daemon, "request", "-q", queue) as caller:
        ids = {"consumer_id": server.id, "delivery_id": server.next().delivery_id}
        daemon.messaging.Reply(pb.ReplyRequest(**ids, error="out of \x1bstock"))
        assert rb"out of \u001bstock" in caller.communicate(timeout=PATIENCE)[1]
        assert caller.returncode == 1
    assert "DEADLINE_EXCEEDED" in error(daemon.cli("request", "-q", queue, "--timeout", "200ms"))
    server.cancel()
