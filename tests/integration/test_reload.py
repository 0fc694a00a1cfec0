"""SIGHUP."""

import json
import re
import signal
import threading

import pytest
import yaml

from harness import bodies, fails_with, wait_until
from harness.monitor import Monitor

QUICK_EXIT = {"server": {"shutdown_timeout": "0s"}}


def settings_of(daemon):
    return yaml.safe_load(daemon.config_path.read_text())


def options_of(settings):
    return settings["transports"]["main"]["options"]


def reload(daemon, settings, outcome="reloaded"):
    """Returns what the daemon logged."""
    before = len(daemon.log)
    daemon.write_config(settings)
    daemon.signal(signal.SIGHUP)
    wait_until(lambda: outcome in daemon.log[before:], f"{outcome!r} in the log")
    return daemon.log[before:]


def test_new_topology_applies_and_streams_go_on(any_daemon, queue, exchange, unique):
    daemon = any_daemon(queues={queue: {}}, config=QUICK_EXIT)
    daemon.publish(b"before", queue=queue)
    consumer = daemon.consume(queue)
    held = consumer.next()
    settings, added = settings_of(daemon), unique("added")
    options_of(settings)["exchange"] = {"name": exchange, "type": "topic"}
    options_of(settings)["queues"] = {name: {"binding_keys": ["#"]} for name in (queue, added)}

    assert " warn " not in reload(daemon, settings)

    daemon.publish(b"after", type="a.b")
    assert consumer.ack(held) == []
    assert bodies([consumer.next(), daemon.consume(added).next()]) == [b"after", b"after"]
    assert daemon.transport().reconnects == 0


def test_no_publish_fails_while_its_route_moves(amqp_daemon, peer, unique, queue):
    def topology(exchange):
        return {
            "exchange": {"name": unique(exchange), "type": "topic"},
            "queues": {
                **{unique(f"{exchange}{number}"): {} for number in range(10)},
                queue: {"binding_keys": ["#"]},
            },
        }

    daemon = amqp_daemon(**topology("old"), config=QUICK_EXIT)
    settings = settings_of(daemon)
    options_of(settings).update(topology("new"))
    reloading = threading.Thread(target=reload, args=(daemon, settings))

    reloading.start()
    while reloading.is_alive():
        daemon.publish(type="t")
    peer.drain(queue)

    daemon.publish(type="t")
    assert peer.get(queue).method.exchange == unique("new")


def test_what_leaves_the_file_stays_on_the_broker(amqp_daemon, peer, exchange, queue, unique):
    daemon = amqp_daemon(
        exchange={"name": exchange},
        queues={queue: {"binding_keys": ["key"]}, unique("own"): {"exclusive": True}},
        config=QUICK_EXIT,
    )
    settings = settings_of(daemon)
    del options_of(settings)["exchange"], options_of(settings)["queues"]

    reload(daemon, settings)

    peer.publish("key", b"still bound", exchange)
    assert peer.get(queue).body == b"still bound"
    assert peer.has_queue(unique("own"))


