"""Injects faults from a seeded schedule, and checks the ledger."""

import argparse
import collections
import statistics
import sys

from faults.ledger import Ledger
from faults.trial import PLANTED, start_trial
from harness import BINARY


def summary(ledger: Ledger) -> str:
    recoveries = collections.defaultdict(list)
    for fault in ledger.faults:
        if fault.lifted:
            recoveries[fault.kind].append(fault.recovered - fault.lifted)
    lines = [f"{'fault':26} {'count':>6} {'median recovery':>16} {'longest':>9}"]
    lines += [
        f"{kind:26} {len(times):6} {statistics.median(times):15.2f}s {max(times):8.2f}s"
        for kind, times in sorted(recoveries.items())
    ]
    lines.append(
        f"{len(ledger.faults)} faults, {ledger.confirmed} messages confirmed,"
        f" {ledger.undisturbed()} met no fault,"
        f" {len(ledger.outstanding)} lost, {len(ledger.duplicates)} duplicates"
    )
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=1000, help="how many (default: 1000)")
    parser.add_argument("--messages", type=int, help="at least this many (default: 5000 a fault)")
    parser.add_argument(
        "--planted",
        action="store_true",
        help="use a daemon that acks before its retry copy is confirmed, which must fail",
    )
    options = parser.parse_args()
    messages = 5000 * options.faults if options.messages is None else options.messages

    with start_trial(options.seed, PLANTED if options.planted else BINARY) as trial:
        for done in trial.run(options.faults, messages):
            print(f"{done} faults, {trial.ledger.confirmed} messages", file=sys.stderr)
    violations = trial.ledger.violations()
    print(summary(trial.ledger), f"{len(violations)} violations", *violations[:20], sep="\n")
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
