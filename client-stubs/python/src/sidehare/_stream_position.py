"""Where the consumer of a stream queue resumes: neither broker nor daemon remembers."""

import copy
import time
from typing import Any

from sidehare import errors
from sidehare.v1 import message_pb2, messaging_pb2

_OFFSET = "x-stream-offset"


def _offset_of(delivery: object) -> int | None:
    if not isinstance(delivery, messaging_pb2.Delivery):
        return None
    value = delivery.message.headers.get(_OFFSET)
    return value.int_value if value is not None and value.HasField("int_value") else None


class StreamPosition:
    def __init__(self, request: Any) -> None:
        self._request = request
        self._start: message_pb2.Value | None = None
        self._has_read = False

    def request(self) -> Any:
        if self._start is None:
            return self._request
        request = copy.deepcopy(self._request)
        request.arguments[_OFFSET].CopyFrom(self._start)
        return request

    def note_live(self) -> None:
        """A relative start, as is the default "next", would skip what comes during a restart."""
        if not isinstance(self._request, messaging_pb2.ConsumeRequest) or self._has_read:
            return
        asked = self._request.arguments.get(_OFFSET)
        if asked is None or asked.string_value not in ("", "first"):
            self._start = message_pb2.Value(timestamp_value={"seconds": int(time.time())})

    def note(self, received: object) -> None:
        if not self._has_read:
            self._has_read, self._start = True, None
            self._move(received, 0)

    def pass_over(self, given: object) -> None:
        self._move(given, 1)

    def withdraw(self, refusal: errors.SidehareError) -> bool:
        """Whether our offset may be what was refused: we only guess that it is a stream."""
        of_arguments = errors.FailedPreconditionError | errors.InvalidArgumentError
        if self._start is None or not isinstance(refusal, of_arguments):
            return False
        if _OFFSET in self._request.arguments:
            return False
        self._start = None
        return True

    def _move(self, delivery: object, step: int) -> None:
        if (offset := _offset_of(delivery)) is not None:
            self._start = message_pb2.Value(int_value=offset + step)
