"""What a client does, for the blocking and the asyncio face alike."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, Generic

from sidehare import _options, errors
from sidehare._acks import Acks
from sidehare._declarations import Declarations
from sidehare._deliveries import Delivery, Incoming, Message, Reply
from sidehare._inbox import D, Inbox
from sidehare._lanes import Lanes
from sidehare._link import Link, closed_error
from sidehare._options import (
    ConnectOptions,
    ConsumeOptions,
    EnvelopeOptions,
    ListenOptions,
    Outgoing,
    PatternKind,
    PublishOptions,
    build,
)
from sidehare._publisher import Publisher, R
from sidehare._values import Seconds, decode_json, encode_body, to_seconds
from sidehare._workers import Workers, answer_query, answer_request, with_payload
from sidehare.v1 import admin_pb2, messaging_pb2, patterns_pb2, topology_pb2


class Core(Generic[R]):
    def __init__(self, link: Link, options: ConnectOptions, receipt: type[R]) -> None:
        self.link = link
        self._declarations = Declarations(link)
        self.lanes = Lanes(lambda: Publisher(link, options, receipt, self._declarations.restore))
        self._acks = Acks(link)
        self._lock = threading.Lock()  # Guards what follows.
        self._consumers: dict[Inbox[Any], Workers[Any] | None] = {}
        self._closing = False

    async def close(self) -> None:
        with self._lock:
            consumers = dict(self._consumers)
            for workers in filter(None, consumers.values()):
                workers.refuse_own_handler()
            self._closing = True
        try:
            for inbox in consumers:
                inbox.stop()
            for inbox, its_workers in consumers.items():
                await (its_workers.wait() if its_workers else inbox.close())
        finally:
            try:
                await self.lanes.close()
            finally:
                self._acks.close()
                self.link.close()

    async def publish(self, body: object, options: PublishOptions) -> str:
        publisher = self.lanes.current()
        receipt = publisher.offer(body, options, True)
        return await (receipt or await publisher.put(body, options, True))._result()

    async def publish_many(self, bodies: Iterable[object], shared: PublishOptions) -> list[str]:
        if isinstance(bodies, str | bytes | dict):
            raise TypeError("publish_many takes a list of bodies; for one, use publish")
        publisher = self.lanes.current()
        offer, put = publisher.offer, publisher.put
        receipts: list[R | None] = []
        failures: dict[int, errors.SidehareError] = {}
        for body in bodies:
            options = shared
            if isinstance(body, Outgoing):
                options, body = shared | body.options, body.body
            try:
                receipts.append(offer(body, options, True) or await put(body, options, True))
            except errors.SidehareError as error:
                failures[len(receipts)] = error
                receipts.append(None)
        for index, receipt in enumerate(receipts):
            try:
                if receipt is not None:
                    await receipt._result()
            except errors.SidehareError as error:
                failures[index] = error
        ids = [receipt.message_id if receipt else "" for receipt in receipts]
        if failures:
            raise errors.PublishManyError(failures, ids)
        return ids

    async def request(
        self, body: object, timeout: Seconds | None, options: PublishOptions
    ) -> Message:
        data, content_type = encode_body(body)
        publish = _options.publish_request(content_type, options)
        publish.message.body = data
        publish.message.message_id = publish.message.message_id or self.lanes.main.new_id()
        request = messaging_pb2.RequestRequest(publish=publish)
        return Reply((await self._ask(self.link.messaging.Request, request, timeout)).reply)

    async def receive(self, queue: str, options: ConsumeOptions) -> Inbox[Delivery]:
        request = _options.consume_request(queue, options)
        return await self._open(self.link.messaging.Consume, request, Delivery)

    async def consume(
        self,
        queue: str,
        handler: Callable[[Delivery], object],
        options: ConsumeOptions,
        serve: bool,
    ) -> Workers[Delivery]:
        request = _options.consume_request(queue, options)
        answer = answer_request if serve else None
        return await self._handle(self.link.messaging.Consume, request, Delivery, handler, answer)

    async def listen(
        self,
        kind: PatternKind,
        names: str | Iterable[str],
        handler: Callable[[Incoming[Any]], object],
        payload: Any,
        options: ListenOptions,
    ) -> Workers[Incoming[Any]]:
        request = _options.listen_request(kind, names, options)
        answer = answer_query if request.kind == patterns_pb2.PATTERN_KIND_QUERY else None
        handler = with_payload(handler, payload, answer is not None)
        return await self._handle(self.link.patterns.Listen, request, Incoming, handler, answer)

    async def emit_event(self, name: str, data: object, options: EnvelopeOptions) -> str:
        request = patterns_pb2.EmitEventRequest(event=self._envelope(name, data, options))
        return await self._send(self.link.patterns.EmitEvent, request)

    async def emit_notification(self, name: str, data: object, options: EnvelopeOptions) -> str:
        envelope = self._envelope(name, data, options)
        request = patterns_pb2.EmitNotificationRequest(notification=envelope)
        return await self._send(self.link.patterns.EmitNotification, request)

    async def send_command(
        self, target: str, name: str, data: object, delay: Seconds | None, options: EnvelopeOptions
    ) -> str:
        command = self._envelope(name, data, options)
        request = build(
            patterns_pb2.SendCommandRequest, target=target, command=command, delay=delay
        )
        return await self._send(self.link.patterns.SendCommand, request)

    async def query(
        self,
        target: str,
        name: str,
        data: object,
        answer: Any,
        timeout: Seconds | None,
        options: EnvelopeOptions,
    ) -> Any:
        query = _options.envelope(name, data, options)
        request = patterns_pb2.QueryRequest(target=target, query=query)
        return decode_json(
            (await self._ask(self.link.patterns.Query, request, timeout)).data, answer
        )

    async def declare(self, topology: topology_pb2.Topology, transport: str) -> list[str]:
        request = admin_pb2.DeclareRequest(topology=topology, transport=transport)
        return await self._declarations.declare(request)

    async def unbind(
        self, binding: topology_pb2.Binding, queue: str | None, exchange: str | None, transport: str
    ) -> None:
        if (queue is None) == (exchange is None):
            raise errors.InvalidArgumentError("give either the queue or the exchange that it feeds")
        request = admin_pb2.UnbindRequest(
            binding=binding, queue=queue, exchange=exchange, transport=transport
        )
        await self._declarations.unbind(request)

    async def delete_exchange(self, name: str, force: bool, transport: str) -> None:
        request = admin_pb2.DeleteExchangeRequest(exchange=name, force=force, transport=transport)
        await self._declarations.delete_exchange(request)

    async def delete_queue(self, name: str, force: bool, transport: str) -> int:
        request = admin_pb2.DeleteQueueRequest(queue=name, force=force, transport=transport)
        return await self._declarations.delete_queue(request)

    def _envelope(self, name: str, data: object, options: EnvelopeOptions) -> patterns_pb2.Envelope:
        envelope = _options.envelope(name, data, options)
        # Made here so that a resend keeps it. A CloudEvent has its own.
        if not envelope.id and envelope.format != patterns_pb2.ENVELOPE_FORMAT_CLOUD_EVENT:
            envelope.id = self.lanes.main.new_id()
        return envelope

    async def _send(self, method: Any, request: Any) -> str:
        return str((await self.link.call(method, request, self.link.publish_timeout)).id)

    async def _ask(self, method: Any, request: Any, timeout: Seconds | None) -> Any:
        return await self.link.call(
            method, request, None if timeout is None else to_seconds(timeout)
        )

    async def _open(self, method: Any, request: Any, kind: type[D]) -> Inbox[D]:
        inbox = Inbox(self._acks, method, request, kind)
        inbox.on_close = lambda: self._forget(inbox)
        with self._lock:
            if self._closing:
                raise closed_error()
            self._consumers[inbox] = None
        await inbox.open()
        return inbox

    def _forget(self, inbox: Inbox[Any]) -> None:
        with self._lock:
            self._consumers.pop(inbox, None)

    async def _handle(
        self,
        method: Any,
        request: Any,
        kind: type[D],
        handler: Callable[[D], object],
        answer: Callable[[D, Any], None] | None,
    ) -> Workers[D]:
        if not callable(handler):
            raise TypeError("the handler must be a function")
        request.concurrency = request.concurrency or 1
        inbox = await self._open(method, request, kind)
        with self._lock:
            if self._closing:
                raise closed_error()
            workers = Workers(self.link.runtime, inbox, request.concurrency, handler, answer)
            self._consumers[inbox] = workers
        return workers
