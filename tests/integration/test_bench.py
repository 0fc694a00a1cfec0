"""The benchmark moves real messages, and notices when a contestant does not. Nothing is timed."""

import json
import sys
from xml.etree import ElementTree

import pytest

from bench import report
from bench.load import Program
from bench.programs import CEILING
from bench.runner import Outcome, Plan, run_scenario
from bench.scenario import Scenario, rates
from bench.scenarios import all_scenarios
from bench.transfer import consumer, publisher

SCENARIOS = {scenario.name: scenario for scenario in all_scenarios()}
SMALL = Plan(rounds=1, scale=0.01, quick=True, build=False)


def pretender(*, messages="count", before="pass"):
    """Speaks the protocol, and runs `before` in place of moving messages."""
    script = f"""
import json, sys, pika
flags = dict(flag[2:].split("=", 1) for flag in sys.argv[1:])
channel = pika.BlockingConnection(pika.URLParameters(flags["dsn"])).channel()
print("ready", flush=True)
for count in map(int, sys.stdin):
    {before}
    size = int(flags["size"]) * (flags["mode"] == "consume")
    print(json.dumps({{"messages": {messages}, "bytes": count * size}}), flush=True)
channel.connection.close()
"""
    return Program([sys.executable, "-c", script])


@pytest.mark.parametrize("name", ["publish", "consume", "request"])
def test_every_contestant_delivers_every_message(broker, name):
    outcome = run_scenario(SCENARIOS[name], broker, SMALL)

    assert outcome.failures == {}
    assert list(outcome.samples) == [each.name for each in SCENARIOS[name].contestants]
    assert len(list(outcome.verdicts())) == len(SCENARIOS[name].comparisons)


@pytest.mark.parametrize(
    ("cheat", "cause"),
    [
        (publisher("cheat", pretender()), "has 0 messages"),
        (consumer("cheat", pretender()), "has 5 messages"),
        (
            consumer("cheat", pretender(before="[channel.basic_get('bench') for _ in range(5)]")),
            "has 5 messages",
        ),
        (publisher("cheat", pretender(messages="count - 1")), "(4, 0) instead of (5, 0)"),
        (publisher("cheat", pretender(before="sys.exit('out of ' + 'luck')")), "out of luck"),
    ],
    ids=["publishes nothing", "consumes nothing", "acks nothing", "falls short", "dies"],
)
def test_a_contestant_that_loses_messages_fails_alone(broker, monkeypatch, cheat, cause):
    monkeypatch.setattr("bench.stage.SECONDS_TO_SETTLE", 0.5)
    scenario = Scenario("test", "", 500, [cheat, publisher("honest", CEILING)], warm_up=0)

    outcome = run_scenario(scenario, broker, SMALL)

    assert cause in outcome.failures["cheat"]
    assert list(outcome.samples) == ["honest"]


def outcome_of_three_rounds():
    comparisons = [rates("a<b", "peer", at_least=0.5), rates("peer", "a<b", at_most=1)]
    samples = {
        "a<b": [{"rate": rate, "app_cpu": 1, "daemon_cpu": 2} for rate in (900, 3000, 1000)],
        "peer": [{"rate": 2000, "app_cpu": 4}] * 3,
    }
    return Outcome(Scenario("publish", "A test", 1, [], comparisons), samples)


def test_targets_are_judged_on_ratios_of_medians():
    printed = json.dumps(report.as_json([outcome_of_three_rounds()], "", ""))

    judged = json.loads(printed)["scenarios"]["publish"]["comparisons"]
    assert [(each["value"], each["met"]) for each in judged] == [(0.5, True), (2, False)]


def test_writing_the_docs_replaces_only_the_figures(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(f"before\n{report.BEGIN}\nstale\n{report.END}\nafter\n")

    report.write_docs(page, [outcome_of_three_rounds()], "./dev bench", "a machine")

    text = page.read_text()
    assert text.startswith(f"before\n{report.BEGIN}") and text.endswith(f"{report.END}\nafter\n")
    assert "stale" not in text
    assert all(word in text for word in ("./dev bench", "a machine", "1,000", "missed"))
    assert "a<b" in ElementTree.parse(page.with_suffix(".svg")).getroot().itertext()
