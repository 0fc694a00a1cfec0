"""All that differs between blocking code and asyncio.

The client's logic is written once, as coroutines that wait only through a Runtime. Those of
`Blocking` never suspend, so `run` finishes them with no event loop. Streams are read on threads in
both cases, which costs less per message than grpc.aio.
"""

import asyncio
import contextlib
import inspect
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Signal(Protocol):
    """Set once, from any thread."""

    def set(self) -> None: ...

    async def wait(self, timeout: float | None = None) -> None: ...


class Runtime(Protocol):
    def signal(self) -> Signal: ...

    def spawn(self, work: Coroutine[Any, Any, None]) -> object:
        """Returns what `current` gives inside it."""

    def current(self) -> object: ...

    def is_interruption(self, error: BaseException) -> bool:
        """Whether a handler's exception is meant to end its worker."""

    async def sleep(self, seconds: float) -> None: ...

    async def unary(self, method: Any, request: Any, **keywords: Any) -> Any: ...

    async def resolve(self, returned: Any) -> Any:
        """What a handler's return value comes to."""


def run(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise AssertionError("a blocking coroutine was suspended")


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=f"sidehare-{name}", daemon=True)
    thread.start()
    return thread


class _ThreadSignal:
    """A bare lock, at a tenth of the cost of threading.Event."""

    def __init__(self) -> None:
        self._unset = threading.Lock()
        self._unset.acquire()
        self.set = self._unset.release

    async def wait(self, timeout: float | None = None) -> None:
        if timeout is None:
            with self._unset:
                return
        if self._unset.acquire(timeout=timeout):
            self._unset.release()


class Blocking:
    def signal(self) -> Signal:
        return _ThreadSignal()

    def spawn(self, work: Coroutine[Any, Any, None]) -> object:
        return start_thread("handler", lambda: run(work))

    def current(self) -> object:
        return threading.current_thread()

    def is_interruption(self, error: BaseException) -> bool:
        return False

    async def sleep(self, seconds: float) -> None:
        if seconds:
            time.sleep(seconds)

    async def unary(self, method: Any, request: Any, **keywords: Any) -> Any:
        return method(request, **keywords)

    async def resolve(self, returned: Any) -> Any:
        if inspect.isawaitable(returned):
            raise TypeError("the handler is async, so it has not run; use sidehare.aio")
        return returned


class _LoopSignal:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._event = asyncio.Event()

    def set(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed, so nobody waits.
            self._loop.call_soon_threadsafe(self._event.set)

    async def wait(self, timeout: float | None = None) -> None:
        if timeout is None:
            await self._event.wait()
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._event.wait()


class Asyncio:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()

    def signal(self) -> Signal:
        return _LoopSignal(self._loop)

    def spawn(self, work: Coroutine[Any, Any, None]) -> object:
        return self._loop.create_task(work)

    def current(self) -> object:
        return asyncio.current_task()

    def is_interruption(self, error: BaseException) -> bool:
        if isinstance(error, asyncio.CancelledError):
            task = asyncio.current_task()
            return task is not None and task.cancelling() > 0
        return isinstance(error, KeyboardInterrupt | SystemExit | GeneratorExit)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def unary(self, method: Any, request: Any, **keywords: Any) -> Any:
        call, done = method.future(request, **keywords), self.signal()
        call.add_done_callback(lambda _: done.set())
        try:
            await done.wait()
        except asyncio.CancelledError:
            call.cancel()
            raise
        return call.result()

    async def resolve(self, returned: Any) -> Any:
        return await returned if inspect.isawaitable(returned) else returned
