"""Python's values as the API's, for headers and arguments."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from harness import pb


def to_fields(values: Mapping[str, Any]) -> dict[str, pb.Value]:
    return {name: to_value(value) for name, value in values.items()}


def to_value(value: Any) -> pb.Value:
    match value:
        case pb.Value():
            return value
        case None:
            return pb.Value()
        case bool():
            return pb.Value(bool_value=value)
        case int():
            return pb.Value(int_value=value)
        case float():
            return pb.Value(double_value=value)
        case str():
            return pb.Value(string_value=value)
        case bytes():
            return pb.Value(bytes_value=value)
        case datetime():
            return pb.Value(timestamp_value=value)
        case Decimal():
            scale = -int(value.as_tuple().exponent)
            return pb.Value(decimal_value={"scale": scale, "unscaled": int(value.scaleb(scale))})
        case list():
            return pb.Value(list_value=pb.ValueList(values=map(to_value, value)))
        case _:
            return pb.Value(table_value=pb.ValueTable(fields=to_fields(value)))
