"""The client's side of a Consume stream."""

import collections
import threading
from collections.abc import Callable, Iterable
from typing import Any, Self

import grpc

from harness import pb
from harness.waiting import PATIENCE


class Consumer:
    """Reads a stream in the background. Waiting raises the stream's error if it fails first."""

    def __init__(self, messaging: Any, call: Any) -> None:
        self.id = ""
        self.queue = ""
        self.responses: list[Any] = []
        self.revoked: list[int] = []
        self._messaging = messaging
        self._call = call
        self._ready: collections.deque[Any] = collections.deque()
        self._ended = False
        self._changed = threading.Condition()
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def _read(self) -> None:
        try:
            for response in self._call:
                with self._changed:
                    self.id = response.consumer_id
                    self.queue = getattr(response, "queue", "") or self.queue
                    self.responses.append(response)
                    self.revoked += response.revoked_ids
                    self._ready += response.deliveries
                    self._changed.notify_all()
        except grpc.RpcError:
            pass  # The call keeps its status.
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _wait(self, condition: Callable[[], object], what: str, timeout: float = PATIENCE) -> None:
        with self._changed:
            self._changed.wait_for(lambda: condition() or self._ended, timeout)
            if condition():
                return
        if self._ended:
            self._call.result()
            raise EOFError(f"the stream ended before {what}")
        raise TimeoutError(
            f"waited {timeout:g}s for {what}; {len(self._ready)} deliveries are here"
        )

    def wait_live(self) -> Self:
        self._wait(lambda: self.responses, "the first response")
        return self

    def take(self, count: int, timeout: float = PATIENCE) -> list[Any]:
        """Waits for the next `count` deliveries."""
        self._wait(lambda: len(self._ready) >= count, f"{count} deliveries", timeout)
        return [self._ready.popleft() for _ in range(count)]

    def next(self, timeout: float = PATIENCE) -> Any:
        return self.take(1, timeout)[0]

    def take_ready(self) -> list[Any]:
        """Waits for a delivery, and returns all that are here."""
        return self.take(max(1, len(self._ready)))

    def expect_nothing(self, seconds: float = 0.3) -> None:
        """Fails if a delivery is here or comes within this time."""
        with self._changed:
            self._changed.wait_for(lambda: self._ready, seconds)
            assert not self._ready, f"unexpected delivery: {self._ready[0]}"

    def wait_revoked(self, count: int = 1) -> list[int]:
        """Waits until this many ids have been revoked in all, and returns them sorted."""
        self._wait(lambda: len(self.revoked) >= count, f"{count} revoked ids")
        return sorted(self.revoked)

    def wait_end(self) -> grpc.StatusCode:
        self._wait(lambda: self._ended, "the end of the stream")
        code: grpc.StatusCode = self._call.code()
        return code

    def ack(self, *deliveries: Any) -> list[int]:
        """Takes deliveries or their ids, and returns the stale ids."""
        request = pb.AckRequest(consumer_id=self.id, delivery_ids=_ids(deliveries))
        return list(self._messaging.Ack(request, timeout=PATIENCE).stale_ids)

    def nack(self, *deliveries: Any, **fields: Any) -> list[int]:
        """As `ack`. `fields` are NackRequest's: action, reason and delay."""
        request = pb.NackRequest(consumer_id=self.id, delivery_ids=_ids(deliveries), **fields)
        return list(self._messaging.Nack(request, timeout=PATIENCE).stale_ids)

    def stop(self) -> None:
        self._messaging.StopConsumer(pb.StopConsumerRequest(consumer_id=self.id), timeout=PATIENCE)

    def cancel(self) -> None:
        self._call.cancel()


def bodies(received: Iterable[Any]) -> list[bytes]:
    """Of deliveries, or of what a Peer received."""
    return [getattr(each, "message", each).body for each in received]


def _ids(deliveries: tuple[Any, ...]) -> list[int]:
    return [getattr(delivery, "delivery_id", delivery) for delivery in deliveries]
