"""Injects faults from a seeded schedule, and checks the ledger."""

import argparse
import collections
import itertools
import statistics
import sys

from faults.ledger import Ledger
from faults.trial import start_trial


def summary(ledger: Ledger) -> str:
    recoveries = collections.defaultdict(list)
    for fault in ledger.faults:
        recoveries[fault.kind].append(fault.recovered - fault.lifted)
    lines = [f"{'fault':18} {'count':>6} {'median recovery':>16} {'longest':>9}"]
    lines += [
        f"{kind:18} {len(times):6} {statistics.median(times):15.2f}s {max(times):8.2f}s"
        for kind, times in sorted(recoveries.items())
    ]
    lines.append(
        f"{len(ledger.faults)} faults, {ledger.confirmed} messages confirmed,"
        f" {len(ledger.outstanding)} lost, {len(ledger.duplicates)} duplicates"
    )
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=1000, help="how many (default: 1000)")
    parser.add_argument("--messages", type=int, default=5_000_000, help="at least this many")
    options = parser.parse_args()

    with start_trial(options.seed) as trial:
        schedule = itertools.islice(trial.schedule(), options.faults)
        for done, fault in enumerate(schedule, 1):
            trial.inject(fault)
            trial.flow(max(0, options.messages * done // options.faults - trial.ledger.confirmed))
            if done % 50 == 0:
                print(f"{done} faults, {trial.ledger.confirmed} messages", file=sys.stderr)
        trial.drain()
    violations = trial.ledger.violations()
    print(summary(trial.ledger), *violations[:20], sep="\n")
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
