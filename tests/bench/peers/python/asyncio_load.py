"""Our asyncio client, used as its README shows."""

import asyncio

import protocol
import sidehare.aio

SETTINGS = protocol.settings()


async def publish(client: sidehare.aio.Client, count: int) -> int:
    body, queue = b"x" * SETTINGS.size, SETTINGS.queue
    send = client.publish if SETTINGS.window == 1 else client.send
    for _ in range(count):
        await send(body, queue=queue)
    await client.flush()
    return 0


async def consume(client: sidehare.aio.Client, count: int) -> int:
    received, done = 0, asyncio.Event()

    async def handle(delivery: sidehare.Delivery) -> None:
        nonlocal received, count
        received += len(delivery.body)
        count -= 1
        if not count:
            done.set()

    async with await client.consume(SETTINGS.queue, handle, prefetch=SETTINGS.prefetch):
        await done.wait()
    return received


async def main() -> None:
    async with sidehare.aio.connect(
        SETTINGS.address, max_buffered_messages=SETTINGS.window
    ) as client:
        run = publish if SETTINGS.mode == "publish" else consume
        for count in protocol.counts():
            protocol.report(count, await run(client, count))


asyncio.run(main())
