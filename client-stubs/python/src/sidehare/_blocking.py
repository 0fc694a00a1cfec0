"""The client for code that blocks."""

import abc
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar, Unpack, cast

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
from sidehare._runtime import Blocking, run
from sidehare._values import ANY, Seconds
from sidehare._workers import Workers
from sidehare.v1.admin_pb2_grpc import AdminServiceStub
from sidehare.v1.topology_pb2 import Binding, Topology

T = TypeVar("T")


def connect(address: Path | None = None, **options: Unpack[ConnectOptions]) -> "Client":
    """Waits up to `connect_timeout` for the daemon, but not for its broker.

    `address` is "unix:PATH" or "HOST:PORT". By default it is $SIDEHARE_ADDRESS, or else the first
    socket that answers in $XDG_RUNTIME_DIR and /run/sidehare.
    """
    return Client(Core(run(Link.open(Blocking(), address, options)), options, Receipt))


def _not_async(handler: T) -> T:
    if inspect.iscoroutinefunction(handler):
        raise TypeError("an async handler needs the client of sidehare.aio")
    return handler


class _Closing(abc.ABC):
    @abc.abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Receipt(BaseReceipt):
    """For a message that `send` has taken."""

    __slots__ = ()

    def result(self) -> str:
        """Waits for the confirm and returns the message id, or raises why it failed."""
        return run(self._result())


class Consumer(_Closing):
    """A handler at work."""

    def __init__(self, workers: Workers[Any]) -> None:
        self._workers = workers

    @property
    def queue(self) -> str:
        """The queue's name, which is of use when it is generated."""
        return self._workers.inbox.queue

    def stop(self) -> None:
        """Starts no more handlers, and returns at once. A handler may call it."""
        self._workers.inbox.stop()

    def wait(self) -> None:
        """Waits until it has stopped. Raises if that is because the daemon refused it."""
        run(self._workers.wait())
        self._workers.inbox.raise_refusal()

    def close(self) -> None:
        """Stops, and waits until the running handlers' outcomes are sent."""
        self.stop()
        run(self._workers.wait())


class Receiver(_Closing):
    """Iterates over deliveries, which the caller settles."""

    def __init__(self, inbox: Inbox[Delivery]) -> None:
        self._inbox = inbox

    @property
    def queue(self) -> str:
        """The queue's name, which is of use when it is generated."""
        return self._inbox.queue

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Delivery:
        if delivery := self._inbox.poll() or self.get():
            return delivery
        raise StopIteration

    def get(self, timeout: Seconds | None = None) -> Delivery | None:
        """The next delivery, or None once `timeout` has passed or the receiver has stopped."""
        return run(self._inbox.get(timeout))

    def stop(self) -> None:
        """Ends the iteration. What it has given can still be settled."""
        self._inbox.stop()

    def close(self) -> None:
        """Stops, sends the last outcomes, and puts back whatever is unsettled."""
        run(self._inbox.close())


