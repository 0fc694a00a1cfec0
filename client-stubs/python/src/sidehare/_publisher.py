"""Every publish of a client, batched onto one stream."""

import atexit
import collections
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import grpc

from sidehare import errors
from sidehare._link import DAEMON_AWAY, RETRY_PAUSE, Link, closed_error, log
from sidehare._options import ConnectOptions, PublishOptions
from sidehare._runtime import Signal, start_thread
from sidehare._template import Template, id_source
from sidehare._values import encode_body
from sidehare.v1 import messaging_pb2

_BATCH_MESSAGES = 500
_BATCH_BYTES = 1 << 20
# Every daemon reads a request of this size. A larger one may end the stream, so it goes alone.
_SAFE_BYTES = 32 << 20
# How often timeouts are looked for, and so how far apart in age a batch's messages can be.
_TICK = 0.25
_REMEMBERED_FAILED_BATCHES = 1000


class _Batch:
    def __init__(self, done: Signal) -> None:
        # The parts of a PublishStreamRequest, until the batch has its outcome.
        self.request: list[bytes] | None = []
        self.count = 0
        self.bytes = 0
        self.begun = time.monotonic()
        self.ever_sent = False
        self.done = done
        self.failures: dict[int, errors.SidehareError] = {}
        # The messages whose outcome somebody has asked for.
        self.watched: set[int] = set()

    def unwatched_failures(self) -> list[errors.SidehareError]:
        return [error for index, error in self.failures.items() if index not in self.watched]


class BaseReceipt:
    __slots__ = ("_batch", "_id", "_index")

    def __init__(self, batch: _Batch, index: int, message_id: bytes) -> None:
        self._batch = batch
        self._index = index
        self._id = message_id

    @property
    def message_id(self) -> str:
        return self._id.decode()

    @property
    def done(self) -> bool:
        """Whether `result` would return or raise at once."""
        return self._batch.request is None

    async def _result(self) -> str:
        batch = self._batch
        batch.watched.add(self._index)
        if batch.request is not None:
            await batch.done.wait()
        if self._index in batch.failures:
            raise batch.failures[self._index]
        return self.message_id


R = TypeVar("R", bound=BaseReceipt)


