"""The benchmark moves real messages, and notices when a contestant does not. Nothing is timed."""

import json
import sys
from xml.etree import ElementTree

import pytest

from bench import manual, report
from bench.load import Program
from bench.programs import CEILING
from bench.runner import Outcome, Plan, run_scenario
from bench.scenario import TARGETS, Scenario, rates
from bench.scenarios import all_scenarios
from bench.transfer import consumer, publisher
from harness.daemon import ROOT

pytestmark = pytest.mark.release_build

SCENARIOS = {scenario.name: scenario for scenario in all_scenarios()}
SMALL = Plan(rounds=1, scale=0.01, build=False)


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


@pytest.mark.parametrize(
    "name",
    [
        *("publish", "consume", "request", "patterns", "shuffled-acks", "consumers-10"),
        *("tls-publish", "cli-publish", "cli-consume", "cpp-consume"),
    ],
)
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


def test_the_docs_are_written_from_saved_figures(tmp_path):
    def measured(name, **rates):
        samples = {
            each.name: [{"rate": rates.get(each.name, 1000), "app_cpu": 2, "memory": 20}]
            for each in SCENARIOS[name].contestants
        }
        return Outcome(SCENARIOS[name], samples)

    outcomes = [
        measured("publish", sidehare=960),
        measured("consume", sidehare=700),
        measured("size-16B", **{"sidehare consume": 500}),
        measured("go-publish-singly", sidehare=250),
        Outcome(SCENARIOS["callers"], failures={"sidehare": "it died"}),
    ]
    saved = json.dumps(report.as_json(outcomes, "./dev bench", "a machine"))
    (tmp_path / "docs").mkdir()
    pages = [tmp_path / "README.md", tmp_path / "docs/performance.md"]
    for page in pages:
        page.write_text(f"before\n{manual.BEGIN}\nstale\n{manual.END}\nafter\n")

    manual.write_docs(tmp_path, json.loads(saved))

    readme, figures = (page.read_text() for page in pages)
    for text in (readme, figures):
        assert text.startswith(f"before\n{manual.BEGIN}") and text.endswith(
            f"{manual.END}\nafter\n"
        )
        assert "stale" not in text
    assert "leanest direct client | 0.96 x | 0.70 x |" in readme.replace(
        "\N{MULTIPLICATION SIGN}", "x"
    )
    for expected in (
        "`./dev bench` on a machine",
        "left out: sidehare in `callers`",
        "| S1 Throughput | standard | rate: sidehare / ceiling | ≥ 0.95, ≥ 0.85"
        " | publish 0.960, consume **0.700** |",
        "| `size-16B` | rabbitmq-c | publish 1.00, consume 0.500 | publish 1.00, consume 1.00 |",
        "| `go-singly` | amqp091-go | publish 0.250 | publish 1.00 |",
    ):
        assert expected in figures
    assert "ceiling" in ElementTree.parse(tmp_path / "docs/performance.svg").getroot().itertext()


def test_the_pages_have_their_markers_and_every_target_and_headline_has_a_scenario():
    for page in ("README.md", "docs/performance.md"):
        assert f"{manual.BEGIN}\n" in (ROOT / page).read_text().partition(manual.END)[0]
    comparisons = [(name, each) for name in SCENARIOS for each in SCENARIOS[name].comparisons]
    assert {each.target for _, each in comparisons} == {"", *TARGETS}
    labels = [(manual.sideless(name), each.label) for name, each in comparisons]
    assert all(labels.count(tuple(source)) == 2 for _, *source in manual.HEADLINES)
