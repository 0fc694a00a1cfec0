"""Runs a scenario's contestants in turn."""

import contextlib
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from bench.load import BenchError, Settings, builds
from bench.meter import Sample
from bench.scenario import Comparison, Contestant, Run, Scenario
from bench.stage import Stage
from harness import Broker


@dataclass(frozen=True)
class Plan:
    rounds: int = 3
    # Multiplies every count.
    scale: float = 1
    quick: bool = False
    build: bool = True
    # Replaces parts of the standard workload.
    workload: Settings = field(default_factory=dict)

    def contestants(self, scenario: Scenario) -> list[Contestant]:
        return [
            contestant
            for contestant in scenario.contestants
            if not self.quick or all(program.quick for program in contestant.programs())
        ]

    def prepare(self, contestant: Contestant) -> bool:
        """Builds its programs, unless that has been tried. Returns whether they are built."""
        scripts = [program.build for program in contestant.programs() if program.build]
        return not self.build or all(map(builds, scripts))


@dataclass
class Outcome:
    scenario: Scenario
    # By contestant, one sample for each round.
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def medians(self, contestant: str) -> Sample:
        rounds = self.samples[contestant]
        return {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}

    def verdicts(self) -> Iterator[tuple[Comparison, float, bool | None]]:
        """Each comparison whose contestants ran: its value, and whether that meets its target."""
        for each in self.scenario.comparisons:
            if all(name in self.samples for name, _ in (*each.of, *each.over)):
                of, over = (
                    sum(self.medians(name).get(metric, 0) for name, metric in figures)
                    for figures in (each.of, each.over)
                )
                value = of / over if each.over else of
                met = [value >= each.at_least] if each.at_least is not None else []
                met += [value <= each.at_most] if each.at_most is not None else []
                yield each, value, all(met) if met else None


def run_scenario(scenario: Scenario, broker: Broker, plan: Plan) -> Outcome:
    """A contestant that fails is left out of the figures, and the others go on."""
    outcome = Outcome(scenario)
    stages: dict[str, Stage] = {}
    runs: list[tuple[Contestant, Run]] = []

    def count(contestant: Contestant, part: float = 1) -> int:
        return max(1, round(scenario.count * contestant.share * plan.scale * part))

    @contextlib.contextmanager
    def alone(name: str) -> Iterator[None]:
        try:
            # On a failure this closes the stage, and skips the checks that follow the last run.
            with contextlib.ExitStack() as unless_passed:
                unless_passed.push(stages[name])
                yield
                unless_passed.pop_all()
        except Exception as error:
            outcome.samples.pop(name, None)
            outcome.failures[name] = "\n".join([str(error), *getattr(error, "__notes__", ())])
            print(f"{scenario.name}, {name}: {outcome.failures[name]}", file=sys.stderr)

    with contextlib.ExitStack() as on_interrupt:
        for contestant in plan.contestants(scenario):
            stage = on_interrupt.enter_context(Stage(broker, plan.workload))
            stages[contestant.name] = stage
            with alone(contestant.name):
                if not plan.prepare(contestant):
                    raise BenchError("its program could not be built")
                run = stage.enter_context(contestant.open(stage))
                if scenario.warm_up:
                    run(count(contestant, scenario.warm_up))
                runs.append((contestant, run))
                outcome.samples[contestant.name] = []

        rounds = plan.rounds * (3 if scenario.close_call and not plan.quick else 1)
        for _ in range(1 if scenario.single_round else rounds):
            for contestant, run in runs:
                if contestant.name in outcome.samples:
                    with alone(contestant.name):
                        outcome.samples[contestant.name].append(run(count(contestant)))
            # Nobody always goes first.
            runs = runs[1:] + runs[:1]

        for name, stage in stages.items():
            with alone(name):
                stage.close()
    return outcome
