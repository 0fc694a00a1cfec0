"""AdminService's calls on parked messages."""

from typing import Any

from harness import pb
from harness.daemon import Daemon
from harness.waiting import PATIENCE, wait_until


class Parked:
    """The messages that failed in one queue."""

    def __init__(self, daemon: Daemon, queue: str, transport: str = "") -> None:
        self._daemon = daemon
        self._where: dict[str, Any] = {"queue": queue, "transport": transport}

    def listed(self, **fields: Any) -> list[Any]:
        request = pb.ListParkedRequest(**self._where, **fields)
        return list(self._daemon.admin.ListParked(request, timeout=PATIENCE))

    def wait(self, count: int = 1) -> list[Any]:
        """Waits until at least this many are parked, and returns all."""

        def enough() -> list[Any]:
            found = self.listed(limit=1_000_000)
            return found if len(found) >= count else []

        return wait_until(enough, f"{count} parked messages")

    def replay(self, **selection: Any) -> list[int]:
        """Takes the fields of ParkedSelection, and returns the running totals."""
        request = pb.ReplayParkedRequest(**self._where, selection=selection)
        responses = self._daemon.admin.ReplayParked(request, timeout=PATIENCE)
        return [response.replayed for response in responses]

    def purge(self, **selection: Any) -> list[int]:
        """As `replay`."""
        request = pb.PurgeParkedRequest(**self._where, selection=selection)
        responses = self._daemon.admin.PurgeParked(request, timeout=PATIENCE)
        return [response.deleted for response in responses]
