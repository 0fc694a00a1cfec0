"""pika at its fastest: its own event loop, pipelined confirms and cumulative acks."""

import sys
import uuid
from collections.abc import Callable
from typing import Any

import pika
import protocol

SETTINGS = protocol.settings()


class Load:
    def __init__(self) -> None:
        parameters = pika.URLParameters(SETTINGS.dsn)
        parameters.heartbeat = 0
        self.connection = pika.SelectConnection(
            parameters, self.resume, on_open_error_callback=self.fail, on_close_callback=self.fail
        )
        self.connection.ioloop.start()
        self.channel = self.connection.channel(on_open_callback=self.resume)
        self.connection.ioloop.start()
        self.channel.add_on_close_callback(self.fail)
        self.channel.add_on_return_callback(self.fail)
        if SETTINGS.mode == "publish":
            self.call(self.channel.confirm_delivery, self.on_confirm)
        else:
            self.call(self.channel.basic_qos, prefetch_count=SETTINGS.prefetch)
        self.body = b"x" * SETTINGS.size
        self.id_pattern = str(uuid.uuid4())[:24] + "%012x"
        self.goal = self.sent = self.confirmed = 0
        self.confirmed_ahead: set[int] = set()

    def resume(self, *_: object) -> None:
        self.connection.ioloop.stop()

    def fail(self, *causes: object) -> None:
        sys.exit(f"pika failed: {causes}")

    def call(self, method: Callable[..., object], *arguments: object, **keywords: object) -> None:
        method(*arguments, callback=self.resume, **keywords)
        self.connection.ioloop.start()

    def publish(self, count: int) -> int:
        self.goal += count
        self.fill_window()
        self.connection.ioloop.start()
        return 0

    def fill_window(self) -> None:
        publish, body, queue = self.channel.basic_publish, self.body, SETTINGS.queue
        properties = pika.BasicProperties(delivery_mode=2)
        last = min(self.goal, self.confirmed + SETTINGS.window)
        for number in range(self.sent, last):
            properties.message_id = self.id_pattern % number
            publish("", queue, body, properties, mandatory=True)
        self.sent = last

    def on_confirm(self, frame: Any) -> None:
        confirm = frame.method
        if not isinstance(confirm, pika.spec.Basic.Ack):
            self.fail(confirm)
        if confirm.multiple:
            self.confirmed = max(self.confirmed, confirm.delivery_tag)
        else:
            self.confirmed_ahead.add(confirm.delivery_tag)
        while self.confirmed + 1 in self.confirmed_ahead:
            self.confirmed += 1
            self.confirmed_ahead.remove(self.confirmed)
        if self.confirmed == self.goal:
            self.resume()
        self.fill_window()

    def consume(self, count: int) -> int:
        received, group = 0, max(1, SETTINGS.prefetch // 4)

        def handle(channel: Any, method: Any, _: object, body: bytes) -> None:
            nonlocal received, count
            received += len(body)
            count -= 1
            if not count % group:
                channel.basic_ack(method.delivery_tag, multiple=True)
                if not count:
                    self.resume()

        tag = self.channel.basic_consume(SETTINGS.queue, handle)
        self.connection.ioloop.start()
        self.call(self.channel.basic_cancel, tag)
        return received


load = Load()
for wanted in protocol.counts():
    protocol.report(wanted, getattr(load, SETTINGS.mode)(wanted))
