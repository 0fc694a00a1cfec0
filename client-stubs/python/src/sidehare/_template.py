"""Encodes publishes by joining bytes, at a quarter of the cost of building protobuf messages."""

import itertools
import uuid
from collections.abc import Callable

from sidehare._options import PublishOptions, publish_request

# The tags of PublishStreamRequest.messages, PublishRequest.message and Message.body are all this.
_FIRST_FIELD = b"\x0a"
_MESSAGE_ID_FIELD = b"\x2a"
_ID_LENGTH = 36
_REMEMBERED_HEADS = 1024


def _varint(number: int) -> bytes:
    if number < 128:
        return bytes((number,))
    return bytes((number & 127 | 128,)) + _varint(number >> 7)


def id_source() -> Callable[[], bytes]:
    """Gives a random UUID whose last group counts, at a tenth of the cost of a new one."""
    pattern = str(uuid.uuid4())[:24].encode() + b"%012x"
    return map(pattern.__mod__, itertools.count()).__next__


class Template:
    """For messages with the same options."""

    __slots__ = ("_encoded", "_id_length", "content_type", "heads", "message_id", "options")

    def __init__(self, content_type: str, options: PublishOptions) -> None:
        request = publish_request(content_type, options)
        self.content_type = content_type
        self.options = options
        self.message_id = request.message.message_id.encode()
        self.heads: dict[int, tuple[bytes, bytes, int]] = {}
        self._id_length = len(self.message_id) or _ID_LENGTH
        self._encoded = request.SerializeToString()

    def head(self, body_length: int) -> tuple[bytes, bytes, int]:
        """What comes before the id, what comes between it and the body, and the whole size.

        Protobuf merges a field that comes twice, so the id and body can follow the options.
        """
        before_id = _MESSAGE_ID_FIELD + _varint(self._id_length)
        before_body = _FIRST_FIELD + _varint(body_length)
        rest = self._id_length + len(before_body) + body_length
        head = self._encoded + _FIRST_FIELD + _varint(len(before_id) + rest) + before_id
        head = _FIRST_FIELD + _varint(len(head) + rest) + head
        found = (head, before_body, len(head) + rest)
        if len(self.heads) < _REMEMBERED_HEADS:
            self.heads[body_length] = found
        return found
