"""Runs a throw-away RabbitMQ until it is interrupted."""

import argparse
import contextlib
import signal

from harness import Broker


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev broker", description=__doc__)
    parser.add_argument("--port", type=int, help="the AMQP port (default: a free one)")
    port = parser.parse_args().port

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Broker(port=port) as broker:
        print(f"RabbitMQ {broker.version_text} is at {broker.dsn()}")
        print("Ctrl-C stops it and deletes its data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
