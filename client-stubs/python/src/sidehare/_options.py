"""Keyword options, and the requests that they make. The .proto files describe each field."""

import difflib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, Unpack

from sidehare._values import (
    ENCODING_ERRORS,
    HeaderValue,
    Seconds,
    encode_body,
    encode_json,
    to_fields,
    to_timedelta,
    to_timestamp,
)
from sidehare.errors import InvalidArgumentError
from sidehare.v1 import message_pb2, messaging_pb2, patterns_pb2, topology_pb2

T = TypeVar("T")
Path: TypeAlias = str | os.PathLike[str]
PatternKind: TypeAlias = Literal["event", "notification", "command", "query"]

# We lift gRPC's limit, so the daemon's max_message_size is the only one.
_MAX_RESPONSE_BYTES = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class Tls:
    """Paths of PEM files. With no `ca_file`, gRPC's default roots are trusted."""

    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    server_name: str | None = None


class ConnectOptions(TypedDict, total=False):
    tls: Tls | None
    token: str | None
    connect_timeout: Seconds
    publish_timeout: Seconds
    max_buffered_messages: int
    max_buffered_bytes: int


class MessageOptions(TypedDict, total=False):
    type: str
    headers: Mapping[str, HeaderValue]
    content_type: str
    content_encoding: str
    message_id: str
    correlation_id: str
    reply_to: str
    transient: bool
    priority: int
    ttl: Seconds
    timestamp: datetime
    app_id: str
    user_id: str


class PublishOptions(MessageOptions, total=False):
    queue: str
    exchange: str
    routing_key: str
    transport: str
    bus: str
    allow_unroutable: bool
    delay: Seconds


class ListenOptions(TypedDict, total=False):
    concurrency: int
    prefetch: int


class ConsumeOptions(ListenOptions, total=False):
    transport: str
    bus: str
    declare: topology_pb2.Topology
    exclusive: bool
    consumer_tag: str
    arguments: Mapping[str, HeaderValue]
    ack_timeout: Seconds


class EnvelopeOptions(TypedDict, total=False):
    id: str
    headers: Mapping[str, HeaderValue]
    # The data is a whole CloudEvent.
    cloud_event: bool
    # For data that is bytes, which go as they are.
    content_type: str


class Outgoing:
    """A body for `publish_many`, with options of its own."""

    def __init__(self, body: object, **options: Unpack[PublishOptions]) -> None:
        self.body = body
        self.options = options


def _duration(span: Seconds) -> dict[str, int]:
    whole = to_timedelta(span)
    return {"seconds": whole.days * 86400 + whole.seconds, "nanos": whole.microseconds * 1000}


_CONVERSIONS: dict[str, Any] = {
    "headers": to_fields,
    "arguments": to_fields,
    "timestamp": to_timestamp,
    "ttl": _duration,
    "delay": _duration,
    "ack_timeout": _duration,
}


def check_names(options: Mapping[str, object], known: Any) -> None:
    """A TypedDict refuses nothing at run time."""
    for name in options.keys() - known.__optional_keys__:
        close = difflib.get_close_matches(name, known.__optional_keys__, 1)
        hint = f"did you mean {close[0]!r}?" if close else f"try {sorted(known.__optional_keys__)}"
        raise TypeError(f"there is no option {name!r}; {hint}")


def build(kind: type[T], /, **fields: Any) -> T:
    """A protobuf message from Python's values. None leaves a field unset."""
    try:
        for name in fields.keys() & _CONVERSIONS.keys():
            if fields[name] is not None:
                fields[name] = _CONVERSIONS[name](fields[name])
        return kind(**fields)
    except (*ENCODING_ERRORS, AttributeError) as error:
        raise InvalidArgumentError(f"one of {sorted(fields)} has a bad value: {error}") from None


def message(body: object, options: MessageOptions) -> message_pb2.Message:
    check_names(options, MessageOptions)
    data, content_type = encode_body(body)
    return build(message_pb2.Message, **{"content_type": content_type, **options}, body=data)


def publish_request(content_type: str, options: PublishOptions) -> messaging_pb2.PublishRequest:
    """All but the body."""
    check_names(options, PublishOptions)
    if options.get("queue") is not None and options.get("exchange") is not None:
        raise InvalidArgumentError("give a queue or an exchange, not both")
    route: dict[str, Any] = dict(options)
    properties = {name: route.pop(name) for name in route.keys() & MessageOptions.__optional_keys__}
    properties["content_type"] = properties.get("content_type") or content_type
    return build(
        messaging_pb2.PublishRequest, message=build(message_pb2.Message, **properties), **route
    )


def consume_request(queue: str, options: ConsumeOptions) -> messaging_pb2.ConsumeRequest:
    check_names(options, ConsumeOptions)
    return build(
        messaging_pb2.ConsumeRequest, queue=queue, max_response_bytes=_MAX_RESPONSE_BYTES, **options
    )


def listen_request(
    kind: PatternKind, names: str | Iterable[str], options: ListenOptions
) -> patterns_pb2.ListenRequest:
    check_names(options, ListenOptions)
    return build(
        patterns_pb2.ListenRequest,
        kind=f"PATTERN_KIND_{kind.upper()}",
        names=[names] if isinstance(names, str) else names,
        max_response_bytes=_MAX_RESPONSE_BYTES,
        **options,
    )


def envelope(name: str, data: object, options: EnvelopeOptions) -> patterns_pb2.Envelope:
    check_names(options, EnvelopeOptions)
    fields: dict[str, Any] = dict(options)
    if fields.pop("cloud_event", False):
        fields["format"] = patterns_pb2.ENVELOPE_FORMAT_CLOUD_EVENT
    elif isinstance(data, bytes):
        fields["format"] = patterns_pb2.ENVELOPE_FORMAT_RAW
    encoded = data if isinstance(data, bytes) else encode_json(data)
    return build(patterns_pb2.Envelope, name=name, data=encoded, **fields)
