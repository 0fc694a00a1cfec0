"""/healthz, /readyz and /metrics, what deploy/monitoring makes of them, and the log."""

import contextlib
import json
import re
import socket
import subprocess

import grpc
import pytest
import yaml

from harness import PATIENCE, fails_with, pb, publish_request, wait_until
from harness.daemon import ROOT
from harness.monitor import Monitor

MONITORING = ROOT / "deploy/monitoring"


@pytest.fixture
def monitor():
    return Monitor()


@pytest.fixture
def monitored(monitor):
    return {"server": {"http": monitor.address, "shutdown_timeout": "0s"}}


def promtool(*arguments, stdin=""):
    command = [ROOT / "dev", "promtool", *arguments]
    result = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def of_main(monitor):
    """The samples of the transport "main", by short names such as "publishes_total confirmed"."""
    found = (
        (re.fullmatch(r'sidehare_(\w+)\{transport="main"(?:,\w+="(.*)")?\}', name), value)
        for name, value in monitor.metrics().items()
    )
    return {" ".join(filter(None, name.groups())): value for name, value in found if name}


def test_probes_follow_an_outage(proxied_daemon, proxy, monitor, monitored, queue):
    daemon = proxied_daemon(queues={queue: {}}, config=monitored)
    daemon.consume(queue)
    assert monitor.get("/readyz") == (200, "application/json", '{"ready":true,"reasons":[]}\n')

    proxy.refuse()
    daemon.wait_problem("refused")
    waiting = daemon.publish_later(bytes(1000), queue=queue)
    wait_until(lambda: of_main(monitor)["unconfirmed_publishes"] == 1)
    page, down = monitor.get("/readyz"), of_main(monitor)
    assert (page.status, monitor.get("/healthz").status) == (503, 200)
    assert re.match("main: .*refused", json.loads(page.text)["reasons"][0])
    assert (down["transport_connected"], down["stalled_consumers"]) == (0, 1)
    assert down["buffered_bytes"] > 1000
    assert monitor.metrics()["sidehare_ready"] == 0

    proxy.resume()
    waiting.result()
    wait_until(lambda: monitor.get("/readyz").status == 200)
    up = of_main(monitor)
    assert (up["transport_connected"], up["reconnects_total"], up["buffered_bytes"]) == (1, 1, 0)


def test_a_broker_alarm_shows(own_broker, daemon_on, monitor, monitored, queue):
    daemon = daemon_on(own_broker.dsn(), queues={queue: {}}, config=monitored)

    with own_broker.alarm():
        blocked = daemon.publish_later(queue=queue)
        wait_until(lambda: of_main(monitor)["transport_blocked"] == 1)
        assert "blocked" in monitor.get("/readyz").text

    blocked.result()
    wait_until(lambda: of_main(monitor)["transport_blocked"] == 0)


def test_readyz_fails_in_a_shutdown(daemon_on, monitor):
    daemon = daemon_on("in-memory://", config={"server": {"http": monitor.address}})
    daemon.publish(queue="q")
    consumer = daemon.consume("q")
    consumer.next()

    daemon.process.terminate()

    wait_until(lambda: "shutting down" in monitor.get("/readyz").text)
    assert (monitor.get("/readyz").status, monitor.get("/healthz").status) == (503, 200)
    daemon.kill()


def test_metrics_count_what_happened(amqp_daemon, monitor, monitored, queue):
    daemon = amqp_daemon(queues={queue: {}}, config=monitored)
    series = set(monitor.metrics())
    requests = [publish_request(queue=name) for name in [queue] * 6 + [f"{queue}-absent"]]
    assert daemon.publish_batch(requests) == {6: "FAILED_PRECONDITION"}
    with fails_with("NOT_FOUND"):
        daemon.publish(transport="absent")
    consumer = daemon.consume(queue)
    acked, retried, parked, discarded, requeued, _ = consumer.take(6)
    consumer.ack(acked)
    consumer.nack(retried, delay={"seconds": 3600})
    consumer.nack(parked, action=pb.NACK_ACTION_PARK)
    consumer.nack(discarded, action=pb.NACK_ACTION_DISCARD)
    consumer.nack(requeued, action=pb.NACK_ACTION_REQUEUE)
    consumer.next()

    main, everything = of_main(monitor), monitor.metrics()

    buckets = [main.pop(name) for name in list(main) if "_bucket" in name]
    assert buckets == sorted(buckets)
    assert buckets[-2:] == [6, 6]
    assert 0 < main.pop("confirm_latency_seconds_sum") < 6 * PATIENCE
    assert {name: value for name, value in main.items() if value} == {
        "transport_connected": 1,
        "publishes_total confirmed": 6,
        "publishes_total unroutable": 1,
        "confirm_latency_seconds_count": 6,
        "consumers": 1,
        "deliveries_total": 7,
        "settlements_total acked": 1,
        "settlements_total requeued": 1,
        "settlements_total discarded": 1,
        "retries_total": 1,
        "parked_total": 1,
        "unsettled_deliveries": 2,
    }
    assert everything['sidehare_publishes_total{transport="",outcome="not_found"}'] == 1
    assert everything["sidehare_unsettled_bytes"] > 0
    assert set(everything) == series, "calls must not add series"


