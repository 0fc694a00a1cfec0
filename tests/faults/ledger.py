"""What was published, confirmed and handled, and whether that keeps the guarantees."""

import array
import hashlib
import threading
import time
from dataclasses import dataclass, field


def body_of(number: int) -> bytes:
    """JSON that only this message has, of a size that varies."""
    digest = hashlib.blake2b(b"%d" % number, digest_size=16).hexdigest()
    return b'[%d,"%s"]' % (number, (digest * (1 + number % 9)).encode())


@dataclass
class Fault:
    kind: str
    began: float
    lifted: float = 0.0
    recovered: float = float("inf")


@dataclass
class Ledger:
    """Messages are numbered from 0. Thread-safe."""

    faults: list[Fault] = field(default_factory=list)
    # Confirmed, and not handled yet.
    outstanding: set[int] = field(default_factory=set)
    confirmed: int = 0
    # The highest number that each flow has handled.
    newest: dict[str, int] = field(default_factory=dict)
    duplicates: list[tuple[int, float]] = field(default_factory=list)
    _errors: list[str] = field(default_factory=list)
    _issued_at: "array.array[float]" = field(default_factory=lambda: array.array("d"))
    _handled: bytearray = field(default_factory=bytearray)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def issued(self) -> int:
        return len(self._handled)

    def issue(self, count: int) -> range:
        with self._lock:
            self._issued_at.extend([time.monotonic()] * count)
            self._handled.extend(bytes(count))
            return range(self.issued - count, self.issued)

    def confirm(self, numbers: list[int]) -> None:
        with self._lock:
            self.confirmed += len(numbers)
            self.outstanding.update(each for each in numbers if not self._handled[each])

    def handle(self, flow: str, id_: str, body: bytes) -> None:
        """A consumer has done this message, and is about to ack it."""
        with self._lock:
            if not id_.isdigit() or (number := int(id_)) >= self.issued:
                self._errors.append(f"invented: {id_!r}")
                return
            if body != body_of(number):
                self._errors.append(f"altered: {number}")
            if self._handled[number]:
                self.duplicates.append((number, time.monotonic()))
            self._handled[number] = 1
            self.outstanding.discard(number)
            self.newest[flow] = max(number, self.newest.get(flow, 0))

    def report(self, error: str) -> None:
        self._errors.append(error)

    def violations(self) -> list[str]:
        """Call it when nothing more will arrive."""
        lost = [f"lost: {number}" for number in sorted(self.outstanding)]
        unexplained = [
            f"duplicated with no fault: {number}"
            for number, seen in self.duplicates
            if not any(
                fault.began <= seen and self._issued_at[number] <= fault.recovered
                for fault in reversed(self.faults)
            )
        ]
        return self._errors + lost + unexplained
