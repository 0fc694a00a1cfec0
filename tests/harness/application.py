"""A Reactive Commons application, by way of its daemon's PatternService."""

from typing import Any

from harness import pb
from harness.consumer import Consumer
from harness.daemon import Daemon
from harness.waiting import PATIENCE, wait_until


class Application:
    """Sends take the other fields of Envelope as keywords, and return the id."""

    def __init__(self, name: str, daemon: Daemon) -> None:
        self.name = name
        self.daemon = daemon

    def emit(self, name: str, data: bytes = b"", **fields: Any) -> str:
        request = pb.EmitEventRequest(event=pb.Envelope(name=name, data=data, **fields))
        return str(self.daemon.patterns.EmitEvent(request, timeout=PATIENCE).id)

    def notify(self, name: str, data: bytes = b"", **fields: Any) -> str:
        envelope = pb.Envelope(name=name, data=data, **fields)
        request = pb.EmitNotificationRequest(notification=envelope)
        return str(self.daemon.patterns.EmitNotification(request, timeout=PATIENCE).id)

    def command(
        self, target: str, name: str, data: bytes = b"", *, delay: Any = None, **fields: Any
    ) -> str:
        envelope = pb.Envelope(name=name, data=data, **fields)
        request = pb.SendCommandRequest(target=target, command=envelope, delay=delay)
        return str(self.daemon.patterns.SendCommand(request, timeout=PATIENCE).id)

    def query(
        self,
        target: str,
        name: str,
        data: bytes = b"",
        *,
        timeout: float | None = PATIENCE,
        **fields: Any,
    ) -> Any:
        """Returns a future of the QueryResponse."""
        request = pb.QueryRequest(target=target, query=pb.Envelope(name=name, data=data, **fields))
        return self.daemon.patterns.Query.future(request, timeout=timeout)

    def listen(self, kind: str, *names: str, **fields: Any) -> Consumer:
        """Opens a stream for "event", "notification", "command" or "query", until it is live."""
        request = pb.ListenRequest(kind=f"PATTERN_KIND_{kind.upper()}", names=names, **fields)
        return Consumer(self.daemon.messaging, self.daemon.patterns.Listen(request)).wait_live()

    def reply(
        self, stream: Consumer, incoming: Any, body: bytes | None = None, error: str | None = None
    ) -> Any:
        request = pb.ReplyRequest(
            consumer_id=stream.id,
            delivery_id=incoming.delivery_id,
            message=None if body is None else pb.Message(body=body),
            error=error,
        )
        return self.daemon.messaging.Reply(request, timeout=PATIENCE)

    def depth(self, queue: str) -> int:
        response = self.daemon.admin.GetQueue(pb.GetQueueRequest(queue=queue), timeout=PATIENCE)
        return int(response.ready_messages)

    def wait_parked(self, queue: str, count: int = 1) -> list[Any]:
        """Waits until the daemon has parked this many messages, and lists the queue's."""
        wait_until(lambda: self.daemon.transport().parked >= count, f"{count} parked messages")
        return list(self.daemon.admin.ListParked(pb.ListParkedRequest(queue=queue)))

    def replay(self, queue: str) -> None:
        request = pb.ReplayParkedRequest(queue=queue, selection=pb.ParkedSelection(all=True))
        list(self.daemon.admin.ReplayParked(request, timeout=PATIENCE))
