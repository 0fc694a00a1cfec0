"""Applications that publish and consume without pause, and write the ledger."""

import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any

import grpc

from faults.ledger import HANG_SECONDS, Ledger, body_of
from harness import Daemon, failures, pb

EXCHANGE = "ledger"
QUEUES = ("classic", "quorum")
FLOWS = (*QUEUES, "events")
# The other queue gets PublishBatch calls.
STREAMED = "classic"
BATCH = 250
MOST_OUTSTANDING = 4000
DELAYED_ONE_IN = 101
RETRIED_ONE_IN = 97


class Traffic:
    """One publisher and two consumers for each flow. All start again after any error."""

    def __init__(self, daemon: Daemon, ledger: Ledger, flows: Sequence[str] = FLOWS) -> None:
        self.publishing = threading.Event()
        self.readers = [Reader(daemon, ledger, flow) for flow in flows for _ in range(2)]
        self._daemon = daemon
        self._ledger = ledger
        self._busy = {flow: threading.Lock() for flow in flows}
        self._ended = threading.Event()
        for reader in self.readers:
            self._repeat(reader.read)
        for flow in flows:
            self._repeat(lambda flow=flow: self._publish(flow))

    def pause(self) -> None:
        """Returns when no publish is in progress."""
        self.publishing.clear()
        for lock in self._busy.values():
            with lock:
                pass

    def close(self) -> None:
        self._ended.set()
        for reader in self.readers:
            reader.kill()

    def _repeat(self, step: Callable[..., None]) -> None:
        def run() -> None:
            while not self._ended.is_set():
                try:
                    step()
                # gRPC raises ValueError on the channel of a daemon that has been replaced.
                except (grpc.RpcError, ValueError):
                    self._ended.wait(0.02)

        threading.Thread(target=run, daemon=True).start()

    def _publish(self, flow: str) -> None:
        with self._busy[flow]:
            may = self.publishing.is_set() and len(self._ledger.outstanding) < MOST_OUTSTANDING
            if may:
                with self._ledger.call(f"a publish to {flow}"):
                    self._emit() if flow == "events" else self._publish_batch(flow)
        self._ended.wait(0.002 if may else 0.01)

    def _publish_batch(self, queue: str) -> None:
        numbers = self._ledger.issue(queue, BATCH)
        request = pb.PublishStreamRequest() if queue == STREAMED else pb.PublishBatchRequest()
        for number in numbers:
            each = request.messages.add(routing_key=queue)
            each.message.message_id, each.message.body = str(number), body_of(number)
            if number % DELAYED_ONE_IN == 0:
                each.delay.FromMilliseconds(number % 300)
        messaging, timeout = self._daemon.messaging, 2 * HANG_SECONDS
        if queue == STREAMED:
            (response,) = messaging.PublishStream(iter([request]), timeout=timeout)
        else:
            response = messaging.PublishBatch(request, timeout=timeout)
        failed = failures(response)
        self._ledger.confirm([each for index, each in enumerate(numbers) if index not in failed])

    def _emit(self) -> None:
        (number,) = self._ledger.issue("events", 1)
        event = pb.Envelope(name="ledger.entry", id=str(number), data=body_of(number))
        self._daemon.patterns.EmitEvent(pb.EmitEventRequest(event=event), timeout=2 * HANG_SECONDS)
        self._ledger.confirm([number])


class Reader:
    """Fails some messages once, and acks the rest."""

    def __init__(self, daemon: Daemon, ledger: Ledger, flow: str) -> None:
        self.awake = threading.Event()
        self.awake.set()
        self.live = False
        # Calls begun.
        self.nacks = 0
        self._daemon = daemon
        self._ledger = ledger
        self._flow = flow
        self._call: Any = None

    def kill(self) -> None:
        if self._call is not None:
            self._call.cancel()

    def read(self) -> None:
        if self._flow == "events":
            listen = pb.ListenRequest(kind=pb.PATTERN_KIND_EVENT, names=["ledger.#"])
            self._call = self._daemon.patterns.Listen(listen)
        else:
            self._call = self._daemon.messaging.Consume(pb.ConsumeRequest(queue=self._flow))
        try:
            for response in self._call:
                self.live = True
                self.awake.wait()
                self._settle(response)
        finally:
            self.live = False
            self._call.cancel()

    def _settle(self, response: Any) -> None:
        ack = pb.AckRequest(consumer_id=response.consumer_id)
        nack = pb.NackRequest(consumer_id=response.consumer_id, delay=timedelta(milliseconds=50))
        for delivery, id_, body in self._opened(response.deliveries):
            if delivery.attempt == 1 and id_.isdigit() and int(id_) % RETRIED_ONE_IN == 0:
                nack.delivery_ids.append(delivery.delivery_id)
            else:
                self._ledger.handle(self._flow, id_, body)
                ack.delivery_ids.append(delivery.delivery_id)
        with self._ledger.call(f"settling on {self._flow}"):
            if ack.delivery_ids:
                self._daemon.messaging.Ack(ack, timeout=2 * HANG_SECONDS)
            if nack.delivery_ids:
                self.nacks += 1
                self._daemon.messaging.Nack(nack, timeout=2 * HANG_SECONDS)

    def _opened(self, deliveries: Any) -> Iterator[tuple[Any, str, bytes]]:
        for each in deliveries:
            if self._flow == "events":
                yield each, each.envelope.id, each.envelope.data
            else:
                yield each, each.message.message_id, each.message.body
