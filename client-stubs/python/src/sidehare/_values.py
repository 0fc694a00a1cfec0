"""Python's values to the API's, and back."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeAlias

import msgspec

from sidehare.errors import InvalidArgumentError
from sidehare.v1 import message_pb2

HeaderValue: TypeAlias = (
    "str | bytes | bool | int | float | datetime | Decimal"
    " | Sequence[HeaderValue] | Mapping[str, HeaderValue] | None"
)
Seconds: TypeAlias = float | timedelta

# The default for a type that JSON is read as.
ANY: Any = Any

JSON = "application/json"
TEXT = "text/plain; charset=utf-8"
# What protobuf and msgspec raise for a value that they cannot encode.
ENCODING_ERRORS = (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError)


def encode_body(body: object) -> tuple[bytes, str]:
    """Returns the bytes and their content type."""
    if isinstance(body, bytes | bytearray | memoryview):
        return bytes(body), ""
    if isinstance(body, str):
        try:
            return body.encode(), TEXT
        except UnicodeEncodeError as error:
            raise InvalidArgumentError(f"the body is not valid text: {error.reason}") from None
    return encode_json(body), JSON


def encode_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except ENCODING_ERRORS as error:
        raise InvalidArgumentError(f"cannot be sent as JSON: {error}") from None


def decode_json(data: bytes, kind: Any) -> Any:
    return msgspec.json.decode(data or b"null", type=kind)


def to_timedelta(span: Seconds) -> timedelta:
    return span if isinstance(span, timedelta) else timedelta(seconds=span)


def to_seconds(span: Seconds) -> float:
    return span.total_seconds() if isinstance(span, timedelta) else span


def to_timestamp(time: datetime) -> dict[str, int]:
    """As everywhere in Python, a time with no zone is local."""
    return {"seconds": int(time.replace(microsecond=0).timestamp())}


def to_fields(values: Mapping[str, HeaderValue]) -> dict[str, message_pb2.Value]:
    fields = {}
    for name, value in values.items():
        try:
            fields[name] = _to_value(value)
        except ENCODING_ERRORS as error:
            raise InvalidArgumentError(f"cannot send the value of {name!r}: {error}") from None
    return fields


def _to_value(value: HeaderValue) -> message_pb2.Value:
    match value:
        case str():
            return message_pb2.Value(string_value=value)
        case bool():
            return message_pb2.Value(bool_value=value)
        case int():
            return message_pb2.Value(int_value=value)
        case float():
            return message_pb2.Value(double_value=value)
        case None:
            return message_pb2.Value()
        case bytes() | bytearray() | memoryview():
            return message_pb2.Value(bytes_value=bytes(value))
        case datetime():
            return message_pb2.Value(timestamp_value=to_timestamp(value))
        case Decimal():
            scale = max(0, -int(value.as_tuple().exponent))
            numerator, denominator = value.as_integer_ratio()
            unscaled = numerator * 10**scale // denominator
            return message_pb2.Value(decimal_value={"scale": scale, "unscaled": unscaled})
        case Mapping():
            fields = {name: _to_value(each) for name, each in value.items()}
            return message_pb2.Value(table_value=message_pb2.ValueTable(fields=fields))
        case Sequence():
            values = map(_to_value, value)
            return message_pb2.Value(list_value=message_pb2.ValueList(values=values))
    raise TypeError(f"AMQP has nothing for a {type(value).__name__}")


def from_fields(fields: Mapping[str, message_pb2.Value]) -> dict[str, Any]:
    return {name: _from_value(value) for name, value in fields.items()}


def _from_value(value: message_pb2.Value) -> Any:
    match kind := value.WhichOneof("kind"):
        case None:
            return None
        case "timestamp_value":
            return value.timestamp_value.ToDatetime(UTC)
        case "decimal_value":
            return Decimal(f"{value.decimal_value.unscaled}e-{value.decimal_value.scale}")
        case "list_value":
            return [_from_value(each) for each in value.list_value.values]
        case "table_value":
            return from_fields(value.table_value.fields)
        case _:
            return getattr(value, kind)