class Publisher(Generic[R]):
    """Its stream is always open, so this is also what notices a restart of the daemon."""

    def __init__(
        self, link: Link, options: ConnectOptions, receipt: type[R], restore: Callable[[], None]
    ) -> None:
        self._next_id = id_source()
        self._link = link
        self._open_stream: Any = link.channel.stream_stream(
            "/sidehare.v1.MessagingService/PublishStream",
            response_deserializer=messaging_pb2.PublishStreamResponse.FromString,
        )
        self._receipt = receipt
        self._restore = restore
        self._max_messages = options.get("max_buffered_messages", 10_000)
        self._max_bytes = options.get("max_buffered_bytes", 32 << 20)
        # Most programs give the same options many times running.
        self._template = Template("", {})
        self._ended = threading.Event()

        self._lock = threading.Lock()  # Guards what follows.
        self._writable = threading.Condition(self._lock)
        self._unsent: collections.deque[_Batch] = collections.deque()
        # Includes those that timed out, since their responses may still come.
        self._sent: collections.deque[_Batch] = collections.deque()
        # The last of `_unsent`, while it takes more.
        self._open: _Batch | None = None
        self._open_request: list[bytes] = []
        self._failed: collections.deque[_Batch] = collections.deque(
            maxlen=_REMEMBERED_FAILED_BATCHES
        )
        self._unlogged = (0, "")
        self._messages = 0
        self._bytes = 0
        self._stream = 0
        self._closing = False

        start_thread("publisher", self._run)
        start_thread("timeouts", self._expire)
        atexit.register(self._finish_at_exit)

    def new_id(self) -> str:
        return self._next_id().decode()

    def offer(self, body: object, options: PublishOptions, watched: bool = False) -> R | None:
        """Takes a message, unless the buffer is full. This is the hot path."""
        data, content_type = (body, "") if type(body) is bytes else encode_body(body)
        template = self._template
        if options != template.options or content_type != template.content_type:
            template = Template(content_type, options)
            if "headers" not in options:  # They could change behind our back.
                self._template = template
        head, before_body, size = template.heads.get(len(data)) or template.head(len(data))
        message_id = template.message_id or self._next_id()

        with self._lock:
            if self._closing:
                raise closed_error()
            if self._messages and (
                self._messages >= self._max_messages or self._bytes + size > self._max_bytes
            ):
                return None
            batch = self._open
            if batch is None or batch.count == _BATCH_MESSAGES or batch.bytes + size > _BATCH_BYTES:
                batch = self._begin_batch()
            self._open_request += (head, message_id, before_body, data)
            index = batch.count
            batch.count = index + 1
            batch.bytes += size
            self._messages += 1
            self._bytes += size
            if watched:
                batch.watched.add(index)
        return self._receipt(batch, index, message_id)

    async def put(self, body: object, options: PublishOptions, watched: bool = False) -> R:
        while (receipt := self.offer(body, options, watched)) is None:
            # Every batch ends by its timeout, so room comes. Filling each small gap as it opens
            # would make batches ever smaller.
            if middle := self._batch_that_frees_half():
                await middle.done.wait()
        return receipt

    async def flush(self) -> None:
        for batch in self._pending():
            await batch.done.wait()
        with self._lock:
            unseen = [error for batch in self._failed for error in batch.unwatched_failures()]
            self._failed.clear()
        if unseen:
            raise unseen[0]

    async def close(self) -> None:
        with self._lock:
            self._closing = True
        try:
            await self.flush()
        finally:
            atexit.unregister(self._finish_at_exit)
            self._ended.set()
            with self._lock:
                # Only if the wait was interrupted.
                for batch in (*self._sent, *self._unsent):
                    self._fail(batch, self._no_outcome(batch, "the client was closed"))
                self._unsent.clear()

    def _pending(self) -> list[_Batch]:
        with self._lock:
            return [each for each in (*self._sent, *self._unsent) if each.request is not None]

    def _batch_that_frees_half(self) -> _Batch | None:
        batches = self._pending()
        left = sum(batch.count for batch in batches) / 2
        return next((batch for batch in batches if (left := left - batch.count) <= 0), None)

    def _finish_at_exit(self) -> None:
        while self._pending():
            time.sleep(0.01)
        self._log_failures()

    def _begin_batch(self) -> _Batch:
        batch = self._open = _Batch(self._link.runtime.signal())
        batch.request = self._open_request = []
        self._unsent.append(batch)
        self._writable.notify()
        return batch

    def _can_write(self) -> bool:
        if not self._unsent or not self._sent:
            return bool(self._unsent)
        return max(self._sent[-1].bytes, self._unsent[0].bytes) <= _SAFE_BYTES

    def _requests(self, stream: int) -> Iterator[bytes]:
        """gRPC asks for the next one when the last is written; by then, more have gathered."""
        while True:
            with self._lock:
                while stream == self._stream and not self._can_write():
                    self._writable.wait()
                if stream != self._stream:
                    return
                batch = self._unsent.popleft()
                if batch is self._open:
                    self._open, self._open_request = None, []
                batch.ever_sent = True
                self._sent.append(batch)
                request = batch.request
            yield b"".join(request or ())

    def _run(self) -> None:
        while not self._ended.is_set():
            error = self._read_stream()
            if self._ended.is_set():
                return
            self._link.problem = str(error) or error.code.name
            log.warning("lost the daemon, and will reconnect: %r", self._link.problem)
            while self._link.problem and not self._ended.wait(RETRY_PAUSE):
                try:
                    self._restore()
                    self._link.problem = ""
                except errors.SidehareError as failure:
                    self._link.problem = str(failure) or failure.code.name
                except ValueError:  # The channel has just been closed.
                    return

    def _read_stream(self) -> errors.SidehareError:
        error: errors.SidehareError = errors.UnavailableError("the daemon ended the stream")
        try:
            requests = self._requests(self._stream)
            for response in self._open_stream(requests, metadata=self._link.metadata):
                failures = {
                    each.index: errors.from_status(each.code, each.reason)
                    for each in response.failures
                }
                with self._lock:
                    self._finish(self._sent.popleft(), failures)
                    if self._unsent:
                        self._writable.notify()
        except grpc.RpcError as failure:
            error = errors.from_rpc(failure)
        except ValueError:  # The channel has just been closed.
            pass
        with self._lock:
            self._stream += 1
            self._writable.notify_all()
            while self._sent:
                batch = self._sent.pop()
                if error.code not in DAEMON_AWAY:
                    self._fail(batch, error)
                elif batch.request is not None:
                    self._unsent.appendleft(batch)
        return error

    def _expire(self) -> None:
        while not self._ended.wait(_TICK):
            limit = time.monotonic() - self._link.publish_timeout - _TICK
            why = self._link.problem or "no answer from the daemon in time"
            with self._lock:
                self._open, self._open_request = None, []
                overdue = [batch for batch in self._sent if batch.begun <= limit]
                while self._unsent and self._unsent[0].begun <= limit:
                    overdue.append(self._unsent.popleft())
                for batch in overdue:
                    self._fail(batch, self._no_outcome(batch, why))
            self._log_failures()

    def _log_failures(self) -> None:
        """For programs that seldom flush. Never under the lock, as a log handler may publish."""
        with self._lock:
            (count, example), self._unlogged = self._unlogged, (0, "")
        if count:
            log.error("%d sent messages were not published, for example: %r", count, example)

    @staticmethod
    def _no_outcome(batch: _Batch, why: str) -> errors.SidehareError:
        if batch.ever_sent:
            return errors.DeadlineExceededError(
                f"publish: {why}; the message may have been queued, so a retry may duplicate it"
            )
        return errors.UnavailableError(f"publish: {why}; the message was not sent")

    def _fail(self, batch: _Batch, error: errors.SidehareError) -> None:
        if batch.request is not None:
            # An exception each, since raising one adds to its traceback.
            code, text = error.code.value[0], str(error)
            self._finish(batch, {i: errors.from_status(code, text) for i in range(batch.count)})

    def _finish(self, batch: _Batch, failures: dict[int, errors.SidehareError]) -> None:
        if batch.request is None:
            return
        batch.failures = failures
        batch.request = None
        self._messages -= batch.count
        self._bytes -= batch.bytes
        if failures and (unseen := batch.unwatched_failures()):
            self._failed.append(batch)
            self._unlogged = (self._unlogged[0] + len(unseen), str(unseen[0]))
        batch.done.set()
