"""Runs a handler over an inbox."""

import threading
from collections.abc import Callable
from typing import Any, Generic

import msgspec

from sidehare import errors
from sidehare._deliveries import Delivery, Incoming, Settleable
from sidehare._inbox import D, Inbox
from sidehare._lanes import handling
from sidehare._link import log
from sidehare._options import message
from sidehare._runtime import Runtime
from sidehare._values import decode_json, encode_json
from sidehare.v1 import messaging_pb2, patterns_pb2


class Workers(Generic[D]):
    """With `answer`, a handler's result or exception goes to a caller."""

    def __init__(
        self,
        runtime: Runtime,
        inbox: Inbox[D],
        count: int,
        handler: Callable[[D], object],
        answer: Callable[[D, Any], None] | None,
    ) -> None:
        self.inbox = inbox
        self._runtime = runtime
        self._handler = handler
        self._answer = answer
        self._lock = threading.Lock()
        self._working = count
        self._finished = runtime.signal()
        self._workers = [runtime.spawn(self._work()) for _ in range(count)]

    def refuse_own_handler(self) -> None:
        if self._runtime.current() in self._workers:
            raise errors.FailedPreconditionError(
                "a handler cannot wait for its own end; call the consumer's stop()"
            )

    async def wait(self) -> None:
        self.refuse_own_handler()
        await self._finished.wait()

    async def _work(self) -> None:
        inbox, handler, answer = self.inbox, self._handler, self._answer
        handling.set(inbox)
        try:
            while (delivery := inbox.poll() or await inbox.next()) is not None:
                try:
                    if (result := handler(delivery)) is not None:
                        result = await self._runtime.resolve(result)
                    if answer is None:
                        delivery.ack()
                    else:
                        answer(delivery, result)
                except BaseException as error:
                    if self._runtime.is_interruption(error):
                        raise
                    log.exception("a handler failed on attempt %d", delivery.attempt)
                    settle = delivery.retry if answer is None else delivery.reply_error
                    settle(f"{type(error).__name__}: {error}")
        finally:
            inbox.stop()
            with self._lock:
                self._working -= 1
                last = not self._working
            if last:
                try:
                    await inbox.close()
                finally:
                    self._finished.set()


def answer_request(delivery: Delivery, result: object) -> None:
    delivery.reply(b"" if result is None else result)


def answer_query(query: Settleable, result: object) -> None:
    reply = None if result is None else message(encode_json(result), {})
    query._reply(messaging_pb2.ReplyRequest(message=reply))


def with_payload(
    handler: Callable[[Incoming[Any]], object], payload: Any, is_query: bool
) -> Callable[[Incoming[Any]], object]:
    """Data of another type is parked, since no retry would mend it."""
    msgspec.json.Decoder(payload)  # Refuses a type that it cannot build.

    def handle(incoming: Incoming[Any]) -> object:
        envelope = incoming.envelope
        is_raw = envelope.format == patterns_pb2.ENVELOPE_FORMAT_RAW and payload in (Any, bytes)
        try:
            incoming.data = envelope.data if is_raw else decode_json(envelope.data, payload)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            reason = f"the data is not of the listener's type: {error}"
            log.error("refused %r: %r", incoming.name, reason)
            (incoming.reply_error if is_query else incoming.park)(reason)
            return None
        return handler(incoming)

    return handle