class Client(_Closing):
    """Thread-safe, and outlives restarts of the daemon. After a fork, connect again.

    A body is bytes, text, or any other value, which goes as JSON.
    """

    def __init__(self, core: Core[Receipt]) -> None:
        self._core = core
        self._lane = core.lanes.current

    def close(self) -> None:
        """Stops every consumer, waits for running handlers, and then does as `flush`."""
        run(self._core.close())

    def publish(self, body: object, /, **options: Unpack[PublishOptions]) -> str:
        """Returns the message id once the broker has confirmed."""
        return run(self._core.publish(body, options))

    def send(self, body: object, /, **options: Unpack[PublishOptions]) -> Receipt:
        """Publishes without waiting for the confirm. Blocks only while the buffer is full."""
        lane = self._lane()
        return lane.offer(body, options) or run(lane.put(body, options))

    def publish_many(
        self, bodies: Iterable[object], /, **options: Unpack[PublishOptions]
    ) -> list[str]:
        """Returns the ids or raises PublishManyError. An `Outgoing` adds options for one body."""
        return run(self._core.publish_many(bodies, options))

    def flush(self) -> None:
        """Waits for every publish so far. Raises the first failure that nobody has seen."""
        run(self._core.lanes.flush())

    def consume(
        self, queue: str, handler: Callable[[Delivery], object], **options: Unpack[ConsumeOptions]
    ) -> Consumer:
        """Runs `handler` on `concurrency` threads: by default on one, in the queue's order.

        Returning acks, unless the handler has settled the delivery. An exception is logged and
        retried.
        """
        return Consumer(run(self._core.consume(queue, _not_async(handler), options, serve=False)))

    def receive(self, queue: str = "", **options: Unpack[ConsumeOptions]) -> Receiver:
        return Receiver(run(self._core.receive(queue, options)))

    def request(
        self, body: object, /, *, timeout: Seconds | None = None, **options: Unpack[PublishOptions]
    ) -> Message:
        """Waits for the reply, by default for the daemon's `reply_timeout`."""
        return run(self._core.request(body, timeout, options))

    def serve(
        self, queue: str, handler: Callable[[Delivery], object], **options: Unpack[ConsumeOptions]
    ) -> Consumer:
        """As `consume`, but the handler's result or exception goes to the caller of `request`."""
        return Consumer(run(self._core.consume(queue, _not_async(handler), options, serve=True)))

    def emit_event(self, name: str, data: object = None, **options: Unpack[EnvelopeOptions]) -> str:
        """To one instance of every application that listens. Returns the id."""
        return run(self._core.emit_event(name, data, options))

    def emit_notification(
        self, name: str, data: object = None, **options: Unpack[EnvelopeOptions]
    ) -> str:
        """To every instance that listens now. Returns the id."""
        return run(self._core.emit_notification(name, data, options))

    def send_command(
        self,
        target: str,
        name: str,
        data: object = None,
        *,
        delay: Seconds | None = None,
        **options: Unpack[EnvelopeOptions],
    ) -> str:
        """To one instance of the application `target`. Returns the id."""
        return run(self._core.send_command(target, name, data, delay, options))

    def query(
        self,
        target: str,
        name: str,
        data: object = None,
        *,
        answer: type[T] = ANY,
        timeout: Seconds | None = None,
        **options: Unpack[EnvelopeOptions],
    ) -> T:
        """Asks the application `target`, and reads what it says as an `answer`."""
        return cast("T", run(self._core.query(target, name, data, answer, timeout, options)))

    def listen(
        self,
        kind: PatternKind,
        names: str | Iterable[str],
        handler: Callable[[Incoming[T]], object],
        *,
        payload: type[T] = ANY,
        **options: Unpack[ListenOptions],
    ) -> Consumer:
        """As `consume`, or as `serve` for queries. Data that is no `payload` is parked."""
        return Consumer(run(self._core.listen(kind, names, _not_async(handler), payload, options)))

    def declare(self, topology: Topology, *, transport: str = "") -> list[str]:
        """Declares now and after each restart of the daemon. Returns the queues' names."""
        return run(self._core.declare(topology, transport))

    def unbind(
        self,
        binding: Binding,
        *,
        queue: str | None = None,
        exchange: str | None = None,
        transport: str = "",
    ) -> None:
        """Removes a binding of this queue or exchange."""
        run(self._core.unbind(binding, queue, exchange, transport))

    def delete_exchange(self, name: str, *, force: bool = False, transport: str = "") -> None:
        run(self._core.delete_exchange(name, force, transport))

    def delete_queue(self, name: str, *, force: bool = False, transport: str = "") -> int:
        """Returns how many messages it held."""
        return run(self._core.delete_queue(name, force, transport))

    @functools.cached_property
    def admin(self) -> AdminServiceStub:
        """The generated stub, for the other admin calls. It raises grpc.RpcError."""
        return self._core.link.admin_stub(self._core.link.channel)
