"""Tells the daemon what became of deliveries, without making a handler wait."""

import collections
import threading
from collections.abc import Callable, Sized
from typing import Any

import grpc

from sidehare._acks import Acks
from sidehare._link import CALL_TIMEOUT, NO_ANSWER, log
from sidehare._runtime import Signal
from sidehare.v1 import messaging_pb2

# The daemon keeps less.
_MAX_REASON = 16384

_IDLE, _DUE, _URGENT = range(3)


def as_reason(text: str) -> str:
    return text[:_MAX_REASON].encode(errors="replace").decode()


class Origin:
    """The stream that a delivery came on: its id means nothing on any other."""

    def __init__(self, ack_stream: Acks, consumer_id: str, call: Any, waiting: Sized) -> None:
        self.consumer_id = consumer_id
        self.ended = False
        # Half of what the daemon is known to leave with us: the other half keeps it sending.
        self._worth_a_request = 0
        self._ack_stream = ack_stream
        self._link = ack_stream.link
        self._stream = call
        self._waiting = waiting
        self._acks: collections.deque[int] = collections.deque()
        self._state = _IDLE
        self._lock = threading.RLock()  # Guards what follows.
        self._calls = 0
        self._when_idle: list[Signal] = []

    def ack(self, delivery_id: int) -> None:
        acks = self._acks
        acks.append(delivery_id)
        state = _DUE if len(acks) < self._worth_a_request else _URGENT
        if state > self._state:
            self._state = state
            self._ack_stream.schedule(self, state == _URGENT)

    def note_arrivals(self) -> None:
        held = len(self._waiting) + len(self._acks)
        self._worth_a_request = max(self._worth_a_request, held // 2)

    def take_acks(self) -> messaging_pb2.AckStreamRequest | None:
        if self._state == _DUE:  # Deliveries have slowed, or the daemon's limit has shrunk.
            self._worth_a_request = 0
            self.note_arrivals()
        # Before taking them, so that a later ack schedules us again.
        self._state = _IDLE
        take = self._acks.popleft
        ids = [take() for _ in range(len(self._acks))]
        if self.ended or not ids:
            return None
        return messaging_pb2.AckStreamRequest(consumer_id=self.consumer_id, delivery_ids=ids)

    def abandon(self, why: object) -> None:
        """Keeps an outcome that was lost from using up the prefetch."""
        if not self.ended:
            log.warning("cannot settle deliveries, so their messages will come again: %r", why)
            self._stream.cancel()

    def nack(self, request: messaging_pb2.NackRequest) -> None:
        def refused(error: grpc.RpcError) -> None:
            if error.code() == grpc.StatusCode.FAILED_PRECONDITION:
                # A stream queue keeps its messages anyway. Unsettled, it would use up the prefetch.
                self.ack(request.delivery_ids[0])
            elif request.HasField("delay"):
                request.ClearField("delay")
                self.nack(request)

        request.consumer_id = self.consumer_id
        self._call(self._link.messaging.Nack, request, refused)

    def reply(self, request: messaging_pb2.ReplyRequest) -> None:
        def refused(error: grpc.RpcError) -> None:
            reason = f"cannot send the reply: {error.details()}"
            self.nack(messaging_pb2.NackRequest(delivery_ids=[request.delivery_id], reason=reason))

        request.consumer_id = self.consumer_id
        self._call(self._link.messaging.Reply, request, refused)

    def stop(self, unstarted: Callable[[], list[int]]) -> None:
        """Ends the deliveries, and then gives back those that no handler will start."""

        def give_back(_: object) -> None:
            if ids := unstarted():
                request = messaging_pb2.NackRequest(
                    consumer_id=self.consumer_id,
                    delivery_ids=ids,
                    action=messaging_pb2.NACK_ACTION_REQUEUE,
                )
                # If this fails, the end of the stream does the same.
                self._start(self._link.messaging.Nack, request, CALL_TIMEOUT, lambda _: None)

        request = messaging_pb2.StopConsumerRequest(consumer_id=self.consumer_id)
        self._start(self._link.messaging.StopConsumer, request, CALL_TIMEOUT, give_back)

    async def flush(self) -> None:
        idle = self._link.runtime.signal()
        with self._lock:
            self._when_idle.append(idle)
            self._count_call(0)
        await idle.wait(self._link.publish_timeout)
        # Another thread may have marked us due, and not yet have told the stream.
        self._ack_stream.schedule(self, True)
        await self._ack_stream.flush()

    def _call(self, method: Any, request: Any, refused: Callable[[grpc.RpcError], None]) -> None:
        def ended(error: grpc.RpcError | None) -> None:
            if error is None:
                return
            log.warning("cannot settle a delivery: %r", error.details())
            if error.code() not in NO_ANSWER or isinstance(request, messaging_pb2.ReplyRequest):
                refused(error)

        self._start(method, request, self._link.publish_timeout, ended)

    def _start(
        self,
        method: Any,
        request: Any,
        timeout: float,
        then: Callable[[grpc.RpcError | None], None],
    ) -> None:
        def ended(call: Any) -> None:
            try:
                then(None if call.code() == grpc.StatusCode.OK else call)
            finally:
                self._count_call(-1)

        self._count_call(+1)
        try:
            method.future(request, timeout, self._link.metadata).add_done_callback(ended)
        except ValueError:
            log.warning("the client is closed, so a delivery's message will come again")
            self._count_call(-1)

    def _count_call(self, change: int) -> None:
        with self._lock:
            self._calls += change
            while self._when_idle and not self._calls:
                self._when_idle.pop().set()
