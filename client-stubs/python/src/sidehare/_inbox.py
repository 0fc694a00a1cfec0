"""A consumer's stream, reopened until it is stopped."""

import collections
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import grpc

from sidehare import errors
from sidehare._acks import Acks
from sidehare._deliveries import Settleable
from sidehare._link import DAEMON_AWAY, RETRY_PAUSE, log
from sidehare._origin import Origin
from sidehare._runtime import Signal, start_thread
from sidehare._stream_position import StreamPosition
from sidehare._values import Seconds, to_seconds

D = TypeVar("D", bound=Settleable)

_MAX_REOPEN_PAUSE = 2.0
# No later daemon is likely to answer differently.
_FINAL = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.UNIMPLEMENTED)
# So many deliveries in a row, and other tasks get a turn.
_TURN = 128


class Inbox(Generic[D]):
    """A thread always reads, so that we learn of revocations. Prefetch bounds what waits here."""

    def __init__(self, acks: Acks, method: Any, request: Any, kind: type[D]) -> None:
        self.queue = ""
        self.publishers_wait = False
        self._refusal: errors.SidehareError | None = None
        self.on_close: Callable[[], object] = lambda: None
        self._acks = acks
        self._link = acks.link
        self._method = method
        self._request = request
        self._kind = kind
        self._position = StreamPosition(request)
        self._opened = False
        self._was_live = False
        self._decided = self._link.runtime.signal()
        self._stopping = threading.Event()
        self._turn = _TURN

        # Guards what follows. Reentrant, since `stop` may run in a signal handler.
        self._lock = threading.RLock()
        self._waiting: collections.deque[D] = collections.deque()
        self._sleepers: collections.deque[Signal] = collections.deque()
        self._call: Any = None
        self._origin: Origin | None = None
        self._last_given: D | None = None
        self._done = False

    async def open(self) -> None:
        """Returns when it is live, or after `connect_timeout` if the broker is away."""
        start_thread("consumer", self._run)
        try:
            await self._decided.wait(self._link.connect_timeout)
            self._opened = True
            self.raise_refusal()
        except BaseException:
            self.abandon()
            raise

    def poll(self) -> D | None:
        """A delivery, if one can be had with no waiting. This is the hot path."""
        self._turn -= 1
        with self._lock:
            if self._turn > 0 and self._waiting and not self._done:
                delivery = self._last_given = self._waiting.popleft()
                return delivery
        return None

    async def next(self, timeout: float | None = None) -> D | None:
        """None once it has stopped, or `timeout` has passed."""
        deadline = None if timeout is None else time.monotonic() + timeout
        if self._turn <= 0 and self._waiting:
            await self._link.runtime.sleep(0)
        while True:
            with self._lock:
                self._turn = _TURN
                if (delivery := self.poll()) is not None:
                    return delivery
                self._sleepers.append(signal := self._link.runtime.signal())
            try:
                left = None if deadline is None else deadline - time.monotonic()
                if self._done or (left is not None and left <= 0):
                    self._forget(signal)
                    return None
                await signal.wait(left)
            except BaseException:
                self._forget(signal)
                raise
            if deadline is not None:
                self._forget(signal)

    async def get(self, timeout: Seconds | None) -> D | None:
        """As `next`, for callers that must hear of a refusal."""
        if (delivery := await self.next(None if timeout is None else to_seconds(timeout))) is None:
            self.raise_refusal()
        return delivery

    def raise_refusal(self) -> None:
        if self._refusal:
            raise self._refusal

    def stop(self) -> None:
        """Gives no more deliveries. Those given can still be settled."""
        with self._lock:
            if self._stopping.is_set():
                return
            self._stopping.set()
            self._finish()
            if self._origin is not None:
                self._origin.stop(self._take_unstarted)

    async def close(self) -> None:
        self.stop()
        try:
            if (origin := self._origin) is not None:
                await origin.flush()
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Ends the stream, which puts back whatever is unsettled."""
        with self._lock:
            self._stopping.set()
            self._finish()
            call = self._call
        if call is not None:
            call.cancel()
        self.on_close()

    def _forget(self, signal: Signal) -> None:
        with self._lock:
            if signal in self._sleepers:
                self._sleepers.remove(signal)
            elif self._waiting:
                self._wake(1)  # In place of the one that leaves.

    def _wake(self, count: int) -> None:
        for _ in range(min(count, len(self._sleepers))):
            self._sleepers.popleft().set()

    def _finish(self) -> None:
        self._done = True
        self._wake(len(self._sleepers))

    def _take_unstarted(self) -> list[int]:
        with self._lock:
            ids = [delivery._raw.delivery_id for delivery in self._waiting]
            self._waiting.clear()
        return ids

    def _run(self) -> None:
        pause, reported = RETRY_PAUSE, None
        while True:
            error = self._read_stream()
            with self._lock:
                origin, self._origin = self._origin, None
                last_given, self._last_given = self._last_given, None
                self._waiting.clear()
            if origin is not None:
                origin.ended = True
                pause, reported = RETRY_PAUSE, None
                self._position.pass_over(last_given and last_given._raw)
            elif error is not None and self._position.withdraw(error):
                continue
            if error is None or self._stopping.is_set():
                break
            # A queue that was there may only be late after a restart.
            if error.code in _FINAL or not (self._was_live or error.code in DAEMON_AWAY):
                self._refusal = error
                break
            if error.code != reported:
                reported = error.code
                log.warning("a consumer lost its stream, and will reopen it: %r", str(error))
            self._stopping.wait(pause)
            while self._link.problem and not self._stopping.wait(RETRY_PAUSE):
                pass
            pause = min(2 * pause, _MAX_REOPEN_PAUSE)
        if self._refusal and self._opened:
            log.error("a consumer has ended: %r", str(self._refusal))
        if not self._was_live:
            self._decided.set()
        with self._lock:
            self._finish()

    def _read_stream(self) -> errors.SidehareError | None:
        with self._lock:
            if self._stopping.is_set():
                return None
            self._call = self._method(self._position.request(), metadata=self._link.metadata)
        try:
            for response in self._call:
                self._take(response)
        except grpc.RpcError as error:
            return errors.from_rpc(error)
        return None

    def _take(self, response: Any) -> None:
        if queue := getattr(response, "queue", ""):
            self.queue, self.publishers_wait = queue, response.publishers_wait
        with self._lock:
            if (origin := self._origin) is None:
                origin = Origin(self._acks, response.consumer_id, self._call, self._waiting)
                self._origin = origin
            if response.revoked_ids:
                revoked = set(response.revoked_ids)
                kept = [each for each in self._waiting if each._raw.delivery_id not in revoked]
                self._waiting.clear()
                self._waiting += kept
            if deliveries := response.deliveries:
                kind = self._kind
                self._position.note(deliveries[0])
                self._waiting += [kind(raw, origin) for raw in deliveries]
                origin.note_arrivals()
                self._wake(len(deliveries))
        if not self._was_live:
            self._was_live = True
            self._position.note_live()
            self._decided.set()
