"""Writes a run's figures, as report.as_json gives them, into the manual and the README."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.chart import CHARTED, chart
from bench.report import number
from bench.scenario import TARGETS

BEGIN, END = "<!-- figures: begin -->", "<!-- figures: end -->"
SIDES = ("publish", "consume")
SIDE = re.compile(r"[- ]?\b(publish|consume)\b-?")

# The README's rows: their words, and the scenario and the comparison that fill them.
HEADLINES = [
    ("Rate through the daemon, against the leanest direct client", "", "rate: sidehare / ceiling"),
    ("The daemon's CPU, against rabbitmq-c's", "", "daemon CPU / rabbitmq-c's"),
    ("The application's CPU, against pika", "python", "app CPU: sidehare / pika"),
    ("… against amqp091-go", "go", "app CPU: sidehare / amqp091-go"),
    ("… against amqplib", "node", "app CPU: sidehare / amqplib"),
    ("… against the Java amqp-client", "java", "app CPU: sidehare / amqp-client"),
]

Run = Mapping[str, Any]


@dataclass(frozen=True)
class Result:
    """A comparison, with its side taken out of its names so that both sides share a row."""

    scenario: str
    label: str
    side: str
    of: str
    over: str
    is_rate: bool
    is_total_cpu: bool
    value: float
    target: str
    goal: str
    met: bool | None


def sideless(name: str) -> str:
    return SIDE.sub(lambda found: "-" if found[0].count("-") == 2 else "", name)


def results(run: Run) -> Iterator[Result]:
    for name, scenario in run["scenarios"].items():
        for each in scenario["comparisons"]:
            side = SIDE.search(f"{name} {each['label']}")
            metrics = [metric for _, metric in each["of"]]
            yield Result(
                scenario=sideless(name),
                label=sideless(each["label"]),
                side=side[1] if side else "",
                of=sideless(each["of"][0][0]),
                over=sideless(each["over"][0][0]) if each["over"] else "",
                is_rate=metrics == ["rate"],
                is_total_cpu=metrics == ["app_cpu", "daemon_cpu"],
                **{key: each[key] for key in ("value", "target", "goal", "met")},
            )


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))


def title(scenario: str) -> str:
    return f"`{scenario}`" if scenario else "standard"


def measured(row: Iterable[Result]) -> str:
    def one(result: Result) -> str:
        text = number(result.value)
        return f"{result.side} {f'**{text}**' if result.met is False else text}".strip()

    return ", ".join(map(one, row))


def targets(run: Run) -> str:
    rows = defaultdict(list)
    judged = [each for each in results(run) if each.goal]
    for each in sorted(judged, key=lambda each: (not each.target, each.target)):
        target = f"{each.target} {TARGETS[each.target]}" if each.target else "Other"
        rows[target, title(each.scenario), each.label].append(each)
    return table(
        ["Target", "Scenario", "Comparison", "Goal", "Measured"],
        (
            [*key, ", ".join(dict.fromkeys(each.goal for each in row)), measured(row)]
            for key, row in rows.items()
        ),
    )


def others(run: Run) -> str:
    rows = defaultdict(list)
    for each in results(run):
        if not each.goal and (each.is_rate or each.is_total_cpu):
            case = "" if each.of == "sidehare" else f": {each.of}"
            if each.scenario == "size-random":
                case = (
                    f": {run['scenarios'][each.scenario]['description'].split(', at ')[0].lower()}"
                )
            rows[title(each.scenario) + case, each.over].append(each)
    return table(
        ["Scenario", "Against", "Rate", "App + daemon CPU"],
        (
            [
                *key,
                measured(each for each in row if each.is_rate),
                measured(each for each in row if each.is_total_cpu),
            ]
            for key, row in rows.items()
        ),
    )


def headlines(run: Run) -> str:
    found = {(each.scenario, each.label, each.side): each.value for each in results(run)}
    rows = [
        [words, *(f"{found[scenario, label, side]:.2f} \N{MULTIPLICATION SIGN}" for side in SIDES)]
        for words, scenario, label in HEADLINES
        if all((scenario, label, side) in found for side in SIDES)
    ]
    text = table(["", "Publish", "Consume"], rows)
    memory, start = found.get(("idle", "daemon MB", "")), found.get(("start", "ms to ready", ""))
    if memory and start:
        text += f"\n\nAt rest the daemon takes {memory:.0f} MB. It is ready in {start:.0f} ms."
    return text


def replace_figures(page: Path, *parts: str) -> None:
    text = page.read_text()
    before, after = text[: text.index(BEGIN)], text[text.index(END) :]
    page.write_text(before + "\n\n".join([BEGIN, *parts, after]))


def write_docs(root: Path, run: Run) -> None:
    """Replaces the chart, and what the two pages have between their markers."""
    scenarios = run["scenarios"]
    parts = [f"Measured with `{run['command']}` on {run['machine']}."]
    if failed := [
        f"{who} in `{name}`" for name in scenarios for who in scenarios[name]["failures"]
    ]:
        parts.append(f"Failed, and so left out: {', '.join(failed)}.")

    picture = root / "docs/performance.svg"
    medians = {name: scenarios.get(name, {}).get("medians") for name in CHARTED}
    if charted := {name: group for name, group in medians.items() if group}:
        picture.write_text(chart(charted))
        parts.append(f"![Rate and CPU per message, beside direct clients]({picture.name})")
    else:
        picture.unlink(missing_ok=True)

    parts += [
        "### Targets",
        "A figure in **bold** misses its goal. `./dev bench --list` describes each scenario;"
        ' here a `publish` and a `consume` one share a row, and the plain pair is "standard".',
        targets(run),
        "### Other cases",
        "Both columns are ratios. The other side wins at a rate below 1, and at CPU above 1.",
        others(run),
    ]
    replace_figures(picture.with_suffix(".md"), *parts)
    replace_figures(root / "README.md", headlines(run))
