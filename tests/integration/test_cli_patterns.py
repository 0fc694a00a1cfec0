"""sidehare emit, notify, command, query and listen."""

import json

import pytest

from harness import PATIENCE
from harness.command import background, error, output, receiving, records


@pytest.fixture
def app(unique):
    return unique("app")


@pytest.fixture
def daemon(amqp_daemon, unique, app):
    section = {"app_name": app, "domain_events_exchange": unique("events")}
    return amqp_daemon(config={"reactive_commons": section})


@pytest.mark.parametrize(("kind", "verb"), [("event", "emit"), ("notification", "notify")])
def test_data_reaches_a_listener_byte_for_byte(daemon, kind, verb):
    data = '{"z":123456789012345678901234567890,"a":"é"}'
    with receiving(daemon, "listen", kind, "user.*", "other", "-n1", "--json") as listener:
        sent_id = output(daemon.cli(verb, "user.created", data, "-H", "tenant=a")).strip()
        line = listener.stdout.read().decode()
    assert line.endswith(f'"data":{data}}}\n')
    record = json.loads(line)
    assert (record["name"], record["matched"], record["id"]) == ("user.created", "user.*", sent_id)
    assert record["headers"]["tenant"] == "a"


def test_a_command_waits_for_its_listener(daemon, app, tmp_path):
    with receiving(daemon, "listen", "command", "ship", "-n1", "--body") as listener:
        output(daemon.cli("command", app, "ship"))
        assert listener.stdout.read() == b"null\n"

    (tmp_path / "data.json").write_bytes(b'\xef\xbb\xbf{\r\n"id": 7\r\n}\r\n')
    output(daemon.cli("command", app, "ship", "-f", str(tmp_path / "data.json"), "--delay", "50ms"))
    (record,) = records(daemon.cli("listen", "command", "ship", "-n1", "--json"))
    assert (record["data"], record["source"]) == ({"id": 7}, app)


def test_a_query_gets_the_listeners_reply(daemon, app):
    with (
        receiving(daemon, "listen", "query", "price", "-n1", "--reply", '{"eur":3}') as listener,
        background(daemon, "query", app, "price", '"tea"') as caller,
    ):
        assert b'data: "tea"\n' in listener.stdout.read()
        assert caller.communicate(timeout=PATIENCE) == (b'{"eur":3}\n', b"")


def test_cloud_events_and_raw_bodies(daemon):
    event = {"specversion": "1.0", "type": "user.left", "id": "e1", "source": "/users"}
    with receiving(daemon, "listen", "event", "user.*", "-n2", "--json") as listener:
        sent = daemon.cli("emit", "--cloud-event", "-f", "-", stdin=json.dumps(event).encode())
        assert output(sent) == "e1\n"
        output(daemon.cli("emit", "user.photo", b"\xff", "--raw", "--content-type", "image/png"))
        cloud, raw = map(json.loads, listener.stdout)
    assert (cloud["name"], cloud["data"], cloud["cloud_event"]) == ("user.left", event, True)
    assert (raw["name"], raw["body_base64"]) == ("user.photo", "/w==")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["emit", "name", "not json"], 1, "JSON"),
        (["emit"], 1, "name"),
        (["command", "nobody", "name"], 1, "FAILED_PRECONDITION"),
        (["listen", "query", "name"], 1, "--reply"),
        (["listen", "query", "name", "--reply", "{"], 1, "not JSON"),
        (["listen", "event", "name", "--reply", "1"], 1, "only a query"),
        (["listen", "rumour", "name"], 2, "notification"),
    ],
)
def test_a_mistake_is_named(daemon, arguments, code, words):
    assert words in error(daemon.cli(*arguments), code)
