"""Shows messages published, delivered and acked, with the sidehare command."""

import argparse
import contextlib
import shlex
import sys
import textwrap
from collections.abc import Iterator

from harness import BINARY, PATIENCE, Broker, Daemon, spawn, wait_until

CONFIG = """\
transports:
  main:
    dsn: {dsn}
    options:
      exchange: {{name: shop, type: topic}}
      queues:
        orders: {{binding_keys: ["order.#"]}}
"""


def step(text: str) -> None:
    print(f"\n{text}", flush=True)


def show(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "    "), flush=True)


class Command:
    """A sidehare command that runs in the background."""

    def __init__(self, daemon: Daemon, *arguments: str) -> None:
        show(f"$ sidehare {shlex.join(arguments)}")
        self._output = daemon.folder / f"{arguments[0]}.out"
        self._output.write_text("")
        self._shown = 0
        self._process = spawn([BINARY, *arguments], self._output, daemon.env)

    def show_until(self, text: str) -> None:
        wait_until(lambda: text in self._output.read_text(), f"{text} to be printed")
        self._show_new()

    def finish(self) -> None:
        code = self._process.wait(3 * PATIENCE)
        self._show_new()
        if code != 0:
            sys.exit(f"The command failed with exit code {code}.")

    def interrupt(self) -> None:
        self._process.terminate()
        self._process.wait(PATIENCE)

    def _show_new(self) -> None:
        output = self._output.read_text()
        if new := output[self._shown :]:
            show(new)
        self._shown = len(output)


@contextlib.contextmanager
def running_daemon(dsn: str) -> Iterator[Daemon]:
    step("The daemon starts from this file:")
    config = CONFIG.format(dsn=dsn)
    show(config)
    with Daemon(config) as daemon:
        yield daemon.wait_ready()


def publish(daemon: Daemon, body: str) -> Command:
    return Command(daemon, "publish", "--type", "order.created", body)


def show_acked(daemon: Daemon, count: int) -> None:
    wait_until(lambda: daemon.transport().acked >= count, "the acks")
    step("The consumer has acked what it printed:")
    Command(daemon, "status").finish()


def in_memory() -> None:
    with running_daemon("in-memory://") as daemon:
        step("A publish returns once the message is in a queue:")
        publish(daemon, '{"id": 1}').finish()
        step("A consumer receives it:")
        Command(daemon, "consume", "orders", "--count", "1").finish()
        show_acked(daemon, 1)
    step("./dev demo --rabbitmq does the same on a real broker, and restarts it halfway.")


def on_rabbitmq() -> None:
    step("Starting a private RabbitMQ...")
    with Broker() as broker, running_daemon(broker.dsn()) as daemon:
        step("A consumer starts, and stays for the whole demo:")
        consumer = Command(daemon, "consume", "orders", "--json")
        step("A publish returns once the broker has confirmed it:")
        publish(daemon, "first").finish()
        step("The consumer prints:")
        consumer.show_until("first")
        wait_until(lambda: daemon.transport().acked, "the ack")

        step("The broker stops. A publish now waits for it:")
        broker.stop()
        waiting = publish(daemon, "second")
        step("The broker starts again, and the publish succeeds.")
        broker.start()
        waiting.finish()
        step("The same consumer, which has not reconnected, prints:")
        consumer.show_until("second")
        show_acked(daemon, 2)
        step("The daemon's log:")
        show(daemon.log)
        consumer.interrupt()


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--rabbitmq", action="store_true", help="use a real broker, and restart it")
    if parser.parse_args().rabbitmq:
        on_rabbitmq()
    else:
        in_memory()


if __name__ == "__main__":
    main()
