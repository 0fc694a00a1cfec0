"""Our blocking client, used as its README shows."""

import threading

import protocol
import sidehare

SETTINGS = protocol.settings()


def publish(client: sidehare.Client, count: int) -> int:
    body, queue = b"x" * SETTINGS.size, SETTINGS.queue
    send = client.publish if SETTINGS.window == 1 else client.send
    for _ in range(count):
        send(body, queue=queue)
    client.flush()
    return 0


def consume(client: sidehare.Client, count: int) -> int:
    received, done = 0, threading.Event()

    def handle(delivery: sidehare.Delivery) -> None:
        nonlocal received, count
        received += len(delivery.body)
        count -= 1
        if not count:
            done.set()

    with client.consume(SETTINGS.queue, handle, prefetch=SETTINGS.prefetch):
        done.wait()
    return received


with sidehare.connect(SETTINGS.address, max_buffered_messages=SETTINGS.window) as connected:
    run = publish if SETTINGS.mode == "publish" else consume
    for wanted in protocol.counts():
        protocol.report(wanted, run(connected, wanted))