def test_promtool_accepts_the_metrics_whatever_a_transport_is_called(
    start_daemon, monitor, monitored
):
    daemon = start_daemon({**monitored, "transports": {'a"\\\n}é': {"dsn": "in-memory://"}}})
    daemon.publish(queue="q")

    page = monitor.get("/metrics")

    assert page.content_type.startswith("text/plain; version=0.0.4")
    assert r'transport="a\"\\\n}é"' in page.text
    promtool("check", "metrics", stdin=page.text)


def test_each_alert_fires_when_it_should():
    promtool("test", "rules", MONITORING / "alerts_test.yaml")

    rules, cases = ((MONITORING / name).read_text() for name in ("alerts.yaml", "alerts_test.yaml"))
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r'alertname="(\w+)"', cases))


def test_queries_and_docs_name_what_exists(daemon_on, monitor, monitored, tmp_path):
    daemon_on("in-memory://", config=monitored)
    page = monitor.get("/metrics").text
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [{"record": "r", "expr": re.sub(r"\$__\w+", "5m", query)} for query in queries]
    (tmp_path / "rules").write_text(yaml.safe_dump({"groups": [{"name": "g", "rules": rules}]}))
    promtool("check", "rules", "--lint=none", tmp_path / "rules")

    def names(text):
        return set(re.findall(r'\b(?:sidehare|process)_\w+|(?<=outcome=)"\w+"', text))

    assert names(" ".join(queries) + (MONITORING / "alerts.yaml").read_text()) <= names(page)
    families = set(re.findall(r"# TYPE (\w+)", page))
    manual = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"`((?:sidehare|process)_\w+)`", manual)) == families


def test_http_answers_odd_requests(daemon_on, monitor, monitored):
    daemon_on("in-memory://", config=monitored)

    def raw(*parts):
        with socket.create_connection(("127.0.0.1", monitor.port), PATIENCE) as client:
            for part in parts:
                client.sendall(part)
                assert monitor.get("/healthz").status == 200
            return client.makefile("rb").read()

    assert monitor.get("/healthz?verbose=1").text == "ok\n"
    assert monitor.get("/absent").status == 404
    assert monitor.get("/metrics", "POST").status == 405
    assert raw(b"HEAD /healthz HTTP/1.0\r\n\r\n").endswith(b"Content-Length: 3\r\n\r\n")
    assert raw(b"GET /heal", b"thz HTTP/1.1\r\n", b"\r\n").endswith(b"ok\n")
    assert raw(b"\x16\x03\x01 not HTTP").startswith(b"HTTP/1.1 400")
    assert raw(b"GET / HTTP/1.1\r\nA: " + b"a" * 20000).startswith(b"HTTP/1.1 431")


def test_stalled_http_clients_hold_up_nobody(daemon_on, monitor, monitored):
    daemon = daemon_on("in-memory://", config=monitored)

    with contextlib.ExitStack() as stack:
        stalled = []
        for _ in range(200):
            stalled.append(
                stack.enter_context(socket.create_connection(("127.0.0.1", monitor.port)))
            )
            stalled[-1].sendall(b"GET /metr")

        assert monitor.get("/healthz").status == 200
        daemon.publish(queue="q")
        # The oldest has made way, and the newest can still finish.
        with contextlib.suppress(ConnectionResetError):
            assert stalled[0].recv(1, socket.MSG_DONTWAIT) == b""
        stalled[-1].sendall(b"ics HTTP/1.1\r\n\r\n")
        assert b"sidehare_ready 1" in stalled[-1].makefile("rb").read()


def test_the_log_is_quiet_at_work_and_brief_in_an_outage(proxied_daemon, proxy, monitored, queue):
    daemon = proxied_daemon(queues={queue: {}}, config={**monitored, "log": {"format": "json"}})
    consumers = [daemon.consume(queue, auto_ack=True) for _ in range(20)]
    daemon.fill(200, queue=queue)

    proxy.refuse()
    daemon.wait_problem("refused")
    for _ in range(10):
        with pytest.raises(grpc.RpcError):
            daemon.publish(queue=queue, timeout=0.05)
    proxy.resume()
    daemon.wait_ready()
    for consumer in consumers:
        consumer.cancel()
    daemon.stop()

    lines = [json.loads(line) for line in daemon.log.splitlines()]
    assert [line["message"] for line in lines if "shutdown_timeout" not in line["message"]] == [
        "listening",
        "serving /healthz, /readyz and /metrics",
        "connected",
        "connection lost; reconnecting",
        "cannot connect; will keep trying",
        "reconnected",
        "shutting down",
    ]
