"""The client for asyncio. Each method does what its namesake in `sidehare.Client` does."""

import abc
import functools
from collections.abc import Callable, Generator, Iterable
from typing import Any, Generic, Self, TypeVar, Unpack, cast

import grpc

from sidehare._core import Core
from sidehare._deliveries import Delivery, Incoming, Message
from sidehare._inbox import Inbox
from sidehare._link import Link
from sidehare._options import (
    ConnectOptions,
    ConsumeOptions,
    EnvelopeOptions,
    ListenOptions,
    Path,
    PatternKind,
    PublishOptions,
)
from sidehare._publisher import BaseReceipt
from sidehare._runtime import Asyncio
from sidehare._values import ANY, Seconds
from sidehare._workers import Workers
from sidehare.v1.admin_pb2_grpc import AdminServiceStub
from sidehare.v1.topology_pb2 import Binding, Topology

__all__ = ["Client", "Consumer", "Receipt", "Receiver", "connect"]

T = TypeVar("T")
C = TypeVar("C", bound="_Closing")


class _Opening(Generic[C]):
    """Either `await` it, or use it in `async with`."""

    def __init__(self, opening: Any) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, C]:
        return cast("Generator[Any, None, C]", self._opening.__await__())

    async def __aenter__(self) -> C:
        self._opened = await self
        return self._opened

    async def __aexit__(self, *_: object) -> None:
        await self._opened.close()


class _Closing(abc.ABC):
    @abc.abstractmethod
    async def close(self) -> None: ...

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def connect(address: Path | None = None, **options: Unpack[ConnectOptions]) -> _Opening["Client"]:
    async def open_client() -> Client:
        return Client(Core(await Link.open(Asyncio(), address, options), options, Receipt))

    return _Opening(open_client())


class Receipt(BaseReceipt):
    __slots__ = ()

    async def result(self) -> str:
        return await self._result()


class Consumer(_Closing):
    def __init__(self, workers: Workers[Any]) -> None:
        self._workers = workers

    @property
    def queue(self) -> str:
        return self._workers.inbox.queue

    def stop(self) -> None:
        self._workers.inbox.stop()

    async def wait(self) -> None:
        await self._workers.wait()
        self._workers.inbox.raise_refusal()

    async def close(self) -> None:
        self.stop()
        await self._workers.wait()


class Receiver(_Closing):
    def __init__(self, inbox: Inbox[Delivery]) -> None:
        self._inbox = inbox

    @property
    def queue(self) -> str:
        return self._inbox.queue

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Delivery:
        if delivery := self._inbox.poll() or await self._inbox.get(None):
            return delivery
        raise StopAsyncIteration

    async def get(self, timeout: Seconds | None = None) -> Delivery | None:
        return await self._inbox.get(timeout)

    def stop(self) -> None:
        self._inbox.stop()

    async def close(self) -> None:
        await self._inbox.close()


class Client(_Closing):
    """Belongs to the event loop that made it. A handler can be async or plain."""

    def __init__(self, core: Core[Receipt]) -> None:
        self._core = core
        self._lane = core.lanes.current
        self._admin_channel: grpc.aio.Channel | None = None

    async def close(self) -> None:
        try:
            await self._core.close()
        finally:
            if self._admin_channel is not None:
                await self._admin_channel.close()

    async def publish(self, body: object, /, **options: Unpack[PublishOptions]) -> str:
        return await self._core.publish(body, options)

    async def send(self, body: object, /, **options: Unpack[PublishOptions]) -> Receipt:
        lane = self._lane()
        return lane.offer(body, options) or await lane.put(body, options)

    async def publish_many(
        self, bodies: Iterable[object], /, **options: Unpack[PublishOptions]
    ) -> list[str]:
        return await self._core.publish_many(bodies, options)

    async def flush(self) -> None:
        await self._core.lanes.flush()

    async def consume(
        self, queue: str, handler: Callable[[Delivery], object], **options: Unpack[ConsumeOptions]
    ) -> Consumer:
        return Consumer(await self._core.consume(queue, handler, options, serve=False))

    def receive(self, queue: str = "", **options: Unpack[ConsumeOptions]) -> _Opening[Receiver]:
        async def open_receiver() -> Receiver:
            return Receiver(await self._core.receive(queue, options))

        return _Opening(open_receiver())

    async def request(
        self, body: object, /, *, timeout: Seconds | None = None, **options: Unpack[PublishOptions]
    ) -> Message:
        return await self._core.request(body, timeout, options)

    async def serve(
        self, queue: str, handler: Callable[[Delivery], object], **options: Unpack[ConsumeOptions]
    ) -> Consumer:
        return Consumer(await self._core.consume(queue, handler, options, serve=True))

    async def emit_event(
        self, name: str, data: object = None, **options: Unpack[EnvelopeOptions]
    ) -> str:
        return await self._core.emit_event(name, data, options)

    async def emit_notification(
        self, name: str, data: object = None, **options: Unpack[EnvelopeOptions]
    ) -> str:
        return await self._core.emit_notification(name, data, options)

    async def send_command(
        self,
        target: str,
        name: str,
        data: object = None,
        *,
        delay: Seconds | None = None,
        **options: Unpack[EnvelopeOptions],
    ) -> str:
        return await self._core.send_command(target, name, data, delay, options)

    async def query(
        self,
        target: str,
        name: str,
        data: object = None,
        *,
        answer: type[T] = ANY,
        timeout: Seconds | None = None,
        **options: Unpack[EnvelopeOptions],
    ) -> T:
        return cast("T", await self._core.query(target, name, data, answer, timeout, options))

    async def listen(
        self,
        kind: PatternKind,
        names: str | Iterable[str],
        handler: Callable[[Incoming[T]], object],
        *,
        payload: type[T] = ANY,
        **options: Unpack[ListenOptions],
    ) -> Consumer:
        return Consumer(await self._core.listen(kind, names, handler, payload, options))

    async def declare(self, topology: Topology, *, transport: str = "") -> list[str]:
        return await self._core.declare(topology, transport)

    async def unbind(
        self,
        binding: Binding,
        *,
        queue: str | None = None,
        exchange: str | None = None,
        transport: str = "",
    ) -> None:
        await self._core.unbind(binding, queue, exchange, transport)

    async def delete_exchange(self, name: str, *, force: bool = False, transport: str = "") -> None:
        await self._core.delete_exchange(name, force, transport)

    async def delete_queue(self, name: str, *, force: bool = False, transport: str = "") -> int:
        return await self._core.delete_queue(name, force, transport)

    @functools.cached_property
    def admin(self) -> AdminServiceStub:
        """The generated stub, on grpc.aio."""
        self._admin_channel = self._core.link.open_channel(grpc.aio)
        return self._core.link.admin_stub(self._admin_channel)
