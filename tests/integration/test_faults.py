"""Each finding of the ledger's checker can fire, and a seeded trial has none."""

import pytest

from faults.ledger import HANG_SECONDS, WINDOW_SECONDS, Fault, Ledger, body_of
from faults.traffic import RETRIED_ONE_IN
from faults.trial import PLANTED, LossError, start_trial


class Book(Ledger):
    """With a clock that the test sets, and message 0 confirmed at 10 s."""

    def __init__(self):
        self.now = 10
        super().__init__(lambda: self.now)
        self.confirm(list(self.issue("flow", 1)))

    def handle_at(self, *times):
        for self.now in times:
            self.handle("flow", "0", body_of(0))


def test_the_checker_finds_a_loss():
    book = Book()
    book.issue("flow", 1)  # Not confirmed, so it need not arrive.
    assert book.violations() == ["lost: 0"]

    book.handle_at(11)
    assert book.violations() == []


@pytest.mark.parametrize(
    ("flow", "id_", "body", "finding"),
    [
        ("flow", "2", body_of(2), "invented: '2'"),
        ("flow", "", b"", "invented: ''"),
        ("flow", "1", body_of(0), "altered: 1"),
        ("other", "1", body_of(1), "misrouted: 1 to other"),
    ],
)
def test_the_checker_finds_a_wrong_delivery(flow, id_, body, finding):
    book = Book()
    book.handle_at(11)
    book.issue("flow", 1)

    book.handle(flow, id_, body)

    assert book.violations() == [finding]


def test_the_checker_finds_a_call_that_hangs_and_then_fails():
    book = Book()
    book.handle_at(11)

    with book.call("a slow call"):
        book.now += HANG_SECONDS - 1
    with pytest.raises(OSError, match="deadline"), book.call("a publish"):
        book.now += HANG_SECONDS
        raise OSError("deadline")

    assert book.violations() == ["hung: a publish"]


@pytest.mark.parametrize(
    ("began", "recovered", "again", "allowed"),
    [
        pytest.param(5, 9.9, 30, False, id="over before the publish"),
        pytest.param(5, 10.1, 30, True, id="published in it"),
        pytest.param(11, 11.5, 30, True, id="on its way"),
        pytest.param(12 + WINDOW_SECONDS - 0.1, 20, 30, True, id="just acked"),
        pytest.param(12 + WINDOW_SECONDS + 0.1, 20, 30, False, id="acked long before"),
        pytest.param(12.5, 20, 12.2, False, id="after the duplicate"),
    ],
)
def test_the_checker_allows_a_duplicate_only_next_to_a_fault(began, recovered, again, allowed):
    book = Book()
    book.faults += [Fault("early", 1, 1, 2), Fault("cut", began, began, recovered)]
    book.faults.append(Fault("late", 25, 25, 26))

    book.handle_at(12, again)

    assert book.violations() == ([] if allowed else ["duplicated with no fault: 0"])


@pytest.mark.timeout(900)
def test_every_kind_of_fault_loses_nothing():
    with start_trial(seed=1) as trial:
        done = list(trial.run(faults=100, messages=400_000))

    assert trial.ledger.violations() == []
    assert done[-1] == 100
    assert trial.ledger.undisturbed() > 10_000


@pytest.mark.timeout(300)
@pytest.mark.release_build
def test_the_ledger_catches_an_ack_before_the_copy_is_confirmed():
    with start_trial(seed=1, binary=PLANTED) as trial:
        for _ in range(3):
            trial.inject(trial.daemon_killed_in_a_retry)
        with pytest.raises(LossError):
            trial.drain(patience=8)

    lost = trial.ledger.outstanding
    assert any(number % RETRIED_ONE_IN == 0 for number in lost)
    assert f"lost: {min(lost)}" in trial.ledger.violations()
