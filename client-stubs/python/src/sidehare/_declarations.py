"""Run-time topology, which a daemon forgets when it exits."""

import copy
import threading
from collections.abc import Callable
from typing import Any

from sidehare._link import CALL_TIMEOUT, NO_ANSWER, Link, log
from sidehare._runtime import Blocking, run
from sidehare.errors import SidehareError
from sidehare.v1 import admin_pb2, topology_pb2


def _remove(items: Any, unwanted: Callable[[Any], bool]) -> None:
    for index in reversed(range(len(items))):
        if unwanted(items[index]):
            del items[index]


class Declarations:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.Lock()
        # By their bytes, so that declaring the same again takes no more room.
        self._kept: dict[bytes, admin_pb2.DeclareRequest] = {}

    async def declare(self, request: admin_pb2.DeclareRequest) -> list[str]:
        response = await self._link.call(self._link.admin.Declare, request)
        # A generated name must stay the one that the caller now knows.
        for queue, name in zip(request.topology.queues, response.queue_names, strict=True):
            queue.name = name
        with self._lock:
            self._keep(request)
        return list(response.queue_names)

    async def unbind(self, request: admin_pb2.UnbindRequest) -> None:
        def forget(topology: topology_pb2.Topology) -> None:
            fed: Any = topology.queues if request.queue else topology.exchanges
            for each in fed:
                if each.name == (request.queue or request.exchange):
                    _remove(each.bindings, lambda binding: bool(binding == request.binding))

        await self._link.call(self._link.admin.Unbind, request)
        self._edit(request.transport, forget)

    async def delete_exchange(self, request: admin_pb2.DeleteExchangeRequest) -> None:
        def forget(topology: topology_pb2.Topology) -> None:
            _remove(topology.exchanges, lambda each: bool(each.name == request.exchange))
            fed: list[Any] = [*topology.exchanges, *topology.queues]
            for each in fed:
                _remove(each.bindings, lambda binding: bool(binding.exchange == request.exchange))

        await self._link.call(self._link.admin.DeleteExchange, request)
        self._edit(request.transport, forget)

    async def delete_queue(self, request: admin_pb2.DeleteQueueRequest) -> int:
        def forget(topology: topology_pb2.Topology) -> None:
            _remove(topology.queues, lambda each: bool(each.name == request.queue))

        response = await self._link.call(self._link.admin.DeleteQueue, request)
        self._edit(request.transport, forget)
        return int(response.deleted_messages)

    def restore(self) -> None:
        """Blocks until a daemon has them all again. Raises if none answers."""
        run(self._link.probe(Blocking()))
        with self._lock:
            requests = copy.deepcopy(list(self._kept.values()))
        for request in requests:
            try:
                run(
                    self._link.call_once(
                        Blocking(), self._link.admin.Declare, request, CALL_TIMEOUT
                    )
                )
            except SidehareError as error:
                if error.code in NO_ANSWER or self._link.closed:
                    raise
                log.error("cannot repeat a declaration: %r", str(error))

    def _keep(self, request: admin_pb2.DeclareRequest) -> None:
        if request.topology.exchanges or request.topology.queues:
            self._kept.setdefault(request.SerializeToString(deterministic=True), request)

    def _edit(self, transport: str, change: Callable[[topology_pb2.Topology], None]) -> None:
        with self._lock:
            requests, self._kept = self._kept.values(), {}
            for request in requests:
                # Only the daemon knows which transport an empty name means.
                if not transport or request.transport in ("", transport):
                    change(request.topology)
                self._keep(request)
