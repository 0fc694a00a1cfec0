"""Outcomes as Markdown tables and as JSON."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.meter import METRICS
from bench.runner import Outcome
from bench.scenario import Comparison
from harness import Broker


def describe_machine(broker: Broker) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else platform.machine()},"
        f" {memory:.0f} GiB, {platform.freedesktop_os_release()['PRETTY_NAME']},"
        f" RabbitMQ {broker.version_text} on the same machine"
    )


def number(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


def table(head: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """Padded to read in a terminal too. The columns after `text_columns` align right."""
    widths = [max(3, *map(len, column)) for column in zip(head, *rows, strict=True)]
    rule = ["-" * (width - 1) + "-:"[i >= text_columns] for i, width in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.rjust(width) if i >= text_columns else cell.ljust(width)
            for i, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, (head, rule, *rows)))


def goal(comparison: Comparison) -> str:
    bounds = (("≥", comparison.at_least), ("≤", comparison.at_most))
    return ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)


def figures(outcome: Outcome) -> str:
    medians = {name: outcome.medians(name) for name in outcome.samples}
    metrics = [key for key in METRICS if any(key in each for each in medians.values())]

    def cell(name: str, metric: str) -> str:
        if metric not in medians[name]:
            return ""
        text = number(medians[name][metric])
        values = [sample[metric] for sample in outcome.samples[name]]
        if metric == "rate" and len(values) > 1:
            text += f" ±{(max(values) - min(values)) / 2 / medians[name][metric]:3.0%}"
        return text

    parts = [f"**{outcome.scenario.name}**: {outcome.scenario.description}."]
    if medians:
        rows = [[name, *(cell(name, metric) for metric in metrics)] for name in medians]
        parts.append(table(["", *(METRICS[metric] for metric in metrics)], rows))
    if outcome.failures:
        parts.append(f"Failed: {'; '.join(outcome.failures)}.")
    return "\n\n".join(parts)


def comparisons(outcomes: Sequence[Outcome]) -> str:
    words = {True: "met", False: "missed", None: ""}
    rows = [
        [outcome.scenario.name, each.label, number(value), each.target, goal(each), words[met]]
        for outcome in outcomes
        for each, value, met in outcome.verdicts()
    ]
    return table(["Scenario", "Comparison", "Measured", "Target", "Goal", ""], rows, text_columns=2)


def as_json(outcomes: Sequence[Outcome], command: str, machine: str) -> dict[str, Any]:
    """All that manual.py needs, and every round."""
    scenarios = {
        outcome.scenario.name: {
            "description": outcome.scenario.description,
            "medians": {name: outcome.medians(name) for name in outcome.samples},
            "rounds": outcome.samples,
            "comparisons": [
                {
                    "label": each.label,
                    "of": each.of,
                    "over": each.over,
                    "value": value,
                    "target": each.target,
                    "goal": goal(each),
                    "met": met,
                }
                for each, value, met in outcome.verdicts()
            ],
            "failures": outcome.failures,
        }
        for outcome in outcomes
    }
    return {"command": command, "machine": machine, "units": METRICS, "scenarios": scenarios}
