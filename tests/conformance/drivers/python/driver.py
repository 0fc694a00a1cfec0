"""Drives either face of the Python client, as tests/conformance/README.md says.

The commands are coroutines for both. The blocking face runs each on a thread, where none suspends.
"""

import asyncio
import base64
import concurrent.futures
import dataclasses
import inspect
import itertools
import json
import os
import sys
import threading
import traceback
from datetime import datetime

import sidehare
import sidehare.aio
from sidehare.v1 import admin_pb2

ASYNC = sys.argv[1] == "asyncio"

made = {}  # Clients and consumers, by the id of their command.
settlers = {}  # By delivery number.
numbers = itertools.count(1)
output = threading.Lock()
tasks = set()


@dataclasses.dataclass
class Order:
    sku: str
    quantity: int


def write(**fields):
    def plain(value):
        if isinstance(value, bytes):
            return {"base64": base64.b64encode(value).decode()}
        if isinstance(value, datetime):
            return {"timestamp": value.strftime("%Y-%m-%dT%H:%M:%SZ")}
        return dataclasses.asdict(value)

    with output:
        print(json.dumps(fields, default=plain), flush=True)


def native(table):
    if table.keys() == {"base64"}:
        return base64.b64decode(table["base64"])
    if table.keys() == {"timestamp"}:
        return datetime.fromisoformat(table["timestamp"])
    # Options in milliseconds become options in seconds.
    return {k.removesuffix("_ms"): v / 1000 if k.endswith("_ms") else v for k, v in table.items()}


async def done(value):
    return await value if inspect.isawaitable(value) else value


def finish(coroutine):
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value


def spawn(coroutine):
    if ASYNC:
        tasks.add(asyncio.create_task(coroutine))
    else:
        threading.Thread(target=finish, args=[coroutine], daemon=True).start()


def take_body(fields):
    if "bytes" in fields:
        return base64.b64decode(fields.pop("bytes"))
    return fields.pop("text") if "text" in fields else fields.pop("json")


def pick(source, names):
    return {name: getattr(source, name) for name in names.split()}


def describe(message):
    fields = pick(message, "content_type message_id correlation_id type headers")
    fields["bytes"] = base64.b64encode(message.body).decode()
    if message.content_type == "application/json":
        fields["json"] = message.json()
    elif message.content_type.startswith("text/"):
        fields["text"] = message.text
    return fields


def announce(command_id, delivery, settler):
    if isinstance(delivery, sidehare.Incoming):
        event = pick(delivery, "name source attempt") | {"json": delivery.data}
    else:
        event = describe(delivery) | pick(delivery, "exchange routing_key redelivered attempt")
    settlers[number := next(numbers)] = settler
    write(id=command_id, event=event | {"delivery": number})


def apply(delivery, do, **outcome):
    if do == "throw":
        raise RuntimeError(outcome["reason"])
    return take_body(outcome) if do == "reply" else getattr(delivery, do)(**outcome)


def handler_for(command_id, client, outcome):
    async def handle(delivery):
        coming = concurrent.futures.Future()
        announce(command_id, delivery, coming.set_result)
        chosen = outcome or await done(asyncio.wrap_future(coming) if ASYNC else coming.result())
        if message := dict(chosen.get("publish", {})):
            await done(client.publish(take_body(message), **message))
            await done(client.flush())
        return None if chosen["do"] == "ack" else apply(delivery, **chosen)

    return handle if ASYNC else lambda delivery: finish(handle(delivery))


async def iterate(command_id, receiver):
    def give(delivery):
        announce(command_id, delivery, lambda outcome: apply(delivery, **outcome))

    if ASYNC:
        async for delivery in receiver:
            give(delivery)
    else:
        for delivery in receiver:
            give(delivery)


async def publish_each(command_id, client, messages):
    receipts, results = [], []
    for message in messages:
        receipts.append(await done(client.send(take_body(message), **message)))
        write(id=command_id, event="accepted")
    for receipt in receipts:
        try:
            results.append({"code": "OK", "id": await done(receipt.result())})
        except sidehare.SidehareError as error:
            results.append({"code": error.code.name})
    return results


async def publish_many(client, messages):
    failures = {}
    try:
        await done(client.publish_many(sidehare.Outgoing(take_body(m), **m) for m in messages))
    except sidehare.PublishManyError as error:
        failures = error.failures
    return [failures[i].code.name if i in failures else "OK" for i in range(len(messages))]


async def perform(command_id, op, client=None, **fields):
    client = made.get(client)
    if "declare" in fields:
        fields["declare"] = sidehare.Topology(**fields["declare"])
    match op:
        case "connect":
            if "tls" in fields:
                fields["tls"] = sidehare.Tls(**fields["tls"])
            made[command_id] = await done((sidehare.aio if ASYNC else sidehare).connect(**fields))
        case "close" | "flush":
            await done(getattr(client, op)())
        case "publish":
            return await done(client.publish(take_body(fields["message"]), **fields["message"]))
        case "publish_each":
            return await publish_each(command_id, client, fields["messages"])
        case "publish_many":
            return await publish_many(client, fields["messages"])
        case "consume" | "serve" | "listen":
            fields["handler"] = handler_for(command_id, client, fields.pop("outcome", None))
            defaults = {"payload": Order} if op == "listen" else {"queue": ""}
            made[command_id] = await done(getattr(client, op)(**defaults | fields))
        case "iterate":
            made[command_id] = await done(client.receive(**fields))
            spawn(iterate(command_id, made[command_id]))
        case "settle":
            settlers.pop(fields["delivery"])(fields["outcome"])
        case "stop":
            await done(made[fields["consumer"]].close())
        case "request":
            message = fields.pop("message")
            return describe(await done(client.request(take_body(message), **message, **fields)))
        case "emit_event" | "emit_notification" | "send_command" | "query":
            return await done(getattr(client, op)(data=fields.pop("json"), **fields))
        case "declare":
            return await done(client.declare(sidehare.Topology(**fields["topology"])))
        case "delete_queue":
            await done(client.delete_queue(fields["queue"], force=True))
        case "get_queue":
            response = await done(client.admin.GetQueue(admin_pb2.GetQueueRequest(**fields)))
            return response.ready_messages
        case _:
            raise ValueError(f"no such command: {op}")


async def answer(line):
    command = json.loads(line, object_hook=native)
    command_id = command.pop("id")
    try:
        write(id=command_id, result=await perform(command_id, **command))
    except sidehare.SidehareError as error:
        write(id=command_id, error={"code": error.code.name, "message": str(error)})
    except Exception:
        write(id=command_id, error={"code": "UNTYPED", "message": traceback.format_exc()})


async def main():
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        spawn(answer(line))
    os._exit(0)


asyncio.run(main())
