"""Runs the daemon and its peers in turn on one private broker, and prints medians and ratios."""

import argparse
import fnmatch
import json
import shlex
import sys
import time
from pathlib import Path

from bench import manual, report
from bench.load import WORKLOAD, builds
from bench.runner import Plan, run_scenario
from bench.scenario import Scenario
from bench.scenarios import all_scenarios
from harness import Broker
from harness.daemon import ROOT

QUICK_SCALE = 0.2


def parse_arguments() -> tuple[argparse.Namespace, list[Scenario]]:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="SCENARIO", help="a name, or a pattern such as 'size-*'")
    add("--list", action="store_true", help="list the scenarios and run nothing")
    add("--quick", action="store_true", help="the main scenarios, shorter, without Go and Java")
    add("--rounds", type=int, default=Plan.rounds, help="timed runs of each (default: %(default)s)")
    add("--scale", type=float, default=1, help="multiply the number of messages by this")
    for name, value in WORKLOAD.items():
        add(f"--{name}", type=int, default=value, help="where a scenario sets none (%(default)s)")
    add("--json", action="store_true", help="print JSON, with every round, instead of tables")
    add("--write-docs", action="store_true", help="put the figures in the manual and the README")
    add("--from", dest="saved", type=Path, metavar="FILE", help="with --write-docs: a saved --json")
    add("--no-build", action="store_true", help="use the programs as last built")
    arguments = parser.parse_intermixed_args()
    for name in ("rounds", "scale", *WORKLOAD):
        if not 0 < getattr(arguments, name) < float("inf"):
            parser.error(f"--{name} must be a number above 0")
    if arguments.saved and (arguments.names or not arguments.write_docs):
        parser.error("--from needs --write-docs, and takes no scenarios")

    known = {scenario.name: scenario for scenario in all_scenarios()}
    if not arguments.names:
        return arguments, [each for each in known.values() if each.quick or not arguments.quick]
    chosen = {}
    for pattern in arguments.names:
        if not (matches := fnmatch.filter(known, pattern)):
            parser.error(f"no scenario is named {pattern!r}; there are {', '.join(known)}")
        chosen.update({name: known[name] for name in matches})
    return arguments, list(chosen.values())


def main() -> int:
    arguments, scenarios = parse_arguments()
    if arguments.list:
        for scenario in scenarios:
            print(f"{scenario.name:20} {scenario.description}")
        return 0
    if arguments.saved:
        try:
            manual.write_docs(ROOT, json.loads(arguments.saved.read_bytes()))
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"{arguments.saved}: {error!r}; give a file saved from ./dev bench --json")
        return 0

    plan = Plan(
        rounds=arguments.rounds,
        scale=arguments.scale * (QUICK_SCALE if arguments.quick else 1),
        quick=arguments.quick,
        build=not arguments.no_build,
        workload={name: getattr(arguments, name) for name in WORKLOAD},
    )
    if plan.build and not builds("build sidehare"):
        return 1
    for scenario in scenarios:
        for contestant in plan.contestants(scenario):
            plan.prepare(contestant)

    outcomes = []
    with Broker() as broker:
        machine = report.describe_machine(broker)
        for number, scenario in enumerate(scenarios, 1):
            start = time.monotonic()
            outcomes.append(run_scenario(scenario, broker, plan))
            took = time.monotonic() - start
            print(f"==> {number}/{len(scenarios)} {scenario.name}: {took:.0f} s", file=sys.stderr)
            if not arguments.json:
                print(report.figures(outcomes[-1]), end="\n\n", flush=True)

    run = report.as_json(outcomes, shlex.join(["./dev", "bench", *sys.argv[1:]]), machine)
    if arguments.json:
        print(json.dumps(run, indent=2))
    else:
        print(report.comparisons(outcomes), machine, sep="\n\n")
    if arguments.write_docs:
        manual.write_docs(ROOT, run)
    return int(any(outcome.failures for outcome in outcomes))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