def test_a_reload_in_an_outage_is_declared_afterwards(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(config=QUICK_EXIT)
    proxy.refuse()
    daemon.wait_ready(False)
    settings = settings_of(daemon)
    options_of(settings)["queues"] = {queue: {}}

    reload(daemon, settings)
    proxy.resume()

    daemon.wait_ready()
    assert peer.has_queue(queue)


def test_routes_and_new_transports_apply(daemon_on):
    daemon = daemon_on("in-memory://", config=QUICK_EXIT)
    settings = settings_of(daemon) | {"routing": {"audit.#": "new"}, "default_transport": "main"}
    settings["transports"]["new"] = {"dsn": "in-memory://"}

    reload(daemon, settings)

    daemon.publish(type="audit.login")
    assert (daemon.transport("main").published, daemon.transport("new").published) == (0, 1)


def test_retry_settings_reach_an_open_stream(daemon_on):
    daemon = daemon_on("in-memory://", config=QUICK_EXIT)
    daemon.publish(queue="q")
    consumer = daemon.consume("q")
    settings = settings_of(daemon)
    settings["transports"]["main"]["retry_strategy"] = {"max_retries": 0}

    reload(daemon, settings)

    consumer.nack(consumer.next())
    assert (daemon.transport().retried, daemon.transport().parked) == (0, 1)


def test_log_settings_apply(daemon_on):
    daemon = daemon_on("in-memory://", config={**QUICK_EXIT, "log": {"level": "error"}})
    assert daemon.log == ""

    logged = reload(daemon, settings_of(daemon) | {"log": {"level": "info", "format": "json"}})

    assert json.loads(logged)["message"] == "reloaded"


def test_middleware_and_its_schemas_apply(daemon_on, tmp_path):
    daemon, schema = daemon_on("in-memory://", config=QUICK_EXIT), tmp_path / "schema.json"
    settings = settings_of(daemon) | {
        "buses": {"default": {"middleware": ["validator"]}},
        "middleware": {"validator": {"schemas": {"t": str(schema)}}},
    }
    schema.write_text('{"type": "array"}')
    reload(daemon, settings)
    with fails_with("INVALID_ARGUMENT"):
        daemon.publish(b"{}", type="t")

    schema.write_text("{broken")
    assert "schema.json" in reload(daemon, settings, "not reloaded")
    daemon.publish(b"[]", type="t")

    schema.write_text('{"type": "object"}')
    reload(daemon, settings)
    daemon.publish(b"{}", type="t")


def test_a_removed_bus_stays_while_a_stream_uses_it(daemon_on):
    daemon = daemon_on("in-memory://", config={**QUICK_EXIT, "buses": {"used": None, "idle": None}})
    consumer = daemon.consume("q", bus="used")

    logged = reload(daemon, settings_of(daemon) | {"buses": {}})

    assert re.findall(r'restart key="(.*)"', logged) == ["buses.used"]
    daemon.publish(queue="q")
    assert consumer.next().attempt == 1
    with fails_with("NOT_FOUND"):
        daemon.publish(queue="q", bus="idle")


@pytest.mark.parametrize("fault", ["value", "syntax", "absent"])
def test_a_bad_file_changes_nothing_and_says_why(daemon_on, fault):
    monitor = Monitor()
    server = {**QUICK_EXIT["server"], "http": monitor.address}
    daemon = daemon_on("in-memory://", queues={"q": {}}, config={"server": server})
    good, bad = settings_of(daemon), settings_of(daemon)
    options_of(bad).update(queues={"new": {}}, reply_timeout="30")

    if fault == "absent":
        daemon.config_path.unlink()
        daemon.signal(signal.SIGHUP)
    else:
        reload(daemon, bad if fault == "value" else "transports: [", "not reloaded")

    cause = {"value": "reply_timeout", "syntax": "sidehare.yaml:", "absent": "No such file"}
    daemon.wait_log(cause[fault])
    daemon.publish(queue="q")
    with fails_with("FAILED_PRECONDITION"):
        daemon.publish(queue="new")
    assert monitor.metrics()["sidehare_reload_failed"] == 1
    reload(daemon, good)
    assert monitor.metrics()["sidehare_reload_failed"] == 0


def test_what_needs_a_restart_is_named_and_the_rest_applies(broker, start_daemon, queue):
    monitor = Monitor()
    transports = {"main": {"dsn": broker.dsn()}, "gone": {"dsn": "in-memory://"}}
    server = {**QUICK_EXIT["server"], "http": monitor.address}
    daemon = start_daemon({"transports": transports, "server": server})
    original, settings = settings_of(daemon), settings_of(daemon)
    settings["namespace"] += "2"
    settings["server"]["max_message_size"] = "1KiB"
    changed = {"dsn": broker.dsn(password="rotated"), "options": {"queues": {queue: {}}}}
    settings["transports"] = {"main": changed}

    for _ in range(2):
        assert re.findall(r'restart key="([\w.]*)', reload(daemon, settings)) == [
            "namespace",
            "server.max_message_size",
            "transports.gone",
            "transports.main.dsn",
        ]

    assert "rotated" not in daemon.log
    daemon.publish(bytes(2048), queue=queue)
    daemon.publish(queue="q", transport="gone")
    assert monitor.metrics()["sidehare_restart_needed"] == 1
    assert "restart" not in reload(daemon, original)
    assert monitor.metrics()["sidehare_restart_needed"] == 0


def test_the_last_of_many_quick_reloads_wins(amqp_daemon, peer, unique):
    daemon = amqp_daemon(config=QUICK_EXIT)
    settings = settings_of(daemon)

    for number in range(20):
        options_of(settings)["queues"] = {unique(f"q{number}"): {}}
        daemon.write_config(settings)
        daemon.signal(signal.SIGHUP)

    wait_until(lambda: peer.has_queue(unique("q19")))
    daemon.wait_ready()
