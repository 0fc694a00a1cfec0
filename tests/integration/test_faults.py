"""The ledger's checker finds each kind of violation, and a short trial has none."""

import itertools
import time

import pytest

from faults.ledger import Fault, Ledger, body_of
from faults.trial import start_trial


def test_the_checker_names_what_is_lost_invented_altered_or_duplicated():
    ledger = Ledger()
    ledger.faults.append(Fault("long ago", began=0, recovered=1))
    ledger.confirm(list(ledger.issue(3)))

    ledger.handle("flow", "9", body_of(9))
    ledger.handle("flow", "1", body_of(0))
    for _ in range(2):
        ledger.handle("flow", "2", body_of(2))

    assert ledger.violations() == [
        "invented: '9'",
        "altered: 1",
        "lost: 0",
        "duplicated with no fault: 2",
    ]


def test_the_checker_allows_a_duplicate_next_to_a_fault():
    ledger = Ledger()
    ledger.confirm(list(ledger.issue(1)))
    ledger.handle("flow", "0", body_of(0))
    ledger.faults.append(Fault("cut", began=time.monotonic()))
    ledger.handle("flow", "0", body_of(0))

    assert (ledger.violations(), len(ledger.duplicates)) == ([], 1)


@pytest.mark.timeout(600)
def test_every_kind_of_fault_loses_nothing():
    with start_trial(seed=1) as trial:
        for fault in itertools.islice(trial.schedule(), 30):
            trial.inject(fault)
            trial.flow(2000)
        trial.drain()

    assert trial.ledger.violations() == []
