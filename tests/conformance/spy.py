"""Stands between a client and the daemon, to see what the client sends."""

import collections
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from harness import Daemon, pb

UNLIMITED = [("grpc.max_receive_message_length", -1)]


class Spy(grpc.GenericRpcHandler):
    """Forwards every call from `address`, as bytes."""

    def __init__(self, daemon: Daemon) -> None:
        self.address = f"unix:{daemon.folder}/spy.sock"
        self.calls: collections.Counter[str] = collections.Counter()
        self.holding = False
        self._daemon = daemon
        self._requests: dict[str, list[bytes]] = collections.defaultdict(list)
        self._held: tuple[str, str] | None = None
        self._released = threading.Event()
        self._server = grpc.server(ThreadPoolExecutor(32), [self], options=UNLIMITED)
        self._server.add_insecure_port(self.address)
        self._server.start()

    def close(self) -> None:
        self.release()
        self._server.stop(None).wait()

    def requests(self, method: str) -> list[Any]:
        return [getattr(pb, f"{method}Request").FromString(raw) for raw in self._requests[method]]

    def published(self) -> list[Any]:
        return [each.message for batch in self.requests("PublishStream") for each in batch.messages]

    def hold(self, method: str, what: str = "responses") -> None:
        """Keeps this method's "responses" from the client, or its "requests" from the daemon."""
        self._held = (method, what)
        self._released.clear()

    def release(self) -> None:
        self._released.set()

    def break_held_calls(self) -> None:
        """Fails them as a daemon's death does: what was held never arrives."""
        self._held = None
        self.release()

    def service(self, details: grpc.HandlerCallDetails) -> Any:
        method = details.method.rpartition("/")[2]

        def note(request: bytes) -> bytes:
            self._requests[method].append(request)
            return request

        def forward(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            broken = threading.Event()

            def gate(messages: Iterator[bytes], what: str) -> Iterator[bytes]:
                for message in messages:
                    if self._held == (method, what):
                        self.holding = True
                        self._released.wait()
                        if self._held is None:
                            return broken.set()
                    yield message

            self.calls[method] += 1
            stub: Any = self._daemon.channel.stream_stream(details.method)
            call = stub(gate(map(note, requests), "requests"))
            context.add_callback(call.cancel)
            try:
                yield from gate(call, "responses")
            except grpc.RpcError as error:
                context.abort(error.code(), error.details() or "")
            if broken.is_set():
                context.abort(grpc.StatusCode.UNAVAILABLE, "broken by the test")

        return grpc.stream_stream_rpc_method_handler(forward)
