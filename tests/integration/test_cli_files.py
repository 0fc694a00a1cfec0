"""The commands that read a file and need no daemon, and the help."""

import json
import re

import pytest
import yaml

from harness.command import error, output, run
from harness.daemon import ROOT

DSN = "amqp://app:hunter2@one.invalid/shop"


@pytest.fixture
def on_file(tmp_path):
    def command(name, config, *options):
        text = config if isinstance(config, str) else yaml.safe_dump(config)
        (tmp_path / "file.yaml").write_text(text)
        return run(name, "-c", tmp_path / "file.yaml", *options)

    return command


def one_transport(**options):
    return {"transports": {"main": {"dsn": DSN, "options": options}}}


def names(definitions, section):
    return {(entry["vhost"], entry["name"]) for entry in definitions[section]}


def test_every_command_has_help_and_is_in_the_manual():
    commands = re.findall(r"^  ([a-z]+) ", output(run("--help")), re.M)
    assert {"run", "publish", "listen", "parked"} <= set(commands)
    manual = (ROOT / "docs/cli.md").read_text()
    for command in commands:
        assert f"Usage: sidehare {command}" in output(run(command, "--help"))
        assert f"`{command}" in manual


def test_version_and_usage_errors():
    assert re.fullmatch(r"sidehare \d+\.\d+\.\d+\n", output(run("--version")))
    assert "Usage" in error(run(), 2)
    assert "replay" in error(run("parked"), 2)
    assert "pubish" in error(run("pubish"), 2)
    assert "--config" in error(run("check"), 2)


def test_check_passes_a_good_file_and_prints_its_warnings(on_file):
    result = on_file("check", one_transport(ack_timeout="2h"))
    assert output(result).endswith("is valid\n")
    assert re.search(r"warning: .*consumer_timeout", result.stderr.decode())


@pytest.mark.parametrize("command", ["check", "run", "definitions", "graph"])
def test_a_bad_file_fails_with_its_line(on_file, command):
    assert re.search(
        r"file\.yaml:\d+: .*prefech", error(on_file(command, one_transport(prefech=1)))
    )


def test_check_reads_the_validators_schemas(on_file):
    config = one_transport() | {
        "buses": {"default": {"middleware": ["validator"]}},
        "middleware": {"validator": {"schemas": {"order": "missing.json"}}},
    }
    assert "missing.json" in error(on_file("check", config))


def test_schema_describes_the_files_keys():
    assert "transports" in json.loads(output(run("schema")))["properties"]


def test_the_manuals_graph_is_that_of_its_file(on_file):
    manual = (ROOT / "docs/cli.md").read_text()
    config, graph = re.search(r"```yaml\n(.*?)```.*?```mermaid\n(.*?)```", manual, re.S).groups()
    assert output(on_file("graph", config)) == graph


def test_names_stay_text_in_a_graph(on_file):
    name = 'a"] --> b\x1b<img> `%%{x}%%` #1;'
    config = one_transport(exchange={"name": name}, queues={name: {"binding_keys": [name]}})
    graph = output(on_file("graph", config | {"routing": {name: "main"}}))
    labels = [label.split("<br/>")[0] for label in re.findall(r'"([^"]*)"', graph)]
    assert all(re.fullmatch(r"([a-z-]|\d|#\d+;)+", label) for label in labels)
    shown = [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels]
    assert shown == ["main", *[name.replace("\x1b", r"\u001b")] * 4]


def test_dollars_in_a_graph_begin_no_formula(on_file):
    graph = output(on_file("graph", one_transport(queues={"$$$$x$$$$": {}})))
    assert graph.count("#36;") == 4
    assert "#36;#36;" not in graph


def test_definitions_hold_the_helper_queues_and_no_password(on_file):
    queues = {"jobs": {}, "log": {"type": "stream"}, "mine": {"exclusive": True}}
    result = on_file("definitions", one_transport(queues=queues))
    assert b"hunter2" not in result.stdout + result.stderr
    definitions = json.loads(output(result))

    waits = [50, 100, 250, 500, *(1000 << k for k in range(17))]
    expected = {"jobs", "log", "jobs.parked", "sidehare.parked", "sidehare.due"}
    expected |= {f"sidehare.wait.{ms}" for ms in waits}
    assert names(definitions, "queues") == {("shop", name) for name in expected}
    assert [(entry["user"], entry["vhost"]) for entry in definitions["permissions"]] == [
        ("app", "shop")
    ]


def test_someone_elses_exchange_is_bound_to_but_not_declared(on_file):
    result = on_file(
        "definitions",
        one_transport(
            exchanges={"theirs": {"auto_setup": False}},
            queues={"jobs": {"bindings": [{"exchange": "theirs", "key": "k"}]}},
        ),
    )
    definitions = json.loads(output(result))
    assert definitions["exchanges"] == []
    assert [binding["source"] for binding in definitions["bindings"]] == ["theirs"]
    assert b'exchange "theirs" must exist' in result.stderr


def test_with_several_brokers_one_is_chosen_and_parking_follows_the_failure_transport(on_file):
    config = one_transport(queues={"jobs": {}}) | {"failure_transport": "failed"}
    config["transports"]["failed"] = {"dsn": "amqp://two.invalid/graves"}
    assert '"failed", "main"' in error(on_file("definitions", config))

    def parked_queues(transport):
        definitions = json.loads(output(on_file("definitions", config, "--transport", transport)))
        return {entry for entry in names(definitions, "queues") if entry[1].endswith(".parked")}

    assert parked_queues("main") == set()
    assert parked_queues("failed") == {("graves", "jobs.parked"), ("graves", "sidehare.parked")}


def test_event_bindings_are_asked_for_when_the_daemon_will_make_none(on_file):
    config = one_transport(auto_setup=False)
    assert "reactive_commons" in error(on_file("definitions", config, "--event", "user.*"))
    config["reactive_commons"] = {"app_name": "app"}
    assert b"--event" in on_file("definitions", config).stderr


def test_the_user_can_be_named_or_left_out(on_file, tmp_path):
    def users(*options):
        definitions = json.loads(output(on_file("definitions", config, *options)))
        return [entry["user"] for entry in definitions["permissions"]]

    config = one_transport(username_file="user")
    assert "--user" in error(on_file("definitions", config))
    assert users("--user", "given") == ["given"]
    assert users("--no-permissions") == []
    (tmp_path / "user").write_text("saved\r\n")
    assert users() == ["saved"]
