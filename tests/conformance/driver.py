"""Our side of the protocol in README.md."""

import base64
import collections
import contextlib
import itertools
import json
import os
import subprocess
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from harness import PATIENCE

Json = dict[str, Any]


class ClientError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


class Driver:
    """One running driver, which can hold many clients."""

    def __init__(self, command: str, log: Path, env: Mapping[str, str] | None = None) -> None:
        self._log = log
        with log.open("ab") as errors:
            self._process = subprocess.Popen(
                ["bash", "-c", f"exec env {command}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**os.environ, "SIDEHARE_ADDRESS": "", **(env or {})},
            )
        self._ids = itertools.count(1)
        self._calls: dict[int, Call] = {}
        self._changed = threading.Condition()
        self.ended = False
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def _read(self) -> None:
        assert self._process.stdout
        try:
            for line in self._process.stdout:
                said = json.loads(line)
                with self._changed:
                    call = self._calls[said["id"]]
                    if "event" in said:
                        call.events.append(said["event"])
                    else:
                        call.answer = said
                    self._changed.notify_all()
        finally:
            with self._changed:
                self.ended = True
                self._changed.notify_all()

    def start(self, op: str, **fields: Any) -> "Call":
        assert self._process.stdin
        call = Call(self, next(self._ids), op)
        self._calls[call.id] = call
        self._process.stdin.write(json.dumps({"id": call.id, "op": op, **fields}).encode() + b"\n")
        self._process.stdin.flush()
        return call

    def happens(self, condition: Callable[[], object], seconds: float) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: condition() or self.ended, seconds)
            assert condition() or not self.ended, f"the driver ended:\n{self.log[-4000:]}"
            return bool(condition())

    def close(self) -> None:
        self.ended = True
        self._process.kill()
        self._process.wait()


class Call:
    """A command that has been sent."""

    def __init__(self, driver: Driver, number: int, op: str) -> None:
        self.id = number
        self.answer: Json | None = None
        self.events: collections.deque[Any] = collections.deque()
        self._driver = driver
        self._op = op

    def result(self) -> Any:
        self._driver.happens(lambda: self.answer, PATIENCE)
        assert self.answer, f"{self._op} has not returned"
        if "error" in self.answer:
            raise ClientError(**self.answer["error"])
        return self.answer.get("result")

    def wait(self) -> Self:
        self.result()
        return self

    def take(self, count: int) -> list[Any]:
        """Waits for the next `count` events."""
        came = self._driver.happens(lambda: len(self.events) >= count, PATIENCE)
        assert came, f"{self._op}: {len(self.events)} of {count} events; {self.answer}"
        return [self.events.popleft() for _ in range(count)]

    def next(self) -> Any:
        return self.take(1)[0]

    def expect_no_event(self, seconds: float = 0.2) -> None:
        assert not self._driver.happens(lambda: self.events, seconds), self.events[0]

    def expect_blocked(self, seconds: float = 0.2) -> None:
        assert not self._driver.happens(lambda: self.answer, seconds), self.answer


class Client:
    """A client in a driver. It starts to connect at once."""

    def __init__(self, driver: Driver, **options: Any) -> None:
        self.driver = driver
        self.connecting = driver.start("connect", **options)
        self._closing: Call | None = None

    def start(self, op: str, **fields: Any) -> Call:
        return self.driver.start(op, client=self.connecting.id, **fields)

    def call(self, op: str, **fields: Any) -> Any:
        return self.start(op, **fields).result()

    def publish(self, **message: Any) -> str:
        return str(self.call("publish", message=message))

    def open(self, op: str, **fields: Any) -> Call:
        """Starts a consumer of any kind, and waits until it is live."""
        return self.start(op, **fields).wait()

    def settle(self, delivery: Json, do: str = "ack", **outcome: Any) -> None:
        self.call("settle", delivery=delivery["delivery"], outcome={"do": do, **outcome})

    def start_closing(self) -> Call:
        self._closing = self._closing or self.start("close")
        return self._closing

    def close(self) -> None:
        with contextlib.suppress(ClientError):
            self.connecting.result()
        if self.connecting.answer and "error" not in self.connecting.answer:
            self.start_closing().wait()


def encoded(body: bytes) -> str:
    return base64.b64encode(body).decode()


def body_of(received: Json) -> bytes:
    return base64.b64decode(received["bytes"])


def numbered(count: int, **fields: Any) -> list[Json]:
    """Messages with the bodies "0", "1" and so on."""
    return [{"text": str(number), **fields} for number in range(count)]
