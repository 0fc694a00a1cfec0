"""Every ack of a client, on one stream."""

import threading
from collections.abc import Iterator
from typing import Protocol

import grpc

from sidehare._link import CALL_TIMEOUT, Link
from sidehare._runtime import Signal, start_thread
from sidehare.v1.messaging_pb2 import AckStreamRequest

# A request costs as much as a hundred acks in it, so an ack waits this long at most for company.
_PATIENCE = 0.005


class Sender(Protocol):
    def take_acks(self) -> AckStreamRequest | None: ...

    def abandon(self, why: object) -> None:
        """Hears that its acks may have been lost."""


class _Stream:
    def __init__(self) -> None:
        self.senders: set[Sender] = set()
        self.flushes: list[Signal] = []
        self.ended = False


class Acks:
    """The first ack opens the stream, also after a flush or a failure has ended one."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self._changed = threading.Condition()  # Guards what follows, and each _Stream.
        self._due: set[Sender] = set()
        self._flushes: list[Signal] = []
        self._urgent = False
        self._asleep = False
        self._closed = False
        start_thread("acks", self._run)

    def schedule(self, sender: Sender, urgent: bool) -> None:
        with self._changed:
            self._due.add(sender)
            self._urgent |= urgent
            if urgent or self._asleep:
                self._changed.notify()

    async def flush(self) -> None:
        """Waits until the daemon has applied all acks so far, which only the stream's end tells."""
        with self._changed:
            if self._closed:
                return
            self._flushes.append(flushed := self.link.runtime.signal())
            self._urgent = True
            self._changed.notify()
        await flushed.wait(CALL_TIMEOUT)

    def close(self) -> None:
        with self._changed:
            self._closed = self._urgent = True
            self._changed.notify()

    def _run(self) -> None:
        while not self._closed or self._flushes:
            stream = _Stream()
            first = self._take(stream)
            failure = self._carry(stream, first) if first else None
            with self._changed:
                stream.ended = True
                self._changed.notify()
            if failure is not None:
                for sender in stream.senders:
                    sender.abandon(failure)
            for flushed in stream.flushes:
                flushed.set()

    def _carry(self, stream: _Stream, first: list[AckStreamRequest]) -> str | None:
        """Returns why the stream failed."""

        def requests() -> Iterator[AckStreamRequest]:
            yield from first
            while not (stream.flushes or stream.ended or self._closed):
                yield from self._take(stream)

        try:
            for _ in self.link.messaging.AckStream(requests(), metadata=self.link.metadata):
                pass
        except grpc.RpcError as error:
            return str(error.details())
        except ValueError:
            return "the client is closed"
        return None

    def _take(self, stream: _Stream) -> list[AckStreamRequest]:
        with self._changed:
            # Acks come in runs. Starting with a timed wait spares the next run's first a wake-up.
            while not self._changed.wait_for(lambda: self._urgent or stream.ended, _PATIENCE):
                if self._due:
                    break
                self._asleep = True
                self._changed.wait()
                self._asleep = False
            if stream.ended:
                return []
            due, self._due, self._urgent = self._due, set(), self._closed
            stream.senders |= due
            stream.flushes += self._flushes
            self._flushes.clear()
        return [request for sender in due if (request := sender.take_acks())]
