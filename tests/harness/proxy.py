"""A network between the daemon and the broker that fails on demand."""

import asyncio
import contextlib
import threading
from collections.abc import Coroutine
from typing import Any, Self

from harness.process import LOOPBACK, free_port
from harness.waiting import wait_until

GREETING_BYTES = 1024


class Proxy:
    """Forwards a loopback port to another. Each call has taken effect when it returns."""

    def __init__(self, target_port: int) -> None:
        self.port = free_port()
        self.target_port = target_port
        self.accepted = 0
        self._writers: set[asyncio.StreamWriter] = set()
        self._links: set[asyncio.Task[None]] = set()
        self._to_server = asyncio.Event()
        self._to_client = asyncio.Event()
        self._bytes_left: int | None = None
        self._withheld: bytes | None = None
        self._released = asyncio.Event()
        self._listener: asyncio.Server | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.resume()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def connections(self) -> int:
        """How many are open now. `accepted` counts all there have been."""
        return len(self._links)

    def cut(self) -> None:
        """Drops the open connections, with whatever they hold back. New ones are accepted."""
        self._run(self._cut())

    def cut_after(self, count: int) -> None:
        """As `cut`, once this many more bytes have passed, in both directions together."""
        self._bytes_left = count
        wait_until(lambda: self._bytes_left is None, f"{count} bytes to pass")

    def refuse(self) -> None:
        """Drops the open connections and refuses new ones, until `resume`."""
        self._run(self._refuse())

    def silence(self, *, to_server: bool = True, to_client: bool = True) -> None:
        """Holds back all traffic in these directions, closes too, until `resume`."""
        self._run(self._pass(not to_server, not to_client))

    def withhold(self, role: str) -> None:
        """Holds back what the daemon sends on its connection of this role, until `resume`."""
        self._run(self._withhold(f"({role})".encode()))

    def resume(self) -> None:
        self._run(self._withhold(None))
        self._run(self._pass(True, True))
        self._run(self._listen())

    def close(self) -> None:
        self.refuse()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, step: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(step, self._loop).result()

    async def _listen(self) -> None:
        if self._listener is None:
            self._listener = await asyncio.start_server(self._accept, LOOPBACK, self.port)

    async def _pass(self, to_server: bool, to_client: bool) -> None:
        for gate, is_open in ((self._to_server, to_server), (self._to_client, to_client)):
            if is_open:
                gate.set()
            else:
                gate.clear()

    async def _withhold(self, name: bytes | None) -> None:
        self._withheld = name
        self._released.set()
        self._released.clear()

    async def _refuse(self) -> None:
        if self._listener is not None:
            self._listener.close()
            self._listener = None
        await self._cut()

    def _abort(self) -> None:
        for writer in self._writers:
            writer.transport.abort()

    async def _cut(self) -> None:
        self._abort()
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._listener is None:
            writer.transport.abort()
            return
        self.accepted += 1
        self._writers.add(writer)
        link = self._loop.create_task(self._link(reader, writer))
        self._links.add(link)
        link.add_done_callback(self._links.discard)

    async def _link(self, from_client: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        with contextlib.closing(client), contextlib.suppress(OSError):
            from_server, server = await asyncio.open_connection(LOOPBACK, self.target_port)
            self._writers.add(server)
            await asyncio.gather(
                self._pump(from_client, server, self._to_server),
                self._pump(from_server, client, self._to_client),
            )

    async def _pump(
        self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, gate: asyncio.Event
    ) -> None:
        # A client's greeting has the name of its connection.
        greeting = b""
        with contextlib.suppress(OSError):
            while data := await source.read(1 << 16):
                greeting += data[: GREETING_BYTES - len(greeting)]
                while gate is self._to_server and self._withheld and self._withheld in greeting:
                    await self._released.wait()
                await gate.wait()
                sink.write(data[: self._bytes_left])
                if self._bytes_left is not None:
                    self._bytes_left -= len(data)
                    if self._bytes_left <= 0:
                        self._abort()
                        self._bytes_left = None
                await sink.drain()
        await gate.wait()
        sink.close()
        self._writers.discard(sink)
