"""What was published, confirmed and handled, and whether that keeps the guarantees."""

import array
import bisect
import contextlib
import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# A fault may undo an ack that is up to this old: the broker does not answer acks.
WINDOW_SECONDS = 1.0
# Longer than the daemon's own publish_timeout: a call that takes this long has hung.
HANG_SECONDS = 25


def body_of(number: int) -> bytes:
    """JSON that only this message has, of a size that varies."""
    digest = hashlib.blake2b(b"%d" % number, digest_size=16).hexdigest()
    return b'[%d,"%s"]' % (number, (digest * (1 + number % 9)).encode())


@dataclass
class Fault:
    kind: str
    began: float
    lifted: float = 0.0
    recovered: float = math.inf


@dataclass
class Duplicate:
    number: int
    # When it was handled the time before, and this time.
    before: float
    again: float


class Ledger:
    """Messages are numbered from 0, and faults do not overlap. Thread-safe."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.faults: list[Fault] = []
        # Confirmed, and not handled yet.
        self.outstanding: set[int] = set()
        self.confirmed = 0
        # The highest number that each flow has handled.
        self.newest: dict[str, int] = {}
        self.duplicates: list[Duplicate] = []
        self._clock = clock
        self._errors: list[str] = []
        self._flows: list[str] = []
        self._issued_at = array.array("d")
        # The latest time, or 0.
        self._handled_at = array.array("d")
        self._lock = threading.Lock()

    @property
    def issued(self) -> int:
        return len(self._flows)

    def issue(self, flow: str, count: int) -> range:
        with self._lock:
            self._issued_at.extend([self._clock()] * count)
            self._handled_at.extend([0] * count)
            self._flows += [flow] * count
            return range(self.issued - count, self.issued)

    def confirm(self, numbers: list[int]) -> None:
        with self._lock:
            self.confirmed += len(numbers)
            self.outstanding.update(each for each in numbers if not self._handled_at[each])

    def handle(self, flow: str, id_: str, body: bytes) -> None:
        """A consumer has done this message, and is about to ack it."""
        with self._lock:
            if not id_.isdigit() or (number := int(id_)) >= self.issued:
                self._errors.append(f"invented: {id_!r}")
                return
            if body != body_of(number):
                self._errors.append(f"altered: {number}")
            if flow != self._flows[number]:
                self._errors.append(f"misrouted: {number} to {flow}")
            now = self._clock()
            if before := self._handled_at[number]:
                self.duplicates.append(Duplicate(number, before, now))
            self._handled_at[number] = now
            self.outstanding.discard(number)
            self.newest[flow] = max(number, self.newest.get(flow, 0))

    @contextlib.contextmanager
    def call(self, what: str) -> Iterator[None]:
        """Around a call to the daemon."""
        began = self._clock()
        try:
            yield
        finally:
            if self._clock() - began >= HANG_SECONDS:
                self._errors.append(f"hung: {what}")

    def cause(self, number: int, handled: float) -> Fault | None:
        """The first fault that met a message between its publish and the end of its window."""
        first = bisect.bisect_left(self.faults, self._issued_at[number], key=lambda f: f.recovered)
        if first < len(self.faults) and self.faults[first].began <= handled + WINDOW_SECONDS:
            return self.faults[first]
        return None

    def undisturbed(self) -> int:
        """How many messages met no fault, and so had to arrive exactly once."""
        handled = enumerate(self._handled_at)
        return sum(1 for number, at in handled if at and self.cause(number, at) is None)

    def violations(self) -> list[str]:
        """Call it when nothing more will arrive."""
        lost = [f"lost: {number}" for number in sorted(self.outstanding)]
        unexplained = [
            f"duplicated with no fault: {each.number}"
            for each in self.duplicates
            if (fault := self.cause(each.number, each.before)) is None or fault.began > each.again
        ]
        return self._errors + lost + unexplained
