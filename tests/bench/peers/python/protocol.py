"""This side of the protocol in tests/bench/load.py."""

import argparse
import json
import sys
from collections.abc import Iterator


def settings() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for name in ("mode", "queue", "address", "dsn"):
        parser.add_argument(f"--{name}")
    for name in ("size", "window", "prefetch"):
        parser.add_argument(f"--{name}", type=int)
    return parser.parse_args()


def counts() -> Iterator[int]:
    print("ready", flush=True)
    return map(int, sys.stdin)


def report(messages: int, received: int) -> None:
    print(json.dumps({"messages": messages, "bytes": received}), flush=True)
