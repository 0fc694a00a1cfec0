"""Clearing up after tests without making them wait."""

from dataclasses import dataclass, field

from harness.broker import Broker
from harness.daemon import Daemon


@dataclass
class Remains:
    """What one test leaves: its daemons, and the queues with `namespace` in their name."""

    test: str
    namespace: str
    daemons: list[Daemon] = field(default_factory=list)


class Cleaner:
    """A daemon takes a second to shut down, which the next tests use."""

    def __init__(self) -> None:
        self.brokers: list[Broker] = []
        self._waiting: list[Remains] = []

    def add(self, remains: Remains) -> None:
        self._waiting.append(remains)

    def sweep(self, *, wait: bool = False) -> None:
        """Fails, naming the test, if a daemon did not exit cleanly."""
        for remains in list(self._waiting):
            if wait or not any(daemon.running for daemon in remains.daemons):
                self._waiting.remove(remains)
                self._clear(remains)

    def _clear(self, remains: Remains) -> None:
        try:
            for daemon in remains.daemons:
                daemon.close()
        except Exception as error:
            error.add_note(f"The daemon was that of {remains.test}")
            raise
        for broker in self.brokers:
            if broker.running:
                broker.delete_queues(remains.namespace)
