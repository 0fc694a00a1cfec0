"""Keeps a `sync` handler's publishes from queueing behind the one that waits for that handler."""

import contextlib
import contextvars
import threading
from collections.abc import Callable
from typing import Any, Generic

from sidehare._inbox import Inbox
from sidehare._publisher import Publisher, R

# The inbox whose handler this thread or task runs.
handling = contextvars.ContextVar[Inbox[Any] | None]("handling", default=None)


class Lanes(Generic[R]):
    """A publisher for the handlers of each `sync` message type, and the main one for all else."""

    def __init__(self, start: Callable[[], Publisher[R]]) -> None:
        self.main = start()
        self._start = start
        self._lock = threading.Lock()  # Guards what follows.
        self._others: dict[str, Publisher[R]] = {}
        self._closing = False

    def current(self) -> Publisher[R]:
        if (inbox := handling.get()) is None or not inbox.publishers_wait:
            return self.main
        with self._lock:
            if inbox.queue not in self._others and not self._closing:
                self._others[inbox.queue] = self._start()
            return self._others.get(inbox.queue, self.main)

    async def flush(self) -> None:
        current = self.current()
        with self._lock:
            lanes = [current, *(self._others.values() if current is self.main else ())]
        async with contextlib.AsyncExitStack() as despite_failures:
            for lane in lanes:
                despite_failures.push_async_callback(lane.flush)

    async def close(self) -> None:
        with self._lock:
            self._closing = True
        async with contextlib.AsyncExitStack() as despite_failures:
            for lane in (*self._others.values(), self.main):
                despite_failures.push_async_callback(lane.close)
