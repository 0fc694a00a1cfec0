"""What a scenario is made of. Each file of scenarios/ has a list of them, named SCENARIOS."""

import abc
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from typing import Any

from bench.load import Program
from bench.meter import Sample
from bench.stage import Stage

# Moves this many messages, checks that they arrived, and returns what that took.
Run = Callable[[int], Sample]
# A contestant's name, and one of METRICS.
Figure = tuple[str, str]

TARGETS = {
    "S1": "Throughput",
    "S2": "The daemon's CPU",
    "S3": "Clients",
    "S4": "Many callers",
    "S5": "Latency",
    "S6": "Memory",
    "S7": "Start and rest",
    "S8": "Growth",
}


@dataclass(frozen=True)
class Contestant(abc.ABC):
    name: str
    _: KW_ONLY
    # Its part of the scenario's count, so that slow and fast ones run about as long.
    share: float = 1

    def programs(self) -> Sequence[Program]:
        return ()

    @abc.abstractmethod
    def open(self, stage: Stage) -> AbstractContextManager[Run]:
        """Sets up for all rounds."""


@dataclass(frozen=True)
class Comparison:
    """The sum of the medians `of`, over the sum of those in `over` if there are any."""

    label: str
    of: Sequence[Figure]
    over: Sequence[Figure] = ()
    at_least: float | None = None
    at_most: float | None = None
    # The one of TARGETS that the bound belongs to, if any.
    target: str = ""


def ratio(what: str, metric: str, of: str, over: str, **goal: Any) -> Comparison:
    """Compares two contestants by one metric; `goal` is a bound, and perhaps its `target`."""
    return Comparison(f"{what}: {of} / {over}", [(of, metric)], [(over, metric)], **goal)


def rates(of: str, over: str, **goal: Any) -> Comparison:
    return ratio("rate", "rate", of, over, **goal)


def total_cpu(of: str, over: str) -> Comparison:
    """What the application and the daemon, where there is one, spend together."""
    spent = [[(name, "app_cpu"), (name, "daemon_cpu")] for name in (of, over)]
    return Comparison(f"app + daemon CPU: {of} / {over}", spent[0], spent[1])


def versus(over: str, *contestants: str) -> list[Comparison]:
    """The rate and the CPU of each of `contestants`, against one other."""
    return [compare(name, over) for name in contestants for compare in (rates, total_cpu)]


@dataclass(frozen=True)
class Scenario:
    name: str
    description: str
    # Messages in one run.
    count: int
    contestants: Sequence[Contestant]
    comparisons: Sequence[Comparison] = ()
    # Whether --quick includes it.
    quick: bool = False
    # The untimed first run, as a part of `count`.
    warm_up: float = 0.2
    # For what is long, and steady enough to need no median.
    single_round: bool = False
    # Three times the rounds, where the target is closer to the result than the noise is.
    close_call: bool = False
