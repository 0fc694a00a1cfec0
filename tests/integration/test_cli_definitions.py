"""`sidehare definitions`, imported into a broker and used with exactly its permissions."""

import contextlib
import json

import pika
import pytest
import yaml

from harness import Peer, pb, wait_until
from harness.broker import binary
from harness.command import background, output, receiving, records, run

OPTIONS = {
    "exchange": {"name": "shop", "type": "topic"},
    "exchanges": {
        "audit (all)": {
            "type": "fanout",
            "arguments": {"alternate-exchange": "amq.fanout"},
            "bindings": [{"exchange": "shop", "key": "audit.#"}],
        },
    },
    "queues": {
        "orders+": {
            "type": "quorum",
            "arguments": {"x-dead-letter-exchange": "audit (all)", "x-max-length": 1000},
            "binding_keys": ["order.#"],
            "retry_strategy": {"max_retries": 1, "delay": "50ms"},
        },
        "calls": {},
    },
}


def refusals(broker, user):
    return [line for line in broker.log.splitlines() if f"refused for user '{user}'" in line]


@pytest.fixture(params=[False, True], ids=["auto_setup off", "auto_setup on"])
def restricted(request, broker, namespace, start_daemon, tmp_path):
    """restricted(**top_level_keys) is a daemon in a new virtual host, with a user of its own."""
    auto_setup = request.param
    dsn = broker.dsn(namespace, "secret", namespace)

    def start(failure_options=None, arguments=(), **keys):
        transports = {"main": {"dsn": dsn, "options": {**OPTIONS, "auto_setup": auto_setup}}}
        if failure_options is not None:
            options = {**failure_options, "auto_setup": auto_setup}
            transports["failed"] = {"dsn": dsn, "options": options}
            keys["failure_transport"] = "failed"
        config = {"namespace": "ns", "transports": transports, "default_transport": "main", **keys}
        (tmp_path / "file.yaml").write_text(yaml.safe_dump(config))
        definitions = json.loads(
            output(run("definitions", "-c", tmp_path / "file.yaml", *arguments))
        )
        if auto_setup:
            # The permissions must be enough for the daemon to declare the rest.
            definitions |= {"exchanges": [], "queues": [], "bindings": []}
        (tmp_path / "definitions.json").write_text(json.dumps(definitions))

        broker.add_user(namespace, "secret", configure="^$", write="^$", read="^$")
        broker.ctl("import_definitions", str(tmp_path / "definitions.json"))
        # The import goes on after the command, and ends with the bindings.
        imported = (
            f"rabbit_binding:list_explicit(), element(2, element(2, B)) == {binary(namespace)}"
        )
        wait_until(
            lambda: (
                int(broker.eval(f"length([B || B <- {imported}])")) == len(definitions["bindings"])
            ),
            "the import",
            timeout=90,
        )
        return start_daemon(config)

    yield start
    broker.eval(f'catch rabbit_vhost:delete({binary(namespace)}, <<"tests">>), ok')


@pytest.mark.parametrize(
    "failure_options", [None, {"queues": {"failed": {}}}], ids=["parked queues", "failure queue"]
)
def test_the_permissions_are_enough_and_no_more(restricted, broker, namespace, failure_options):
    daemon = restricted(failure_options)
    output(daemon.cli("publish", "-t", "order.new", "--delay", "100ms", "job"))
    consumer = daemon.consume("orders+")
    for attempt in (1, 2):
        delivery = consumer.next()
        assert delivery.attempt == attempt
        consumer.nack(delivery, reason="broken")
    consumer.cancel()

    (parked,) = records(daemon.cli("parked", "list", "orders+", "--json"))
    assert (parked["body"], parked["reason"], parked["attempts"]) == ("job", "broken", 2)
    assert output(daemon.cli("parked", "replay", "orders+")) == "replayed 1 message\n"
    assert output(daemon.cli("consume", "orders+", "-n1", "--body")) == "job\n"

    with receiving(daemon, "consume", "-e", "audit (all)", "-n1", "--body") as tap:
        daemon.publish(b"seen", type="audit.login")
        assert tap.stdout.read() == b"seen\n"

    server = daemon.consume("calls")
    with background(daemon, "request", "-q", "calls") as caller:
        ids = {"consumer_id": server.id, "delivery_id": server.next().delivery_id}
        daemon.messaging.Reply(pb.ReplyRequest(**ids, message=pb.Message(body=b"pong")))
        assert caller.stdout.read() == b"pong"
    server.cancel()
    assert list(daemon.transport("main").problems) == []
    assert refusals(broker, namespace) == []

    with contextlib.closing(Peer(broker.dsn(namespace, "secret", namespace))) as user:
        for forbidden in (
            lambda: user.declare("orderss"),
            lambda: user.publish("key", exchange="amq.topic"),
        ):
            with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="403"):
                forbidden()


def test_the_permissions_cover_reactive_commons(restricted, broker, namespace):
    daemon = restricted(
        arguments=["--event", "event"], reactive_commons={"app_name": "app", "dlq_retry": True}
    )
    for kind, send in [
        ("event", ["emit"]),
        ("notification", ["notify"]),
        ("command", ["command", "app"]),
        ("query", ["query", "app"]),
    ]:
        reply = ["--reply", "2"] if kind == "query" else []
        with (
            receiving(daemon, "listen", kind, kind, "-n1", "--body", *reply) as listener,
            background(daemon, *send, kind, "1") as sender,
        ):
            assert listener.stdout.read() == b"1\n"
            assert sender.wait() == 0
    assert refusals(broker, namespace) == []
