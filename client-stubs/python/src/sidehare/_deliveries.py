"""What arrives. Nothing is converted until it is read."""

import abc
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar, Unpack, cast, overload

from sidehare._options import MessageOptions, build, message
from sidehare._origin import Origin, as_reason
from sidehare._values import Seconds, decode_json, from_fields
from sidehare.v1 import message_pb2, messaging_pb2, patterns_pb2

T = TypeVar("T")


class _Field(Generic[T]):
    """The field of the same name, of the protobuf message in the attribute `holder`."""

    def __init__(self, holder: str) -> None:
        self._holder = holder

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> T:
        holder = instance and getattr(instance, self._holder)
        return cast("T", self if holder is None else getattr(holder, self._name))


class Message(abc.ABC):
    """A body and its AMQP properties."""

    __slots__ = ()

    @property
    @abc.abstractmethod
    def proto(self) -> message_pb2.Message: ...

    @property
    def body(self) -> bytes:
        return self.proto.body

    @property
    def text(self) -> str:
        return self.body.decode()

    @overload
    def json(self) -> Any: ...
    @overload
    def json(self, kind: type[T]) -> T: ...
    def json(self, kind: Any = Any) -> Any:
        """Parses the body. With a type, such as a dataclass, it checks and builds that."""
        return decode_json(self.body, kind)

    @property
    def headers(self) -> dict[str, Any]:
        return from_fields(self.proto.headers)

    @property
    def ttl(self) -> timedelta | None:
        return self.proto.ttl.ToTimedelta() if self.proto.HasField("ttl") else None

    @property
    def timestamp(self) -> datetime | None:
        return self.proto.timestamp.ToDatetime(UTC) if self.proto.HasField("timestamp") else None

    message_id = _Field[str]("proto")
    content_type = _Field[str]("proto")
    content_encoding = _Field[str]("proto")
    correlation_id = _Field[str]("proto")
    reply_to = _Field[str]("proto")
    transient = _Field[bool]("proto")
    priority = _Field[int]("proto")
    app_id = _Field[str]("proto")
    user_id = _Field[str]("proto")
    type = _Field[str]("proto")


class Reply(Message):
    __slots__ = ("_proto",)

    def __init__(self, proto: message_pb2.Message) -> None:
        self._proto = proto

    @property
    def proto(self) -> message_pb2.Message:
        return self._proto


class Settleable:
    """Settling returns at once, from any thread or task. Only the first outcome counts."""

    __slots__ = ("_origin", "_raw")

    def __init__(self, raw: Any, origin: Origin) -> None:
        self._raw = raw
        self._origin: Origin | None = origin

    attempt = _Field[int]("_raw")
    redelivered = _Field[bool]("_raw")

    def ack(self) -> None:
        if (origin := self._origin) is not None:
            self._origin = None
            origin.ack(self._raw.delivery_id)

    def retry(self, reason: str = "", *, delay: Seconds | None = None) -> None:
        """Delivers it again after `delay`, or the queue's backoff. The last attempt parks it."""
        self._nack(messaging_pb2.NACK_ACTION_RETRY, reason, delay)

    def requeue(self) -> None:
        """Puts it back at once, without counting an attempt."""
        self._nack(messaging_pb2.NACK_ACTION_REQUEUE)

    def park(self, reason: str = "") -> None:
        """Keeps it for a person to look at."""
        self._nack(messaging_pb2.NACK_ACTION_PARK, reason)

    def discard(self) -> None:
        """Sends it to the queue's dead-letter exchange, or deletes it if there is none."""
        self._nack(messaging_pb2.NACK_ACTION_DISCARD)

    def reply_error(self, text: str) -> None:
        """Fails the caller of a request or query, and acks."""
        self._reply(messaging_pb2.ReplyRequest(error=as_reason(text)))

    def _nack(self, action: object, reason: str = "", delay: Seconds | None = None) -> None:
        request = build(
            messaging_pb2.NackRequest,
            delivery_ids=[self._raw.delivery_id],
            action=action,
            reason=as_reason(reason),
            delay=delay,
        )
        if (origin := self._origin) is not None:
            self._origin = None
            origin.nack(request)

    def _reply(self, request: messaging_pb2.ReplyRequest) -> None:
        if (origin := self._origin) is not None:
            self._origin = None
            request.delivery_id = self._raw.delivery_id
            origin.reply(request)


class Delivery(Settleable, Message):
    __slots__ = ()

    exchange = _Field[str]("_raw")
    routing_key = _Field[str]("_raw")

    @property
    def proto(self) -> message_pb2.Message:
        return self._raw.message  # type: ignore[no-any-return]

    @property
    def body(self) -> bytes:
        return self._raw.message.body  # type: ignore[no-any-return]

    def reply(self, body: object = b"", **options: Unpack[MessageOptions]) -> None:
        """Answers a request, and acks."""
        self._reply(messaging_pb2.ReplyRequest(message=message(body, options)))


class Incoming(Settleable, Generic[T]):
    """An event, notification, command or query."""

    __slots__ = ("data",)

    data: T

    name = _Field[str]("envelope")
    id = _Field[str]("envelope")
    matched = _Field[str]("_raw")
    source = _Field[str]("_raw")

    @property
    def envelope(self) -> patterns_pb2.Envelope:
        return self._raw.envelope  # type: ignore[no-any-return]

    @property
    def headers(self) -> dict[str, Any]:
        return from_fields(self.envelope.headers)
