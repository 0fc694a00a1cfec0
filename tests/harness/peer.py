"""A stock AMQP client, for the other end of a test."""

import contextlib
from typing import Any, NamedTuple

import pika

from harness.waiting import wait_until


class Received(NamedTuple):
    method: Any
    properties: Any
    body: bytes


class Peer:
    """pika with confirms on. It opens again whatever the broker has closed."""

    def __init__(self, dsn: str) -> None:
        self._parameters = pika.URLParameters(f"{dsn}?heartbeat=0")
        self._connection: Any = None
        self._channel: Any = None

    @property
    def channel(self) -> Any:
        """A pika BlockingChannel."""
        if self._connection is None or not self._connection.is_open:
            self._connection = pika.BlockingConnection(self._parameters)
        if self._channel is None or not self._channel.is_open:
            self._channel = self._connection.channel()
            self._channel.confirm_delivery()
        return self._channel

    def close(self) -> None:
        """Also call this after a broker restart, which pika notices only by failing."""
        if self._connection is not None:
            with contextlib.suppress(pika.exceptions.AMQPError):
                self._connection.close()
        self._connection = self._channel = None

    def declare(self, queue: str, arguments: dict[str, Any] | None = None) -> str:
        """Declares a durable queue and returns its name."""
        self.channel.queue_declare(queue, durable=True, arguments=arguments)
        return queue

    def publish(self, key: str, body: bytes = b"", exchange: str = "", **properties: Any) -> None:
        """Returns once a queue has the message. With no exchange, `key` names the queue."""
        self.channel.basic_publish(
            exchange, key, body, pika.BasicProperties(**properties), mandatory=True
        )

    def poll(self, queue: str) -> Received | None:
        """Takes the next message, if there is one now."""
        received = Received(*self.channel.basic_get(queue, auto_ack=True))
        return received if received.method else None

    def get(self, queue: str) -> Received:
        """Waits for the next message, and takes it."""
        return wait_until(lambda: self.poll(queue), f"a message in {queue}")

    def drain(self, queue: str) -> list[Received]:
        """Takes every message that is ready."""
        return list(iter(lambda: self.poll(queue), None))

    def depth(self, queue: str) -> int:
        """The number of ready messages."""
        return int(self.channel.queue_declare(queue, passive=True).method.message_count)

    def consumers(self, queue: str) -> int:
        return int(self.channel.queue_declare(queue, passive=True).method.consumer_count)

    def wait_consumed(self, queue: str) -> None:
        """A quorum queue that is still being declared exists, but refuses messages."""
        wait_until(lambda: self.has_queue(queue) and self.consumers(queue), f"{queue}'s consumer")

    def has_queue(self, name: str) -> bool:
        return self._exists(self.channel.queue_declare, name)

    def has_exchange(self, name: str) -> bool:
        return self._exists(self.channel.exchange_declare, name)

    @staticmethod
    def _exists(declare: Any, name: str) -> bool:
        try:
            declare(name, passive=True)
        except pika.exceptions.ChannelClosedByBroker as closed:
            # Another connection's exclusive queue is refused as locked.
            return bool(closed.reply_code != pika.spec.NOT_FOUND)
        return True
