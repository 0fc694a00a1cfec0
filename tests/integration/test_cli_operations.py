"""sidehare status, health, queue and parked, and how commands reach the daemon."""

import json
import re
import subprocess

import pytest

from harness import PATIENCE, Daemon, free_port, pb, wait_until
from harness.command import background, error, output, records, run

IN_MEMORY = {"transports": {"main": {"dsn": "in-memory://"}}}


def test_status_shows_totals_and_consumers(start_daemon):
    daemon = start_daemon(IN_MEMORY)
    consumer = daemon.consume("jobs")
    daemon.publish(queue="jobs")
    consumer.next()

    text = output(daemon.cli("status"))
    assert re.search(r"^main +ready +1 +0 +1 +0 ", text, re.M), text
    assert re.search(r"^jobs +main +1 +1$", text, re.M), text
    (status,) = records(daemon.cli("status", "--json"))
    assert {t["name"]: t["published"] for t in status["transports"]}["main"] == 1
    consumer.cancel()


def test_watch_shows_rates_and_outlives_a_restart(start_daemon):
    daemon = start_daemon(IN_MEMORY)

    def rate_seen():
        daemon.publish(queue="jobs")
        transports = json.loads(watcher.stdout.readline())["transports"]
        return any(transport["per_second"]["published"] > 0 for transport in transports)

    with background(daemon, "status", "-w", "--json", "--interval=50ms", "--wait=0") as watcher:
        wait_until(rate_seen, "a rate")
        daemon.kill()
        assert b"UNAVAILABLE" in watcher.stderr.readline()
        daemon.start()
        consumer = daemon.consume("after-the-restart")
        assert any(b"after-the-restart" in line for line in watcher.stdout)
        consumer.cancel()


def test_health_tells_ready_from_live(broker, proxy, daemon_on):
    daemon = daemon_on(broker.dsn(port=proxy.port))
    assert output(daemon.cli("health")) == "ready\n"

    proxy.refuse()
    proxy.cut()
    daemon.wait_ready(False)
    assert 'not ready\ntransport "main": ' in error(daemon.cli("health"))
    assert "is not ready" in output(daemon.cli("status"))
    assert output(daemon.cli("health", "--live")) == "live\n"

    daemon.stop()
    assert daemon.address in error(daemon.cli("health", "--live"))


def test_a_command_waits_for_a_daemon_that_is_starting(start_daemon):
    daemon = start_daemon(IN_MEMORY)
    daemon.stop()
    with background(daemon, "health", "--live", "--wait", "30s") as command:
        with pytest.raises(subprocess.TimeoutExpired):
            command.wait(0.3)
        daemon.start()
        assert command.wait(PATIENCE) == 0


def test_the_socket_is_found_in_the_runtime_folder_or_by_its_path(start_daemon):
    daemon = start_daemon(IN_MEMORY)
    assert output(run("health", env={"XDG_RUNTIME_DIR": str(daemon.folder)})) == "ready\n"
    assert output(run("health", "-a", daemon.folder / "sidehare.sock", env={})) == "ready\n"


def test_tls_with_a_client_certificate_and_a_token(tmp_path):
    cert, key, token = (str(tmp_path / name) for name in ("cert.pem", "key.pem", "token"))
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=daemon"
    make += " -addext subjectAltName=DNS:daemon"
    subprocess.run([*make.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    (tmp_path / "token").write_text("a-long-enough-secret-token\r\n")
    address = f"127.0.0.1:{free_port()}"
    tls = {"cert_file": cert, "key_file": key, "client_ca_file": cert}
    server = {"listen": [address], "tls": tls, "token_file": token}

    with Daemon({**IN_MEMORY, "server": server}, address=address) as daemon:
        keys = ["--ca-file", cert, "--cert-file", cert, "--key-file", key, "--wait=0"]
        right = [*keys, "--server-name", "daemon", "--token-file", token]
        output(daemon.cli("publish", "-q", "jobs", "hello", *right))
        assert "ready_messages: 1" in output(daemon.cli("queue", "info", "jobs", *right))
        assert output(daemon.cli("consume", "jobs", "-n1", "--body", *right)) == "hello\n"
        assert "UNAUTHENTICATED" in error(daemon.cli("status", *right[:-2]))
        assert "UNAVAILABLE" in error(daemon.cli("status", *keys, "--token-file", token))


def test_queue_info_purge_and_delete(amqp_daemon, peer, unique):
    daemon, queue = amqp_daemon(), peer.declare(unique("q"))
    output(daemon.cli("publish", "-q", queue, stdin=b"1\n2\n"))
    counts = records(daemon.cli("queue", "info", queue, "--json"))
    assert counts == [{"ready_messages": 2, "consumers": 0}]
    assert output(daemon.cli("queue", "purge", queue)) == "deleted 2 messages\n"

    peer.publish(queue)
    assert "force" in error(daemon.cli("queue", "delete", queue))
    assert "with 1 message" in output(daemon.cli("queue", "delete", queue, "--force"))
    assert "NOT_FOUND" in error(daemon.cli("queue", "info", queue))


def test_parked_list_replay_and_purge(amqp_daemon, peer, unique):
    queue = unique("q")
    daemon = amqp_daemon(queues={queue: {}})
    assert daemon.cli("parked", "list", queue).stderr == b"nothing is parked\n"
    consumer = daemon.consume(queue)
    for n in range(5):
        daemon.publish(b"%d" % n, queue=queue, message_id=f"id{n}")
        consumer.nack(consumer.next(), action=pb.NACK_ACTION_PARK, reason="no\nstock")
    consumer.cancel()

    def parked(*options):
        listed = records(daemon.cli("parked", "list", queue, "--json", *options))
        return [record["body"] for record in listed]

    assert parked() == list("01234")
    assert "reason: no\n  stock\nattempts: 1\n" in output(daemon.cli("parked", "list", queue))
    assert len(parked("--limit", "2")) == 2

    assert output(daemon.cli("parked", "replay", queue, "--id", "id1")) == "replayed 1 message\n"
    assert peer.get(queue).body == b"1"
    assert "not parked" in error(daemon.cli("parked", "purge", queue, "--id", "id1"))
    assert "not parked" in error(daemon.cli("parked", "purge", queue, "--id", ""))
    assert output(daemon.cli("parked", "purge", queue, "--limit", "1")) == "deleted 1 message\n"
    assert output(daemon.cli("parked", "replay", queue)) == "replayed 3 messages\n"
    assert sorted(message.body for message in peer.drain(queue)) == [b"2", b"3", b"4"]
    assert parked() == []


def test_an_empty_name_lists_what_has_no_queue(amqp_daemon, unique):
    daemon = amqp_daemon()
    output(daemon.cli("publish", "-q", unique("missing"), "--delay", "50ms", "lost"))
    (record,) = wait_until(lambda: records(daemon.cli("parked", "list", "", "--json")))
    assert record["body"] == "lost"


def test_a_slow_replay_reports_progress(broker, proxy, daemon_on, unique):
    queue = unique("q")
    daemon = daemon_on(broker.dsn(port=proxy.port), queues={queue: {}})
    daemon.publish(queue=queue)
    consumer = daemon.consume(queue)
    consumer.nack(consumer.next(), action=pb.NACK_ACTION_PARK)
    consumer.cancel()
    proxy.refuse()
    proxy.cut()
    daemon.wait_ready(False)
    with background(daemon, "parked", "replay", queue) as replay:
        with pytest.raises(subprocess.TimeoutExpired):
            replay.wait(3)
        proxy.resume()
        printed, said = replay.communicate(timeout=PATIENCE)
    assert (printed, said) == (b"replayed 1 message\n", b"replayed 1 message so far\n")
